package decide

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
)

// awaitWave keeps a rendering from an add-on that a rollout has granted no revision,
// unless it would change nothing.
func (s Seen) awaitWave(rendered *status.Rendered) *status.Halt {
	switch {
	case !s.Pace.Paced || s.Pace.Granted || rendered == nil || s.hasRendering(rendered):
		return nil
	case s.Pace.Number == 0:
		return &status.Halt{Reason: status.AwaitingWave, Message: fmt.Sprintf(
			`AddOnRollout %s has released no revision, so nothing is delivered: "kubectl pennant rollout status %[1]s" says why`, s.AddOn.Name)}
	}
	return &status.Halt{Reason: status.AwaitingWave, Message: fmt.Sprintf(
		`revision %d has yet to reach this cluster's wave: "kubectl pennant rollout status %s" shows how far it is`, s.Pace.Number, s.AddOn.Name)}
}

// reportRevision says which revision the add-on's other conditions are about.
// A failure of the hub that may pass is about none, so that it undoes no rollout.
func (s Seen) reportRevision(halt *status.Halt, outcome Outcome, list *[]metav1.Condition) {
	revision := verdict.Revision{Paced: true}
	switch {
	case s.Pace.Number == 0:
		revision.Paced = false
	case halt != nil && halt.Reason == status.AwaitingWave:
	case s.pause() == "" && s.Rendering != nil && s.Rendering.Retried, slices.ContainsFunc(outcome.errors(), mayPass):
	case halt != nil && halt.Reason == status.AwaitingDependency:
		revision = verdict.RevisionOf(*list) // The works hold what they did.
		revision.Paced = true
	case s.Pace.Revision == nil, s.deleting(), s.pause() != "", halt != nil && halt.Reason == status.Deleting:
		return
	default:
		revision.Number, revision.Version = s.Pace.Number, s.Pace.Revision.Version
	}
	revision.Write(list)
}

// errors are those of the hub that an add-on's status tells of.
func (o Outcome) errors() (all []error) {
	for _, refusal := range o.Refused {
		all = append(all, refusal.Err)
	}
	if o.Registered != nil {
		all = append(all, o.Registered.BindError, o.Registered.RequestError)
	}
	return all
}

// mayPass sets no time limit, since the rollout has its deadline.
func mayPass(err error) bool { return kubeclient.MayPass(err, 0) || apierrors.IsAlreadyExists(err) }
