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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// kinds are told by the first letter of an object's name, and are applied in the order of ranks.
var (
	kinds = map[byte]string{'c': "v1 ConfigMap", 'd': "apps/v1 Deployment", 'j': "batch/v1 Job", 'w': "example.com/v1 Widget", 'i': "networking.k8s.io/v1 Ingress"}
	ranks = map[byte]int{'c': 0, 'd': 1, 'j': 1, 'w': 2, 'i': 2}
)

// site is an add-on's works, by index, and a cluster on which all is well.
type site struct {
	t *testing.T
	// sizes are the wanted objects. Each edit is a revision, with a memo of memoSize bytes.
	sizes              map[string]int
	revision, memoSize int
	besideStock        bool
	works              map[int]*workv1.ManifestWork
}

func newSite(t *testing.T, sizes map[string]int) *site {
	return &site{t: t, sizes: maps.Clone(sizes), works: map[int]*workv1.ManifestWork{}}
}

func (s *site) edit(sizes map[string]int) {
	maps.Copy(s.sizes, sizes)
	maps.DeleteFunc(s.sizes, func(_ string, size int) bool { return size < 0 })
	s.revision++
}

func (s *site) memo() string { return fmt.Sprint(s.revision, strings.Repeat("m", s.memoSize)) }

func (s *site) objects() (all []*unstructured.Unstructured) {
	for _, name := range slices.Sorted(maps.Keys(s.sizes)) {
		object := blob(name, s.sizes[name])
		version, kind, _ := strings.Cut(kinds[name[0]], " ")
		object.SetAPIVersion(version)
		object.SetKind(kind)
		all = append(all, object)
	}
	return all
}

func (s *site) bundle() *works.Bundle {
	in := input("")
	in.Configs = config.Set{{Ref: config.Ref{Resource: "r", Name: "n"}, Hash: fmt.Sprint(s.revision)}}
	b, err := works.NewBundle(in, source.Output{Objects: s.objects(), Memo: s.memo()}, works.Options{SizeLimit: 60_000, RolloutFeedback: true, SpareUnchanged: !s.besideStock})
	if err != nil {
		s.t.Fatal(err)
	}
	return b
}

// inOneWork lays the add-on out as the first version did.
func (s *site) inOneWork() {
	work := s.bundle().Plan(nil, false).Writes[0].Work
	work.Name, work.Generation, work.Spec = "addon-a-deploy-0", 1, workv1.ManifestWorkSpec{}
	for _, object := range s.objects() {
		manifest := workv1.Manifest{}
		manifest.Raw, _ = object.MarshalJSON()
		work.Spec.Workload.Manifests = append(work.Spec.Workload.Manifests, manifest)
	}
	s.works[0] = work
	s.answer(0)
}

// step carries out a plan, and returns the works that it wrote.
func (s *site) step() (plan works.Plan, written []int) {
	b, existing := s.bundle(), summarize(s.t, slices.Collect(maps.Values(s.works))...)
	if plan = b.Plan(existing, false); plan.Empty() {
		plan = b.Tidy(existing, false)
	}
	for _, write := range plan.Writes {
		work := write.Work
		if work.Generation = 1; write.Existing != nil {
			old := s.works[write.Index]
			if work.ObjectMeta, work.Status = works.MergeMeta(old.ObjectMeta, work.ObjectMeta), old.Status; !cmp.Equal(old.Spec, work.Spec) {
				work.Generation++
			}
		}
		s.works[write.Index], written = work, append(written, write.Index)
	}
	for _, work := range plan.Deletes {
		delete(s.works, work.Index)
	}
	return plan, written
}

func (s *site) answer(index int) {
	work := s.works[index]
	var well []metav1.Condition
	for _, kind := range []string{"Applied", "Available", readiness.JudgedCondition} {
		well = append(well, metav1.Condition{Type: kind, Status: "True", ObservedGeneration: work.Generation})
	}
	work.Status = workv1.ManifestWorkStatus{Conditions: well}
	for _, o := range summarize(s.t, work)[0].Objects {
		work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests,
			workv1.ManifestCondition{ResourceMeta: workv1.ManifestResourceMeta{Group: o.Group, Kind: o.Kind, Name: o.Name}, Conditions: well})
	}
}

// settle returns the works that are written, round by round.
func (s *site) settle() string {
	var rounds []string
	for range 20 {
		for index := range s.works {
			s.answer(index)
		}
		plan, written := s.step()
		if plan.Empty() {
			return strings.Join(rounds, " ")
		}
		rounds = append(rounds, fmt.Sprint(slices.Sorted(slices.Values(written))))
	}
	s.t.Fatalf("the works do not settle: %v", s.layout())
	return ""
}

func (s *site) layout() map[int]string {
	layout := map[int]string{}
	for index, work := range s.works {
		for _, o := range summarize(s.t, work)[0].Objects {
			layout[index] = strings.TrimSpace(layout[index] + " " + o.Name)
		}
	}
	return layout
}

func (s *site) checkMemo() {
	s.t.Helper()
	if memo, _ := lineage.Newest(slices.Collect(maps.Values(s.works))); memo != s.memo() {
		s.t.Fatalf("the cluster takes the memo %.10q for that of revision %d", memo, s.revision)
	}
}

func (s *site) unwritten() []int { return lineage.Unwritten(slices.Collect(maps.Values(s.works))) }

var large = map[string]int{"c1": 40_000, "c2": 30_000, "d1": 2000, "d2": 2000, "d3": 6000, "w1": 10, "i1": 10}

func TestTiers(t *testing.T) {
	for name, tc := range map[string]struct {
		sizes  map[string]int
		legacy bool
		rounds string
		want   map[int]string
	}{
		"a small add-on is one work": {map[string]int{"c1": 500, "d1": 2000, "w1": 10, "i1": 10}, false, "[0]", map[int]string{0: "c1 d1 i1 w1"}},
		"so is one with no status":   {map[string]int{"c1": 30_000, "i1": 10}, false, "[0]", map[int]string{0: "c1 i1"}},
		"a large one goes in turns": {large, false, "[0 1] [100 101] [200 300]",
			map[int]string{0: "c1", 1: "c2", 100: "d1 d2", 101: "d3", 200: "w1", 300: "i1"}},
		"one work is taken apart, but for its Job": {map[string]int{"c1": 30_000, "d1": 10, "j1": 10, "w1": 10}, true, "[0] [100 200] [0]",
			map[int]string{0: "c1 j1", 100: "d1", 200: "w1"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, tc.sizes)
			if tc.legacy {
				s.inOneWork()
			}
			if diff := cmp.Diff([]any{tc.rounds, tc.want}, []any{s.settle(), s.layout()}); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnEditWritesOnlyTheWorksThatItChanges(t *testing.T) {
	for name, tc := range map[string]struct {
		edit        map[string]int
		memoSize    int
		besideStock bool
		want        string
	}{
		"a workload":                        {edit: map[string]int{"d1": 3000}, want: "[100]"},
		"a new one, with its rules":         {edit: map[string]int{"d4": 10}, want: "[100]"},
		"its configuration comes first":     {edit: map[string]int{"c2": 30_001, "d3": 1, "i1": 1}, want: "[1] [101] [300]"},
		"a workload that outgrows its work": {edit: map[string]int{"d1": 15_000}, want: "[100] [102] [100]"},
		"only the memo":                     {want: "[200]"},
		"a memo that fits beside it":        {edit: map[string]int{"d1": 1}, memoSize: 5000, want: "[100]"},
		"a memo too large for a small work": {edit: map[string]int{"d1": 1}, memoSize: 18_000, want: "[100 300]"},
		"stock needs the hashes everywhere": {edit: map[string]int{"d1": 1}, besideStock: true, want: "[0 1 100 101 200 300]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, large)
			s.memoSize, s.besideStock = tc.memoSize, tc.besideStock
			s.settle()
			s.edit(tc.edit)
			if got := s.settle(); got != tc.want {
				t.Errorf("the writes are %s, want %s", got, tc.want)
			}
			s.checkMemo()
		})
	}
}

func TestStockSeesNoVersionAsCompleteBeforeAllOfItsWorksExist(t *testing.T) {
	s := newSite(t, large)
	s.besideStock = true
	for complete := false; !complete; {
		plan, _ := s.step()
		complete = true
		for index, work := range s.works {
			complete = complete && work.Annotations[workv1.ManifestConfigSpecHashAnnotationKey] != ""
			s.answer(index)
		}
		if complete && len(s.works) < 6 || !complete && plan.Empty() {
			t.Fatalf("with the works %v, their having the hashes is %t", s.layout(), complete)
		}
	}
}

// The add-on is edited at any moment, also while its objects move, and the cluster answers in any order.
func TestTiersSettleAndKeepTheirOrder(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func() map[string]int {
			sizes := map[string]int{}
			for range 1 + random.IntN(4) {
				sizes[fmt.Sprintf("%c%d", "cddwij"[random.IntN(6)], random.IntN(3))] = []int{-1, 10, 3000, 9000}[random.IntN(4)] + random.IntN(2)
			}
			return sizes
		}
		s := newSite(t, map[string]int{"c": 20_000 * random.IntN(2), "d": 10})
		s.memoSize = 15_000 * random.IntN(2)
		s.edit(some())
		s.inOneWork()
		for range 40 {
			if random.IntN(5) == 0 {
				s.edit(some())
			}
			plan, _ := s.step()
			s.checkOrder(seed, plan)
			if left := s.unwritten(); len(plan.Later) > 0 && len(plan.Writes) > 0 && len(left) == 0 {
				t.Fatalf("seed %d: the works %v do not say that %d are still to be written", seed, s.layout(), len(plan.Later))
			}
			for _, index := range slices.Sorted(maps.Keys(s.works)) {
				if random.IntN(3) > 0 {
					s.answer(index)
				}
			}
		}
		s.settle()
		s.checkMemo()
		if left := s.unwritten(); len(left) > 0 {
			t.Fatalf("seed %d: the works %v wait for %v", seed, s.layout(), left)
		}
		var placed []string
		for index, names := range s.layout() {
			for name := range strings.FieldsSeq(names) {
				if placed = append(placed, name); len(s.works) > 1 && name[0] != 'j' && min(index/100, 2) != ranks[name[0]] {
					t.Fatalf("seed %d: %s is left in the wrong work of %v", seed, name, s.layout())
				}
			}
		}
		if diff := cmp.Diff(slices.Sorted(maps.Keys(s.sizes)), slices.Sorted(slices.Values(placed))); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
	}
}

// checkOrder fails if a plan changes the objects of a later tier before the cluster has answered for the first work.
func (s *site) checkOrder(seed uint64, plan works.Plan) {
	first := summarize(s.t, s.works[0])[0]
	if first.Current(first.Applied) || slices.ContainsFunc(plan.Waiting, func(w *works.Work) bool { return w.Index == 0 }) {
		return
	}
	for _, write := range plan.Writes {
		if write.Index >= 100 && (write.Existing == nil || s.works[write.Index].Generation != write.Existing.Generation) {
			s.t.Fatalf("seed %d: work %d is written ahead of the first, in %v", seed, write.Index, s.layout())
		}
	}
}
