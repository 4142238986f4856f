package waves

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

func TestPrevious(t *testing.T) {
	ledger := &v1alpha1.Ledger{Stage: v1alpha1.StageComplete, Target: 3, Good: 3}
	for revision := range int64(3) {
		ledger.History = append(ledger.History, v1alpha1.Attempt{Revision: revision + 1, Result: v1alpha1.StageComplete})
	}
	for _, test := range []struct {
		digests map[int64]string
		want    int64
	}{{map[int64]string{1: "a", 2: "b", 3: "c"}, 2}, {map[int64]string{1: "a", 2: "b", 3: "b"}, 1}, {map[int64]string{3: "c"}, 0}, {nil, 2}} {
		if got := Previous(ledger, test.digests); got != test.want {
			t.Errorf("with the digests %v, an undo goes to %d, want %d", test.digests, got, test.want)
		}
	}
}

func FuzzRequestOn(f *testing.F) {
	for _, seed := range []string{`{"action":"Retry","attempt":3}`, `{"action":"Undo","attempt":1,"toRevision":-1}`, `{"attempt":1e99}`, `null`} {
		f.Add(seed)
	}
	read := func(text string) (Request, error) {
		return RequestOn(&v1alpha1.AddOnRollout{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{api.RolloutRequestAnnotation: text}}})
	}
	f.Fuzz(func(t *testing.T, text string) {
		request, err := read(text)
		if err != nil {
			return
		}
		if again, _ := read(request.String()); again != request || request.Attempt < 1 || request.Attempt > maxAttempt {
			t.Errorf("%q gives %+v, and then %+v", text, request, again)
		}
	})
}
