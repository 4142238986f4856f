package works_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const limit = 2000

// world is a hub's works and the one cluster that applies them. The cluster
// hosts itself, so that objects can also move from one side to the other.
type world struct {
	t      *testing.T
	random *rand.Rand
	wanted map[string]shape
	works  map[string]*workv1.ManifestWork
	// owned lists, by work, the objects that the cluster has applied for it.
	owned map[string][]string
}

type shape struct {
	size    int
	hosting bool
}

func (w *world) bundle(limit int) *works.Bundle {
	out := source.Output{SupportsHosting: true}
	for _, name := range slices.Sorted(maps.Keys(w.wanted)) {
		object := blob(name, w.wanted[name].size)
		if w.wanted[name].hosting {
			object.SetLabels(map[string]string{addonv1alpha1.HostedManifestLocationLabelKey: "hosting"})
		}
		out.Objects = append(out.Objects, object)
	}
	return bundle(w.t, "c", out, works.Options{SizeLimit: limit})
}

func (w *world) names(work *workv1.ManifestWork) (names []string) {
	for _, object := range summarize(w.t, work)[0].Objects {
		names = append(names, object.Name)
	}
	return names
}

// homes returns the works that hold each object.
func (w *world) homes() map[string][]string {
	homes := map[string][]string{}
	for name, work := range w.works {
		for _, object := range w.names(work) {
			homes[object] = append(homes[object], name)
		}
	}
	return homes
}

// step makes some of a plan's writes, as a deployer that may be killed would, and
// lets the cluster apply some works. It returns false once nothing is left to do.
func (w *world) step(b *works.Bundle, limit int) bool {
	plan := b.Plan(summarize(w.t, slices.Collect(maps.Values(w.works))...), true)
	before := w.homes()
	for _, write := range plan.Writes {
		size := 0
		for _, manifest := range write.Work.Spec.Workload.Manifests {
			size += len(manifest.Raw)
		}
		if size == 0 || size > limit {
			w.t.Fatalf("%s would hold %d bytes", write.Work.Name, size)
		}
		if old := w.works[write.Work.Name]; (old == nil) != (write.Existing == nil) {
			w.t.Fatalf("%s collides with a work that exists", write.Work.Name)
		} else if old != nil {
			write.Work.Generation, write.Work.Status = old.Generation+1, old.Status
		}
		if w.random.IntN(4) > 0 {
			w.works[write.Work.Name] = write.Work
		}
	}
	for _, work := range plan.Deletes {
		delete(w.works, work.Name)
	}
	after := w.homes()
	for object := range w.wanted {
		applied := func(work string) bool { return slices.Contains(w.owned[work], object) }
		if slices.ContainsFunc(before[object], applied) && !slices.ContainsFunc(after[object], applied) {
			w.t.Fatalf("%s left %v before %v had applied it", object, before[object], after[object])
		}
	}
	maps.DeleteFunc(w.owned, func(work string, _ []string) bool { return w.works[work] == nil })
	for _, name := range slices.Sorted(maps.Keys(w.works)) {
		if w.random.IntN(2) == 0 {
			w.apply(w.works[name])
		}
	}
	return len(plan.Writes)+len(plan.Deletes)+len(plan.Waiting) > 0
}

func (w *world) apply(work *workv1.ManifestWork) {
	applied := []metav1.Condition{{Type: "Applied", Status: "True", ObservedGeneration: work.Generation}}
	w.owned[work.Name], work.Status = w.names(work), workv1.ManifestWorkStatus{Conditions: applied}
	for _, name := range w.owned[work.Name] {
		work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests,
			workv1.ManifestCondition{ResourceMeta: workv1.ManifestResourceMeta{Kind: "Blob", Name: name}, Conditions: applied})
	}
}

func (w *world) settle(limit int) map[string][]string {
	b := w.bundle(limit)
	for steps := 0; w.step(b, limit); steps++ {
		if steps > 200 {
			w.t.Fatalf("the works do not settle: %v", w.homes())
		}
	}
	homes := w.homes()
	for object := range w.wanted {
		if len(homes[object]) != 1 || len(homes) != len(w.wanted) {
			w.t.Fatalf("%s is in %v, of %v", object, homes[object], homes)
		}
	}
	return homes
}

// change adds, resizes, moves or removes a few objects, and returns their names.
func (w *world) change() (touched []string) {
	for range 1 + w.random.IntN(5) {
		name := fmt.Sprint("o", w.random.IntN(14))
		touched = append(touched, name)
		if w.random.IntN(5) == 0 {
			delete(w.wanted, name)
		} else {
			w.wanted[name] = shape{size: w.random.IntN([]int{100, 500, limit - 200}[w.random.IntN(3)]), hosting: w.random.IntN(4) == 0}
		}
	}
	return touched
}

func TestSplittingIsSafeAndStable(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{t, rand.New(rand.NewPCG(seed, 0)), map[string]shape{}, map[string]*workv1.ManifestWork{}, map[string][]string{}}
			// Start from works that a higher limit has let grow.
			w.change()
			w.change()
			w.settle(3 * limit)
			before := w.settle(limit)
			for range 8 {
				touched := w.change()
				for w.random.IntN(2) == 0 { // The add-on changes again in the middle of a move.
					w.step(w.bundle(limit), limit)
					touched = append(touched, w.change()...)
				}
				after := w.settle(limit)
				for object, home := range before {
					if !slices.Contains(touched, object) && !slices.Equal(home, after[object]) {
						t.Fatalf("%s was not touched, and moved from %v to %v", object, home, after[object])
					}
				}
				before = after
			}
		})
	}
}

func TestNewObjectsFindTheirWork(t *testing.T) {
	w := &world{t, rand.New(rand.NewPCG(1, 0)), nil, map[string]*workv1.ManifestWork{}, map[string][]string{}}
	for _, step := range []struct {
		why   string
		sizes map[string]int
		want  map[string]int
	}{
		{"largest first, to four fifths", map[string]int{"a": 900, "b": 1700, "c": 1000}, map[string]int{"b": 0, "c": 1, "a": 2}},
		{"to the roomiest", map[string]int{"a": 900, "b": 1700, "c": 1000, "d": 10}, map[string]int{"b": 0, "c": 1, "a": 2, "d": 2}},
		{"growing up to the limit", map[string]int{"a": 1700, "b": 1700, "d": 10}, map[string]int{"b": 0, "a": 2, "d": 2}},
		{"into the gap", map[string]int{"a": 1700, "b": 1700, "e": 10}, map[string]int{"b": 0, "e": 1, "a": 2}},
	} {
		w.wanted = map[string]shape{}
		want := map[string][]string{}
		for name, size := range step.sizes {
			w.wanted[name], want[name] = shape{size: size}, []string{fmt.Sprint("addon-a-deploy-", step.want[name])}
		}
		if diff := cmp.Diff(want, w.settle(limit)); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", step.why, diff)
		}
	}
}

func TestAWorkThatIsBeingDeletedIsWaitedFor(t *testing.T) {
	b := bundle(t, "", source.Output{Objects: objects(t, `{apiVersion: v1, kind: Blob, metadata: {name: a}}`)}, works.Options{})
	work := b.Plan(nil, false).Writes[0].Work
	work.DeletionTimestamp = new(metav1.Now())
	if plan := b.Plan(summarize(t, work), false); len(plan.Writes) != 0 || len(plan.Waiting) != 1 {
		t.Errorf("got %+v: a second work would race the agent that is deleting the objects", plan)
	}
}
