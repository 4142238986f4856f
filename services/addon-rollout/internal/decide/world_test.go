package decide_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/waves"
	"pennant.dev/pennant/services/addon-rollout/internal/decide"
)

// world is a hub in memory, with addon-deploy and the clusters played by the test. A
// cluster's label "w" is its name's first letter, until it is relabelled.
type world struct {
	t     *testing.T
	now   time.Time
	seen  decide.Seen
	plan  decide.Plan
	joins int
	// inMemory spares the ledger its way through JSON, which takes most of the time.
	inMemory bool
}

func newWorld(t *testing.T, spec string, clusters ...string) *world {
	w := &world{t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.seen.Rollout = &v1alpha1.AddOnRollout{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	w.specify(spec)
	for _, name := range clusters {
		w.join(name)
	}
	w.now = w.now.Add(time.Hour)
	return w
}

// running is a world whose clusters ran revision 1 when the rollout was added.
func running(t *testing.T, spec string, clusters ...string) *world {
	w := newWorld(t, spec, clusters...)
	w.edit("first")
	for _, name := range clusters {
		w.report(name, 1, readiness.Arrived, readiness.Serving)
	}
	w.settle()
	return w
}

func (w *world) specify(spec string) {
	w.seen.Rollout.Spec = v1alpha1.AddOnRolloutSpec{}
	if err := yaml.UnmarshalStrict([]byte(spec), &w.seen.Rollout.Spec); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) join(name string) {
	w.leave(name)
	w.joins++
	w.seen.Clusters = append(w.seen.Clusters, decide.Cluster{
		Name: name, Key: fmt.Sprint(name, "/", w.joins), Labels: map[string]string{"w": name[:1]}, Installed: w.now,
		Health: readiness.Unknown, Progress: readiness.UnderWay,
	})
	slices.SortFunc(w.seen.Clusters, func(a, b decide.Cluster) int { return cmp.Compare(a.Name, b.Name) })
}

func (w *world) leave(name string) {
	w.seen.Clusters = slices.DeleteFunc(w.seen.Clusters, func(c decide.Cluster) bool { return c.Name == name })
}

func (w *world) cluster(name string) *decide.Cluster {
	return &w.seen.Clusters[slices.IndexFunc(w.seen.Clusters, func(c decide.Cluster) bool { return c.Name == name })]
}

// edit records a revision with some content.
func (w *world) edit(content string) {
	number := int64(1)
	if n := len(w.seen.Revisions); n > 0 {
		number = w.seen.Revisions[n-1].Number + 1
	}
	w.seen.Revisions = append(w.seen.Revisions, decide.Revision{Number: number, Digest: content, Version: content})
}

func (w *world) report(name string, revision int64, progress readiness.Progress, health readiness.Health) {
	c := w.cluster(name)
	if c.Health != health {
		c.Since = w.now
	}
	c.Paced, c.Revision, c.Progress, c.Health = true, revision, progress, health
	c.Cause = decide.Cause{Reason: "Played", Message: fmt.Sprint(progress, " and ", health)}
}

// arrive makes clusters ready with what they are granted.
func (w *world) arrive(names ...string) {
	for _, name := range names {
		w.report(name, w.granted(name), readiness.Arrived, readiness.Serving)
	}
	w.settle()
}

func (w *world) fail(names ...string) {
	for _, name := range names {
		w.report(name, w.granted(name), readiness.Failed, readiness.Serving)
	}
	w.settle()
}

func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	w.settle()
}

func (w *world) approve(names ...string) {
	w.seen.Approval = &v1alpha1.AddOnApprovalSpec{Revision: w.seen.Ledger.Target, Attempt: w.seen.Ledger.Attempt, Waves: names}
}

func (w *world) request(action waves.Action, to int64) {
	request := waves.Request{Action: action, Attempt: w.seen.Ledger.Attempt, ToRevision: to}
	metav1.SetMetaDataAnnotation(&w.seen.Rollout.ObjectMeta, api.RolloutRequestAnnotation, request.String())
}

// granted reads a ledger as addon-deploy does.
func granted(ledger *v1alpha1.Ledger, c *decide.Cluster) int64 {
	if ledger == nil {
		return 0
	}
	for _, entry := range ledger.Entries {
		for key := range strings.FieldsSeq(entry.Clusters) {
			if key == c.Key {
				return entry.Revision
			}
		}
	}
	return ledger.Good
}

func (w *world) granted(name string) int64 { return granted(w.seen.Ledger, w.cluster(name)) }

func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// step is one reconcile by a replica that remembers nothing, and reports whether it wrote.
func (w *world) step() bool {
	before := w.seen.Ledger
	w.plan = decide.Rollout(w.seen, w.now)
	if w.seen.Ledger = w.plan.Ledger; !w.inMemory {
		w.seen.Ledger = nil
		if err := json.Unmarshal([]byte(encode(w.plan.Ledger)), &w.seen.Ledger); err != nil {
			w.t.Fatal(err)
		}
	}
	w.seen.Rollout.Status = w.plan.Status
	w.seen.Revisions = slices.DeleteFunc(slices.Clone(w.seen.Revisions), func(r decide.Revision) bool { return slices.Contains(w.plan.Prune, r.Number) })
	return !reflect.DeepEqual(before, w.seen.Ledger)
}

func (w *world) settle() {
	w.t.Helper()
	for range 100 {
		if !w.step() {
			return
		}
	}
	w.t.Fatalf("the ledger never rests: %s", encode(w.seen.Ledger))
}

// expect settles, and checks the phase and each cluster's revision, in the order of their
// names. The message must have each of some texts.
func (w *world) expect(want string, texts ...string) {
	w.t.Helper()
	w.settle()
	words := []string{string(w.plan.Status.Phase)}
	for _, c := range w.seen.Clusters {
		words = append(words, fmt.Sprint(w.granted(c.Name)))
	}
	got := strings.Join(words, " ")
	message := conditions.Get(w.plan.Status.Conditions, v1alpha1.RolloutReady).Message
	if got != want || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(message, text) }) {
		w.t.Fatalf("got %q, %q\nwant %q, %q\nledger: %s", got, message, want, texts, encode(w.seen.Ledger))
	}
}

func (w *world) expectCondition(kind, want string) {
	w.t.Helper()
	w.settle()
	if c := conditions.Get(w.plan.Status.Conditions, kind); !strings.Contains(fmt.Sprint(c.Status, " ", c.Reason, " ", c.Message), want) {
		w.t.Fatalf("%s is %v, want %q", kind, c, want)
	}
}
