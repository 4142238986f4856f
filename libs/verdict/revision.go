package verdict

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

// Revision says which revision of a rollout an add-on's conditions, and so its verdict,
// are about. The zero value is that of an add-on that no rollout paces.
type Revision struct {
	// Paced is true once addon-deploy has looked at the add-on under an AddOnRollout.
	Paced bool
	// Number is 0 for a paced add-on that was granted none, or while the hub fails to deliver it.
	Number int64
	// Version is for people.
	Version string
}

const revisionReason = "Revision"

// RevisionOf reads an add-on's conditions.
func RevisionOf(list []metav1.Condition) Revision {
	c := conditions.Get(list, api.RevisionCondition)
	number, err := strconv.ParseInt(strings.TrimPrefix(c.Reason, revisionReason), 10, 64)
	if c.Status != metav1.ConditionTrue || err != nil || number < 1 {
		return Revision{Paced: c.Type != ""}
	}
	return Revision{Paced: true, Number: number, Version: conditions.Truncate(c.Message, 128)}
}

// Write puts the revision in an add-on's conditions, and the zero value takes it out.
func (r Revision) Write(list *[]metav1.Condition) {
	switch {
	case !r.Paced:
		conditions.Remove(list, api.RevisionCondition)
	case r.Number == 0:
		conditions.Set(list, conditions.False(api.RevisionCondition, api.ReasonAwaitingWave, "no revision has been delivered to this cluster"))
	default:
		conditions.Set(list, conditions.True(api.RevisionCondition, revisionReason+strconv.FormatInt(r.Number, 10), r.Version))
	}
}
