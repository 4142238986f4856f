package works_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// fleet is an add-on's works and a cluster that prunes as work-apply does. An
// object's name ends in its size, and one whose name starts with "bad" is refused.
type fleet struct {
	t      *testing.T
	wanted []string
	works  map[string]*workv1.ManifestWork
	// live lists the objects that each work has on the cluster.
	live    map[string][]string
	refusal string
}

func newFleet(t *testing.T, wanted ...string) *fleet {
	f := &fleet{t: t, wanted: wanted, works: map[string]*workv1.ManifestWork{}, live: map[string][]string{}, refusal: "no"}
	f.settle()
	return f
}

// plan carries out a plan, and says what that was.
func (f *fleet) plan() (steps []string) {
	var out source.Output
	for _, name := range f.wanted {
		object := blob(name, map[byte]int{'s': 10, 'm': 700, 'l': 1500}[name[len(name)-1]])
		if strings.HasPrefix(name, "hook") {
			object.SetKind("ValidatingWebhookConfiguration")
		}
		out.Objects = append(out.Objects, object)
	}
	plan := bundle(f.t, "", out, works.Options{SizeLimit: limit}).Plan(summarize(f.t, slices.Collect(maps.Values(f.works))...), false)
	for _, write := range plan.Writes {
		work := write.Work
		if old := f.works[work.Name]; old != nil {
			work.ObjectMeta, work.Status = works.MergeMeta(old.ObjectMeta, work.ObjectMeta), old.Status
			if !cmp.Equal(old.Spec, work.Spec) {
				work.Generation++
			}
		}
		f.works[work.Name] = work
		steps = append(steps, fmt.Sprint("write ", write.Index, work.Annotations[api.HoldPruningAnnotation]))
	}
	for _, work := range plan.Deletes {
		delete(f.works, work.Name)
		delete(f.live, work.Name)
		steps = append(steps, fmt.Sprint("delete ", work.Index))
	}
	for _, work := range plan.Waiting {
		steps = append(steps, fmt.Sprint("wait ", work.Index))
	}
	return steps
}

func (f *fleet) apply(name string) {
	work, accepted := f.works[name], []string{}
	verdict := func(ok bool) []metav1.Condition {
		status := map[bool]metav1.ConditionStatus{true: "True", false: "False"}[ok]
		return []metav1.Condition{{Type: "Applied", Status: status, ObservedGeneration: work.Generation, Message: f.refusal}}
	}
	work.Status = workv1.ManifestWorkStatus{}
	objects := summarize(f.t, work)[0].Objects
	for _, object := range objects {
		ok := !strings.HasPrefix(object.Name, "bad")
		if ok {
			accepted = append(accepted, object.Name)
		}
		work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests,
			workv1.ManifestCondition{ResourceMeta: workv1.ManifestResourceMeta{Kind: object.Kind, Name: object.Name}, Conditions: verdict(ok)})
	}
	if work.Status.Conditions = verdict(len(accepted) == len(objects)); len(accepted) < len(objects) || work.Annotations[api.HoldPruningAnnotation] != "" {
		accepted = append(accepted, f.live[name]...)
	}
	f.live[name] = accepted
}

func (f *fleet) applyAll() {
	for name := range f.works {
		f.apply(name)
	}
}

func (f *fleet) settle() {
	for range 10 {
		f.plan()
		f.applyAll()
	}
}

func (f *fleet) objects() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(f.live))...))))
}

func TestOldObjectsWaitForTheOtherWorks(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after string
		// plans follow each other, and the cluster applies everything between them.
		plans []string
	}{
		"one work needs no hold":           {"a-s b-s", "a-s c-s", []string{"write 0", ""}},
		"nor does a drop beside no change": {"a-l b-m c-s", "a-l b-m", []string{"write 1", ""}},
		"a drop waits for a new work":      {"a-m b-s", "a-m c-l", []string{"write 0true, write 1, wait 0", "write 0", ""}},
		"for as long as that is refused":   {"a-m b-s", "a-m bad-l", []string{"write 0true, write 1, wait 0", "wait 0", "wait 0"}},
		"an emptied work beside no change": {"hook-l b-l", "b-l", []string{"write 1, delete 0", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, strings.Fields(tc.before)...)
			f.wanted = strings.Fields(tc.after)
			for i, want := range tc.plans {
				if got := strings.Join(f.plan(), ", "); got != want {
					t.Fatalf("plan %d is %q, want %q", i, got, want)
				}
				f.applyAll()
			}
		})
	}
}

func TestAnEmptiedWorkGoesLast(t *testing.T) {
	for refusal, want := range map[string]string{"no": "write 1, wait 0", `failed calling webhook "x"`: "write 0true, write 1, wait 0"} {
		f := newFleet(t, "hook-l", "a-m")
		f.wanted, f.refusal = []string{"hook-l", "a-m", "bad-s"}, refusal
		f.settle()
		f.wanted = []string{"a-m", "bad-s"}
		if got := strings.Join(f.plan(), ", "); got != want {
			t.Errorf("beside the refusal %q, the plan is %q, want %q", refusal, got, want)
		}
		f.wanted = []string{"a-m"}
		if f.settle(); len(f.works) != 1 || !slices.Equal(f.objects(), f.wanted) {
			t.Errorf("%d works are left, with %v", len(f.works), f.objects())
		}
	}
}

func TestTheClusterAlwaysHasOneWholeVersion(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		version := func(prefixes ...string) (names []string) {
			for range 1 + random.IntN(5) {
				names = append(names, fmt.Sprint(prefixes[random.IntN(len(prefixes))], "-", string("sml"[random.IntN(3)])))
			}
			return slices.Compact(slices.Sorted(slices.Values(names)))
		}
		f := newFleet(t, version("a", "b", "c")...)
		old := f.wanted
		for _, next := range [][]string{version("a", "b", "d", "bad"), version("b", "d", "e", "bad"), version("a", "e", "f")} {
			f.wanted = next
			for range 12 {
				f.plan()
				for _, name := range slices.Sorted(maps.Keys(f.works)) {
					if random.IntN(2) == 0 {
						f.apply(name)
					}
					has := func(version []string) bool {
						return !slices.ContainsFunc(version, func(name string) bool { return !slices.Contains(f.objects(), name) })
					}
					if has(next) {
						old = next
					} else if !has(old) {
						t.Fatalf("seed %d: the cluster has %v, which is neither %v nor %v", seed, f.objects(), old, next)
					}
				}
			}
		}
		if f.settle(); !slices.Equal(f.objects(), f.wanted) || len(f.plan()) > 0 {
			t.Fatalf("seed %d: the cluster is left with %v, not %v", seed, f.objects(), f.wanted)
		}
	}
}
