package decide

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
)

func TestOnlyALastingErrorOfTheHubCountsAgainstARevision(t *testing.T) {
	var seen Seen
	seen.AddOn, seen.Pace.Number, seen.Pace.Revision = &addOn{}, 2, &revision.Revision{}
	for err, want := range map[error]int64{
		apierrors.NewInternalError(errors.New("etcd")):                        0,
		apierrors.NewUnauthorized("the token was replaced"):                   0,
		apierrors.NewAlreadyExists(schema.GroupResource{}, "cache-is-behind"): 0,
		apierrors.NewForbidden(schema.GroupResource{}, "a", errors.New("no")): 2,
	} {
		for _, outcome := range []Outcome{{Refused: []Refusal{{Err: err}}}, {Registered: &status.Registered{BindError: err}}} {
			var list []metav1.Condition
			if seen.reportRevision(nil, outcome, &list); verdict.RevisionOf(list).Number != want {
				t.Errorf("after %q the add-on has %v, want the revision %d", err, list, want)
			}
		}
	}
}
