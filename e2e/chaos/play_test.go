package chaos_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

// play fails unless the site comes to match the models after every step, with no harm on the
// way. It returns how many of the faults struck.
func (s *site) play(t *testing.T, played *script) (struck int) {
	t.Helper()
	for i, step := range played.steps {
		start := time.Now()
		strike := s.newStrike(t, step)
		if step.fault == nil {
			strike.begin()
		} else if hit := strike.inject(); s.hits.add(step.fault.name, hit) {
			struck++
		}
		if <-strike.done; strike.err != nil {
			t.Fatalf("step %d (%s): %v\n%s", i+1, step, strike.err, s.dump(t))
		}
		if took := time.Since(start); took > time.Minute {
			t.Logf("step %d took %s: %s", i+1, took.Round(time.Second), step)
		}
	}
	return struck
}

// perform makes moves, and waits until the site is as the step should leave it.
func (s *site) perform(ctx context.Context, step step, p plot) error {
	for _, m := range step.moves {
		if err := m.perform(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return s.reach(ctx, step.world, p)
}

// reach waits until the site matches some models. Harm ends the wait.
func (s *site) reach(ctx context.Context, world []model, p plot) error {
	var harm error
	err := s.await(ctx, func(context.Context) error {
		seen, events := s.witness.look(s.name)
		if harm = p.harm(events); harm != nil {
			return nil //nolint:nilerr // That ends the wait, and is returned below.
		}
		err := cmp.Or(falseGreen(seen), s.expect(seen, world).unmet(), p.unfinished(events))
		if err == nil {
			s.witness.forget(s.name, len(events))
		}
		return err
	})
	return cmp.Or(harm, err)
}

func (s *site) expect(seen objects, world []model) *expectation {
	want := expect(seen, world...)
	for _, c := range s.clusters() {
		name := key("ManagedCluster", "", c.Name)
		want.has(name, condition("ManagedClusterConditionAvailable", "True", ""), condition("ManagedClusterConditionClockSynced", "True", ""), mirrorsHealth)
		if c.agents[workStatus] != nil {
			want.has(name, condition("pennant.dev/WorkStatusAvailable", "True", ""))
		}
	}
	return want
}

// keptOnDoubt matches what addon-deploy keeps for a day if it did not see the add-on go, since a backup may be on its way.
var keptOnDoubt = regexp.MustCompile(`^Secret ` + home + `/pennant-(release|values|handover)\.`)

// sweep deletes the definitions of add-ons that have ended, and waits until the services keep nothing of them.
func (s *site) sweep(t *testing.T, p place) {
	t.Helper()
	for _, object := range s.objects() {
		if isDefinition(object) {
			harness.Check(t, s.hub.delete(t.Context(), devfleet.RefTo(object)))
		}
	}
	err := s.await(t.Context(), func(context.Context) error {
		for name := range s.objects() {
			if keptOnDoubt.MatchString(name) && s.upsets.Load() > 0 {
				continue
			}
			if strings.Contains(name, p.mark()) || strings.Contains(name, "/pennant-work.") {
				return fmt.Errorf("%s is left behind", name)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, s.dump(t))
	}
	harness.Check(t, s.reach(t.Context(), nil, plot{}))
}

// finish ends a script without faults, and sweeps.
func (s *site) finish(t *testing.T, played *script) {
	t.Helper()
	s.play(t, played.ending(blow{}))
	s.sweep(t, played.place)
}

// dump writes the site's objects and its services' writes to the test's artifacts, and says where.
func (s *site) dump(t *testing.T) string {
	var text strings.Builder
	all := s.objects()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		object := all[name].DeepCopy()
		object.SetManagedFields(nil)
		encoded, _ := yaml.Marshal(object) // It came from JSON.
		fmt.Fprintf(&text, "--- # %s\n%s", name, encoded)
	}
	var writes []string
	for _, r := range s.services() {
		for _, p := range r.proxies {
			for _, write := range p.Requests(s.changes) {
				writes = append(writes, fmt.Sprintf("%s %s %s %.600q", write.Time.Format("15:04:05.000"), r.name, write, write.Body))
			}
		}
	}
	slices.Sort(writes)
	for file, content := range map[string]string{"objects.yaml": text.String(), "writes.txt": strings.Join(writes, "\n")} {
		harness.Check(t, os.WriteFile(filepath.Join(t.ArtifactDir(), file), []byte(content), 0o600))
	}
	return "With -artifacts, its objects and writes are kept in " + t.ArtifactDir()
}
