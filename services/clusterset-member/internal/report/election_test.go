package report

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
)

func TestElect(t *testing.T) {
	for _, tc := range []struct {
		name, incumbent string
		leaders         []Leader
		after           time.Duration
		want            string
		recheckAt       time.Time
	}{
		{name: "first connected", leaders: []Leader{down("a"), up("b"), up("c")}, want: "b"},
		{name: "no failback", incumbent: "b", leaders: []Leader{up("a"), up("b")}, want: "b"},
		{name: "restart", incumbent: "b", leaders: []Leader{up("a"), dialling("b")}, after: time.Hour, want: "b"},
		{name: "failover", incumbent: "a", leaders: []Leader{down("a"), up("b")}, want: "b"},
		{name: "incumbent removed", incumbent: "x", leaders: []Leader{up("a")}, want: "a"},
		{name: "none connected", incumbent: "a", leaders: []Leader{down("a"), down("b")}},
		{name: "head start", leaders: []Leader{dialling("a"), up("b")}, recheckAt: start.Add(headStart)},
		{name: "head start over", leaders: []Leader{dialling("a"), up("b")}, after: headStart, want: "b"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, recheckAt := elect(tc.incumbent, tc.leaders, start.Add(tc.after))
			if got != tc.want || !recheckAt.Equal(tc.recheckAt) {
				t.Errorf("got %q and a recheck at %v, want %q and %v", got, recheckAt, tc.want, tc.recheckAt)
			}
		})
	}
}

func TestElectionInvariantsHoldThroughRandomHistories(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		o := observe(dialling("a"), dialling("b"), dialling("c"))
		for step := range 50 {
			o.Now = o.Now.Add(headStart)
			o.Wording = []Wording{Antrea15, Antrea18}[random.IntN(2)]
			changed := &o.Leaders[random.IntN(len(o.Leaders))]
			*changed = []func(string) Leader{up, down, dialling}[random.IntN(3)](changed.ID)

			incumbent := Elected(o.Set.Status)
			o.Set.Status, _ = Joined(o)
			if violation := violated(o, incumbent); violation != "" {
				t.Fatalf("seed %d, step %d: %s\n%+v\n%q", seed, step, violation, o.Leaders, lines(o.Set.Status))
			}
		}
	}
}

func violated(o Observation, incumbent string) string {
	status := o.Set.Status
	elected := Elected(status)
	marked := 0
	for _, leader := range status.ClusterStatuses {
		for _, c := range leader.Conditions {
			if c.Type != v1alpha2.ConditionReady && c.Status == metav1.ConditionTrue {
				marked++
			}
		}
	}
	alive := func(id string) bool {
		return slices.ContainsFunc(o.Leaders, func(l Leader) bool { return l.ID == id && l.Err == nil })
	}
	restarted := o
	restarted.Now = o.Now.Add(time.Hour)
	restarted.Leaders = []Leader{dialling("a"), dialling("b"), dialling("c")}
	afterRestart, _ := Joined(restarted)

	switch {
	case marked > 1:
		return "several leaders are elected"
	case elected != "" && !alive(elected):
		return "a failed leader is elected"
	case alive(incumbent) && elected != incumbent:
		return "a live incumbent was replaced"
	case elected == "" && slices.ContainsFunc(o.Leaders, func(l Leader) bool { return l.Connected }):
		return "a leader is connected and none is elected"
	case (elected != "") != (status.Conditions[0].Status == metav1.ConditionTrue):
		return "Ready disagrees with the election"
	case !cmp.Equal(status, afterRestart):
		return "a restart changes the status:\n" + cmp.Diff(status, afterRestart)
	}
	return ""
}
