package waves

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/traceid"
)

func TestOnlyTheClusterThatFailedReturnsInTheTraceOfItsFailure(t *testing.T) {
	undo := traceid.Derive("undo")
	ledger := &v1alpha1.AddOnLedger{ObjectMeta: metav1.ObjectMeta{UID: "uid"}, Spec: v1alpha1.Ledger{
		Attempt: 2, Stage: v1alpha1.StageUndone, Wave: "prod",
		Failures: []v1alpha1.ClusterNote{{Cluster: "p1", Wave: "prod"}, {Cluster: "c1", Wave: "canary"}},
		History:  []v1alpha1.Attempt{{Reason: v1alpha1.ReasonTooManyFailures}},
	}}
	returning := v1alpha1.Standing{Revision: 1, State: v1alpha1.StateReturning}
	if got := Move(ledger, "p1/abc", returning); got.Valid() {
		t.Errorf("a rollout that is not traced gives %v", got)
	}
	undo.Annotate(ledger)
	for _, c := range []struct {
		key      string
		standing v1alpha1.Standing
		want     traceid.Span
	}{
		{"p1/abc", returning, undo},
		{"p10/abc", returning, traceid.Derive("uid/2/1/p10/abc")},
		{"c1/abc", returning, traceid.Derive("uid/2/1/c1/abc")},
		{"c1/abc", v1alpha1.Standing{Revision: 2, State: v1alpha1.StateArrived}, traceid.Derive("uid/2/2/c1/abc")},
		{"c1/abc", v1alpha1.Standing{Revision: 1, State: v1alpha1.StateBehind}, traceid.Span{}},
		{"c1/abc", v1alpha1.Standing{}, traceid.Span{}},
	} {
		if got := Move(ledger, c.key, c.standing); got != c.want {
			t.Errorf("%s, %v: got %v, want %v", c.key, c.standing, got, c.want)
		}
	}
}
