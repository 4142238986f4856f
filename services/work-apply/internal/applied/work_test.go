package applied

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
)

var us = Agent{ID: "us", HubHash: "hub"}

func work(uid types.UID, generation int64) *workv1.ManifestWork {
	return &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Name: "w", UID: uid, Generation: generation}}
}

func stock(hubHash string, created int64) *Work {
	return &Work{
		ObjectMeta: metav1.ObjectMeta{Name: hubHash + "-w", CreationTimestamp: metav1.Unix(created, 0)},
		Spec:       workv1.AppliedManifestWorkSpec{HubHash: hubHash, AgentID: "stock", ManifestWorkName: "w"},
	}
}

func TestPick(t *testing.T) {
	ours, neighbours := Agent{ID: "us", HubHash: "old"}.New(work("u", 1)), Agent{ID: "them", HubHash: "hub"}.New(work("u", 1))
	handedBack := neighbours.DeepCopy()
	handedBack.Spec.AgentID = "stock"
	sameHub, older, newer := stock("hub", 1), stock("a", 2), stock("b", 3)
	for name, tc := range map[string]struct {
		works []*Work
		want  *Work
	}{
		"ours at any address":    {[]*Work{sameHub, ours}, ours},
		"stock's for this hub":   {[]*Work{newer, sameHub}, sameHub},
		"stock's newest":         {[]*Work{older, newer}, newer},
		"never a neighbour's":    {[]*Work{neighbours}, nil},
		"one that stock has had": {[]*Work{handedBack}, handedBack},
	} {
		if got := us.Pick(tc.works); got != tc.want {
			t.Errorf("%s: picked %v", name, got)
		}
	}
}

func TestOnlyAnEditThatFollowsTheAppliedWorkPrunes(t *testing.T) {
	entries := []inventory.Entry{{ID: workv1.ResourceIdentifier{Resource: "configmaps", Namespace: "ns", Name: "a"}}}
	for name, tc := range map[string]struct {
		aw    *Work
		works []*workv1.ManifestWork
		kept  bool
	}{
		"an edit":                  {us.New(work("u", 3)), []*workv1.ManifestWork{work("u", 4)}, false},
		"an edit at a new address": {Agent{ID: "us", HubHash: "old"}.New(work("u", 3)), []*workv1.ManifestWork{work("u", 4)}, false},
		"an older generation":      {us.New(work("u", 3)), []*workv1.ManifestWork{work("u", 2)}, true},
		"edits after that":         {us.New(work("u", 3)), []*workv1.ManifestWork{work("u", 2), work("u", 9)}, true},
		"another work":             {us.New(work("u", 3)), []*workv1.ManifestWork{work("v", 4)}, true},
		"stock's for this hub":     {stock("hub", 1), []*workv1.ManifestWork{work("u", 1)}, false},
		"stock's for another":      {stock("other", 1), []*workv1.ManifestWork{work("u", 1)}, true},
	} {
		tc.aw.Status.AppliedResources = listing(entries)
		for _, w := range tc.works {
			us.Adopt(tc.aw, w, nil)
		}
		want := [2][]inventory.Entry{entries, nil}
		if tc.kept {
			want = [2][]inventory.Entry{nil, entries}
		}
		prunable, kept := Leftovers(tc.aw, nil)
		if diff := cmp.Diff(want, [2][]inventory.Entry{prunable, kept}); diff != "" {
			t.Errorf("%s: prunable and kept (-want +got):\n%s", name, diff)
		}
	}
}

func configMaps(n int) []*manifest.Manifest {
	var manifests []*manifest.Manifest
	for i := range n {
		raw := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"ns","name":"m%02d"}}`, i)
		manifests = append(manifests, manifest.Decode(raw))
		manifests[i].Place("configmaps", true)
	}
	return manifests
}

func TestANewAppliedWorkListsItsObjectsUntilItsStatusDoes(t *testing.T) {
	manifests := configMaps(2)
	aw := us.New(work("u", 1), manifests...)
	lists := func(when string, want ...string) {
		t.Helper()
		var got []string
		for _, entry := range Inventory(aw) {
			got = append(got, entry.Name+string(entry.UID))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", when, diff)
		}
	}
	staysAsItIs := func(when string, generation int64) {
		t.Helper()
		before := aw.DeepCopy()
		us.Adopt(aw, work("u", generation), manifests)
		List(aw, Inventory(aw))
		Remember(aw, Inventory(aw))
		if diff := cmp.Diff(before, aw); diff != "" {
			t.Errorf("%s, it needs a write:\n%s", when, diff)
		}
	}

	lists("at first", "m00", "m01")
	staysAsItIs("at first", 1)

	us.Adopt(aw, work("u", 2), manifests[1:])
	lists("after a crash and an edit", "m00", "m01")

	List(aw, []inventory.Entry{{ID: manifests[1].ID(), Version: "v1", UID: "-uid"}})
	lists("once applied", "m01-uid")
	staysAsItIs("once applied", 2)

	us.Adopt(aw, work("u", 3), nil)
	List(aw, nil)
	lists("once emptied")

	aw = us.New(work("u", 1), configMaps(maxFirst+1)...)
	lists("for a large work")
}

func FuzzAnyStampIsReplacedByASoundOne(f *testing.F) {
	f.Add(`{"agent":"us","uid":"u","generation":9,"kept":["configmaps a/b"]}`)
	f.Add(`{"agent":"us","generation":1e99}`)
	f.Add(`{"agent":"us","uid":"v","generation":1,"first":[{"resource":"configmaps","name":"a"}]}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, annotation string) {
		w := work("u", 2)
		aw := us.New(w)
		aw.Annotations[StampAnnotation] = annotation
		us.Adopt(aw, w, nil)
		if us.Doubts(aw, w) || FollowsAnother(aw, w) || !us.Doubts(aw, work("u", 1)) {
			t.Errorf("the stamp %s does not follow generation 2", aw.Annotations[StampAnnotation])
		}
	})
}
