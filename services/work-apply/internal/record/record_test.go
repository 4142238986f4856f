package record

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/work-apply/internal/manifest"
)

var us = Agent{ID: "us", HubHash: "hub"}

func work(uid types.UID, generation int64) *workv1.ManifestWork {
	return &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Name: "w", UID: uid, Generation: generation}}
}

func stock(hubHash string, created int64) *Record {
	return &Record{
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
		records []*Record
		want    *Record
	}{
		"ours at any address":    {[]*Record{sameHub, ours}, ours},
		"stock's for this hub":   {[]*Record{newer, sameHub}, sameHub},
		"stock's newest":         {[]*Record{older, newer}, newer},
		"never a neighbour's":    {[]*Record{neighbours}, nil},
		"one that stock has had": {[]*Record{handedBack}, handedBack},
	} {
		if got := us.Pick(tc.records); got != tc.want {
			t.Errorf("%s: picked %v", name, got)
		}
	}
}

func TestOnlyAnEditThatFollowsTheRecordPrunes(t *testing.T) {
	entries := []Entry{{ResourceIdentifier: workv1.ResourceIdentifier{Resource: "configmaps", Namespace: "ns", Name: "a"}}}
	for name, tc := range map[string]struct {
		record *Record
		works  []*workv1.ManifestWork
		kept   bool
	}{
		"an edit":                  {us.New(work("u", 3)), []*workv1.ManifestWork{work("u", 4)}, false},
		"an edit at a new address": {Agent{ID: "us", HubHash: "old"}.New(work("u", 3)), []*workv1.ManifestWork{work("u", 4)}, false},
		"an older generation":      {us.New(work("u", 3)), []*workv1.ManifestWork{work("u", 2)}, true},
		"edits after that":         {us.New(work("u", 3)), []*workv1.ManifestWork{work("u", 2), work("u", 9)}, true},
		"another work":             {us.New(work("u", 3)), []*workv1.ManifestWork{work("v", 4)}, true},
		"stock's for this hub":     {stock("hub", 1), []*workv1.ManifestWork{work("u", 1)}, false},
		"stock's for another":      {stock("other", 1), []*workv1.ManifestWork{work("u", 1)}, true},
	} {
		tc.record.Status.AppliedResources = entries
		for _, w := range tc.works {
			us.Claim(tc.record, w, nil)
		}
		want := [2][]Entry{entries, nil}
		if tc.kept {
			want = [2][]Entry{nil, entries}
		}
		prunable, kept := Leftovers(tc.record, nil)
		if diff := cmp.Diff(want, [2][]Entry{prunable, kept}); diff != "" {
			t.Errorf("%s: prunable and kept (-want +got):\n%s", name, diff)
		}
	}
}

func configMaps(n int) []*manifest.Manifest {
	w := work("u", 1)
	for i := range n {
		raw := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"ns","name":"m%02d"}}`, i)
		w.Spec.Workload.Manifests = append(w.Spec.Workload.Manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}})
	}
	manifests := manifest.Decode(w)
	for _, m := range manifests {
		m.Place("configmaps", true)
	}
	return manifests
}

func TestANewRecordListsItsObjectsUntilItsStatusDoes(t *testing.T) {
	manifests := configMaps(2)
	record := us.New(work("u", 1), manifests...)
	lists := func(when string, want ...string) {
		t.Helper()
		var got []string
		for _, entry := range Listed(record) {
			got = append(got, entry.Name+entry.UID)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", when, diff)
		}
	}
	staysAsItIs := func(when string, generation int64) {
		t.Helper()
		before := record.DeepCopy()
		us.Claim(record, work("u", generation), manifests)
		EntriesOf(record).Store(record)
		if diff := cmp.Diff(before, record); diff != "" {
			t.Errorf("%s, it needs a write:\n%s", when, diff)
		}
	}

	lists("at first", "m00", "m01")
	staysAsItIs("at first", 1)

	us.Claim(record, work("u", 2), manifests[1:])
	lists("after a crash and an edit", "m00", "m01")

	entries := Entries{}
	entries.Set(manifests[1], "-uid")
	entries.Store(record)
	lists("once applied", "m01-uid")
	staysAsItIs("once applied", 2)

	us.Claim(record, work("u", 3), nil)
	Entries{}.Store(record)
	lists("once emptied")

	record = us.New(work("u", 1), configMaps(maxFirst+1)...)
	lists("for a large work")
}

func FuzzAnyStampIsReplacedByASoundOne(f *testing.F) {
	f.Add(`{"agent":"us","uid":"u","generation":9,"kept":["configmaps a/b"]}`)
	f.Add(`{"agent":"us","generation":1e99}`)
	f.Add(`{"agent":"us","uid":"v","generation":1,"first":[{"resource":"configmaps","name":"a"}]}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, annotation string) {
		w := work("u", 2)
		record := us.New(w)
		record.Annotations[StampAnnotation] = annotation
		us.Claim(record, w, nil)
		if us.Doubts(record, w) || FollowsAnother(record, w) || !us.Doubts(record, work("u", 1)) {
			t.Errorf("the stamp %s does not follow generation 2", record.Annotations[StampAnnotation])
		}
	})
}
