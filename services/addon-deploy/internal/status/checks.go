package status

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

var errNoResult = errors.New("no probe result")

// check says why an object is not healthy. One that is not probed always is.
func check(prober source.Prober, object works.Object) error {
	switch {
	case prober.Type == source.ProbeWork:
		return checkProbes(prober.Probes, object)
	case !works.Probed(prober.Type, object.GroupKind):
		return nil
	case object.GroupKind == works.DaemonSet:
		return checkDaemonSet(object)
	default:
		return checkDeployment(object)
	}
}

func checkProbes(probes []source.Probe, object works.Object) error {
	feedback := slices.DeleteFunc(slices.Clone(object.Feedback), func(value workv1.FeedbackValue) bool {
		return strings.HasPrefix(value.Name, works.RolloutPrefix) // No probe asked for it.
	})
	for _, probe := range probes {
		switch {
		case !manifestconfig.Selects(probe.Objects, object.Identifier):
		case len(feedback) == 0:
			return errNoResult
		case probe.Check != nil:
			if err := probe.Check(object.Identifier, feedback); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkDeployment has to allow for Kubernetes leaving zeroes out of the status.
func checkDeployment(object works.Object) error {
	ready, hasReady := object.Feedback.Integer("ReadyReplicas")
	replicas, hasReplicas := object.Feedback.Integer("Replicas")
	if _, observed := object.Feedback.Integer(works.FeedbackObservedGeneration); observed && !hasReplicas {
		// It has no pod at all: either it was scaled to zero, or none can be created.
		replicas, hasReplicas = object.Feedback.Integer(works.FeedbackDesired)
	}
	switch {
	case object.Idle, ready >= 1, hasReplicas && replicas == 0:
		return nil
	case !hasReady && !hasReplicas:
		return errNoResult
	case !hasReplicas:
		return fmt.Errorf("desiredNumberReplicas is not probed for %s", nameOf(object))
	}
	return notReady(object, replicas, ready)
}

func checkDaemonSet(object works.Object) error {
	ready, hasReady := object.Feedback.Integer("NumberReady")
	desired, hasDesired := object.Feedback.Integer("DesiredNumberScheduled")
	_, hasGeneration := object.Feedback.Integer(works.FeedbackGeneration)
	_, observed := object.Feedback.Integer(works.FeedbackObservedGeneration)
	switch {
	case !hasReady && !hasDesired:
		return errNoResult
	case !hasReady:
		return fmt.Errorf("readyReplica is not probed for %s", nameOf(object))
	case !hasDesired:
		return fmt.Errorf("desiredNumberReplicas is not probed for %s", nameOf(object))
	case ready != desired:
		return notReady(object, desired, ready)
	case desired == 0 && hasGeneration && !observed:
		return errNoResult // A new DaemonSet says 0 of 0 until its controller has seen it.
	}
	return nil
}

func notReady(object works.Object, desired, ready int64) error {
	return fmt.Errorf("desiredNumberReplicas is %d but readyReplica is %d for %s", desired, ready, nameOf(object))
}

func nameOf(object works.Object) string {
	return fmt.Sprintf("%s %s/%s", object.Identifier.Resource, object.Namespace, object.Name)
}

// rolledOut reports whether every pod of a workload is ready and of its latest
// version. If that was so before, only a pod of an old version undoes it: scaling
// and failing are no rollout. Objects of other kinds have nothing to roll out.
func rolledOut(object works.Object, before bool) bool {
	if !works.RollsOut(object.GroupKind) {
		return true
	}
	value := func(name string) int64 {
		number, _ := object.Feedback.Integer(name)
		return number
	}
	generation, desired, updated := value(works.FeedbackGeneration), value(works.FeedbackDesired), value(works.FeedbackUpdated)
	if oldPods := value(works.FeedbackCurrent) > updated; before || oldPods {
		return !oldPods
	}
	return generation > 0 && value(works.FeedbackObservedGeneration) >= generation && updated >= desired && value(works.FeedbackReady) >= desired
}
