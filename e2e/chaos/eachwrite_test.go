package chaos_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

var aimsWanted = flag.String("aims", "hooked/work-apply/refuse", "a pattern for the aims that TestEachWrite takes, each named feature/service/fault")

// aimedFaults strike one write.
var aimedFaults = []*fault{
	{name: "refuse", inject: (*strike).refuseWrite},
	{name: "lose-reply", inject: loseReplies(1)},
	{name: "kill", inject: (*strike).kill, exclusive: true},
}

// aim is a fault, for the writes that one service makes in one feature's scenario.
type aim struct {
	feature *feature
	blow
}

// TestEachWrite plays a feature's scenario again and again. In the nth lap, the fault strikes the
// service's nth write of each step, until no step has that many.
func TestEachWrite(t *testing.T) {
	t.Parallel()
	wanted, err := regexp.Compile(*aimsWanted)
	harness.Check(t, err)
	var hits tally
	t.Cleanup(func() { t.Logf("writes that were struck, of the faults that waited for one:\n%s", &hits) })
	for _, fault := range aimedFaults {
		var aims []aim
		var names []string
		var chosen []*feature
		for _, f := range features {
			for _, service := range f.services {
				if wanted.MatchString(f.name + "/" + service + "/" + fault.name) {
					b := blow{fault: fault, target: service}
					aims, names, chosen = append(aims, aim{f, b}), append(names, f.name+"."+service), append(chosen, f)
					if b.onSecond = true; f.twoClusters && slices.Contains(everyCluster, service) {
						aims, names = append(aims, aim{f, b}), append(names, f.name+"."+service+".second")
					}
				}
			}
		}
		if len(aims) == 0 {
			continue
		}
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			stage := newStage(t, chosen, false, &hits)
			together(t, names, 1, func(t *testing.T, i int, waitForOthers func()) {
				s := stage.newSite(t, siteName(uint64(i)), []*feature{aims[i].feature}, nil)
				waitForOthers()
				aims[i].strikeEach(t, s)
			})
		})
	}
}

func (a aim) strikeEach(t *testing.T, s *site) {
	total := 0
	for a.count = 1; ; a.count++ {
		scenario, err := a.feature.scenarioAt(place{s.name, a.count}, a.blow)
		harness.Check(t, err)
		struck := s.play(t, scenario) + s.play(t, scenario.ending(a.blow))
		s.sweep(t, scenario.place)
		if total += struck; struck == 0 {
			break
		}
	}
	if total == 0 {
		t.Errorf("%s made no write", a.target)
	}
	t.Logf("%d writes were struck, in %d laps", total, a.count)
}

func (f *feature) scenarioAt(p place, b blow) (*script, error) {
	s := startScript(p, f)
	for _, name := range f.scenario {
		if !s.add(b, first(func(m move) bool { return m.name == name })) {
			return nil, fmt.Errorf("%s has no move %q after:\n%s", f.name, name, s)
		}
	}
	return s, nil
}
