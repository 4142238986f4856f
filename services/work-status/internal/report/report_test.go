package report

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/rules"
)

var (
	epoch  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	absent = Observation{}
	broken = Observation{Err: errors.New("boom")}
)

func in(state string) Observation {
	return Observation{Exists: true, Content: map[string]any{"state": state}}
}

func reporters(t *testing.T) (alone, beside Reporter) {
	t.Helper()
	evaluator, err := rules.NewEvaluator()
	if err != nil {
		t.Fatal(err)
	}
	return Reporter{Rules: evaluator, LatchComplete: true, HonorExecutor: true}, Reporter{Rules: evaluator, DeferOnErrors: true}
}

// newWork has n applied entries, with feedback on their state, and rules that
// hold while the state is "up".
func newWork(n int, conditionTypes ...string) *workv1.ManifestWork {
	config := workv1.ManifestConfigOption{
		ResourceIdentifier: workv1.ResourceIdentifier{Resource: "widgets", Name: "*"},
		FeedbackRules:      []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: []workv1.JsonPath{{Name: "state", Path: ".state"}}}},
	}
	for _, c := range conditionTypes {
		config.ConditionRules = append(config.ConditionRules,
			workv1.ConditionRule{Condition: c, Type: workv1.CelConditionExpressionsType, CelExpressions: []string{`object.state == "up"`}})
	}
	applied := conditions.For(1, conditions.True("Applied", "Done", ""))
	applied.LastTransitionTime = metav1.NewTime(epoch)

	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Generation: 1}}
	work.Spec.Workload.Manifests = make([]workv1.Manifest, n)
	work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{config}
	work.Status.Conditions = []metav1.Condition{applied}
	for i := range n {
		work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests, workv1.ManifestCondition{
			ResourceMeta: workv1.ManifestResourceMeta{Version: "v1", Resource: "widgets", Name: fmt.Sprint(i)},
			Conditions:   []metav1.Condition{applied},
		})
	}
	return work
}

// update gives the work its status at a number of seconds past the epoch.
func update(t *testing.T, r Reporter, work *workv1.ManifestWork, second int, observed ...Observation) {
	work.Status = r.Status(t.Context(), work, r.Targets(work), observed, epoch.Add(time.Duration(second)*time.Second))
}

// expect compares conditions, in order, with "Type=Status@generation+second".
func expect(t *testing.T, list []metav1.Condition, want string) {
	t.Helper()
	var got []string
	for _, c := range list {
		got = append(got, fmt.Sprintf("%s=%s@%d+%.0f", c.Type, c.Status, c.ObservedGeneration, c.LastTransitionTime.Sub(epoch).Seconds()))
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("conditions:\n got %s\nwant %s", got, want)
	}
}

func first(work *workv1.ManifestWork) *workv1.ManifestCondition {
	return &work.Status.ResourceStatus.Manifests[0]
}

func TestConditionsKeepTheirOrderAndTimes(t *testing.T) {
	alone, _ := reporters(t)
	work := newWork(1, "Ready", "Alive")

	update(t, alone, work, 1, in("down"))
	expect(t, work.Status.Conditions, "Applied=True@1+0 Alive=False@1+1 Available=True@1+1 Ready=False@1+1")
	expect(t, first(work).Conditions, "Applied=True@1+0 Available=True@0+1 StatusFeedbackSynced=True@0+1 Ready=False@1+1 Alive=False@1+1")

	update(t, alone, work, 2, in("still down"))
	expect(t, first(work).Conditions, "Applied=True@1+0 Available=True@0+1 Ready=False@1+1 Alive=False@1+1 StatusFeedbackSynced=True@0+2")

	work.Generation, work.Spec = 2, newWork(1, "Ready").Spec
	update(t, alone, work, 3, in("still down"))
	expect(t, work.Status.Conditions, "Applied=True@1+0 Available=True@2+1 Ready=False@2+1")
	expect(t, first(work).Conditions, "Applied=True@1+0 Available=True@0+1 Ready=False@2+1 StatusFeedbackSynced=True@0+2")
}

func TestAggregation(t *testing.T) {
	alone, _ := reporters(t)
	for _, tc := range []struct {
		observed                      []Observation
		ready, progressing, available string
	}{
		{nil, "", "", "cannot get any available resource "},
		{[]Observation{in("up"), in("up")}, "True", "True", "All resources are available"},
		{[]Observation{in("up"), broken}, "Unknown", "True", "1 of 2 resources have unknown status"},
		{[]Observation{in("down"), broken, absent}, "False", "Unknown", "1 of 3 resources are not available"},
		{[]Observation{in("down"), in("up")}, "False", "True", "All resources are available"},
		{[]Observation{in("down")}, "False", "False", "All resources are available"},
	} {
		work := newWork(len(tc.observed), "Ready", "Progressing")
		update(t, alone, work, 1, tc.observed...)
		list := work.Status.Conditions
		got := []string{string(conditions.Get(list, "Ready").Status), string(conditions.Get(list, "Progressing").Status), conditions.Get(list, "Available").Message}
		if diff := cmp.Diff([]string{tc.ready, tc.progressing, tc.available}, got); diff != "" {
			t.Errorf("%v (-want +got):\n%s", tc.observed, diff)
		}
	}
}

func TestCompleteAfterItWasTrue(t *testing.T) {
	alone, beside := reporters(t)
	for name, tc := range map[string]struct {
		reporter Reporter
		next     Observation
		rules    []string
		want     metav1.ConditionStatus
	}{
		"latched":               {alone, in("down"), []string{"Complete"}, "True"},
		"unreadable":            {alone, broken, []string{"Complete"}, "True"},
		"rule removed":          {alone, in("up"), nil, ""},
		"reverts as stock's":    {beside, in("down"), []string{"Complete"}, "False"},
		"vanished beside stock": {beside, absent, []string{"Complete"}, "True"},
	} {
		work := newWork(1, "Complete")
		update(t, tc.reporter, work, 1, in("up"))
		work.Generation, work.Spec = 2, newWork(1, tc.rules...).Spec
		update(t, tc.reporter, work, 2, tc.next)
		for _, list := range [][]metav1.Condition{work.Status.Conditions, first(work).Conditions} {
			if got := conditions.Get(list, "Complete"); got.Status != tc.want || tc.want != "" && got.ObservedGeneration != 2 {
				t.Errorf("%s: got %+v, want %q at generation 2", name, got, tc.want)
			}
		}
	}
}

func TestObjectOfAnUnservedKindKeepsTheWorkIncomplete(t *testing.T) {
	alone, _ := reporters(t)
	work := newWork(2, "Complete")
	first(work).ResourceMeta.Resource = ""
	update(t, alone, work, 1, absent, in("up"))
	expect(t, work.Status.Conditions, "Applied=True@1+0 Available=Unknown@1+1 Complete=Unknown@1+1")
}

func TestUnreadableObjectKeepsResultsOnlyWithinTheirGeneration(t *testing.T) {
	alone, _ := reporters(t)
	work := newWork(1, "Ready")
	update(t, alone, work, 1, in("up"))
	update(t, alone, work, 2, broken)
	expect(t, work.Status.Conditions, "Applied=True@1+0 Available=Unknown@1+2 Ready=True@1+1")

	work.Generation = 2
	update(t, alone, work, 3, broken)
	expect(t, work.Status.Conditions, "Applied=True@1+0 Available=Unknown@2+2 Ready=Unknown@2+3")
}

func TestStocksWordingOfAnErrorStands(t *testing.T) {
	alone, beside := reporters(t)
	stateless := Observation{Exists: true, Content: map[string]any{}}
	for want, reporter := range map[string]Reporter{"no such key: state": alone, "another wording": beside} {
		work := newWork(1, "Ready")
		update(t, reporter, work, 1, stateless)
		conditions.Set(&first(work).Conditions, conditions.For(1, conditions.False("Ready", workv1.ConditionRuleExpressionError, "another wording")))
		update(t, reporter, work, 2, stateless)
		if got := conditions.Get(work.Status.Conditions, "Ready").Message; got != want {
			t.Errorf("message is %q, want %q", got, want)
		}
	}
}

func TestLongMessagesShareTheWorksRoom(t *testing.T) {
	alone, _ := reporters(t)
	work := newWork(100, "Ready")
	work.Spec.ManifestConfigs[0].ConditionRules[0].Message = strings.Repeat("x", 40_000)
	observed := make([]Observation, 100)
	for i := range observed {
		observed[i] = in("up")
	}
	update(t, alone, work, 1, observed...)
	total := 0
	for _, entry := range work.Status.ResourceStatus.Manifests {
		total += len(conditions.Get(entry.Conditions, "Ready").Message)
	}
	if limit := maxFeedbackBytes + 100*shortMessage; total > limit {
		t.Errorf("messages take %d bytes, want at most %d", total, limit)
	}
}

func TestAwaitsApply(t *testing.T) {
	for name, tc := range map[string]struct {
		edit func(*workv1.ManifestWork)
		want bool
	}{
		"edited":   {func(*workv1.ManifestWork) {}, true},
		"applied":  {func(w *workv1.ManifestWork) { w.Status.Conditions[0].ObservedGeneration = 2 }, false},
		"deleting": {func(w *workv1.ManifestWork) { w.DeletionTimestamp = new(metav1.Now()) }, false},
		"empty":    {func(w *workv1.ManifestWork) { w.Spec.Workload.Manifests = nil }, false},
		"complete": {func(w *workv1.ManifestWork) {
			conditions.Set(&w.Status.Conditions, conditions.True("Complete", "Done", ""))
		}, false},
	} {
		work := newWork(1)
		work.Generation = 2
		tc.edit(work)
		if got := AwaitsApply(work); got != tc.want {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

// A status that changed on a second pass would be written for ever.
func TestAnyHistorySettlesInOnePassAndKeepsApplied(t *testing.T) {
	alone, beside := reporters(t)
	states := []Observation{absent, broken, in("up"), in("down"), {Exists: true, Content: map[string]any{}}}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		types := []string{"Available", "Applied", "Complete", "Progressing", "Ready", "not a type", feedbackSynced}
		reporter, work := []Reporter{alone, beside}[seed%2], newWork(3)
		for step := range 10 {
			if random.IntN(3) == 0 {
				random.Shuffle(len(types), func(i, j int) { types[i], types[j] = types[j], types[i] })
				work.Generation, work.Spec = work.Generation+1, newWork(3, types[:random.IntN(len(types))]...).Spec
			}
			pick := func() Observation { return states[random.IntN(len(states))] }
			observed := []Observation{pick(), pick(), pick()}
			update(t, reporter, work, 2*step, observed...)
			settled := work.Status
			update(t, reporter, work, 2*step+1, observed...)
			if diff := cmp.Diff(settled, work.Status); diff != "" {
				t.Fatalf("seed %d, step %d: a second pass changed the status:\n%s", seed, step, diff)
			}
			expect(t, []metav1.Condition{work.Status.Conditions[0], first(work).Conditions[0]}, "Applied=True@1+0 Applied=True@1+0")
		}
	}
}
