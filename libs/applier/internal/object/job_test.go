package object

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/fixtures"
)

func TestAnothersRunOfAHookNeverPassesForOurs(t *testing.T) {
	for name, tc := range map[string]struct {
		takeOver, finished bool
		// want is nil for a conflict.
		want error
	}{
		"without take-over":     {false, true, nil},
		"while it still runs":   {true, false, ErrAwaitingJob},
		"once it has had a run": {true, true, errTerminating},
	} {
		theirs := fixtures.MakeJob("ns", "migrate").UID("theirs")
		if tc.finished {
			theirs.Merge(`status: {conditions: [{type: Complete, status: "True"}]}`)
		}
		r := Request{
			Client: fake.NewSimpleDynamicClient(runtime.NewScheme(), theirs.Unstructured()), Manifest: fixtures.MakeJob("ns", "migrate").Unstructured(),
			Strategy: workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeUpdate}, Rerun: RerunAlways,
			Owner: ownership.Owner{AddOn: "a", AppliedWork: &metav1.OwnerReference{UID: "record"}, TakeOver: tc.takeOver},
			Entry: inventory.Entry{ID: manifest.ID{Group: "batch", Resource: "jobs", Namespace: "ns", Name: "migrate"}, Version: "v1"},
		}
		_, err := Apply(t.Context(), r)
		if _, conflict := errors.AsType[*Conflict](err); conflict != (tc.want == nil) || !conflict && !errors.Is(err, tc.want) {
			t.Errorf("%s: got %v, want %v", name, err, tc.want)
		}
		if left, _ := get(t.Context(), r.objects(), "migrate"); (left == nil) != (tc.takeOver && tc.finished) {
			t.Errorf("%s: the cluster is left with %v", name, left)
		}
	}
}
