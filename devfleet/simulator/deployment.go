package simulator

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	revisionAnnotation = "deployment.kubernetes.io/revision"

	reasonRolledOut = "NewReplicaSetAvailable"
	reasonTimedOut  = "ProgressDeadlineExceeded"
)

func playDeployment(d *appsv1.Deployment, g *group) children {
	replicas := int(*d.Spec.Replicas)
	surge, unavailable := rollingLimits(d)
	if !d.Spec.Paused {
		g.revise(&d.Spec.Template)
	}
	if g.latest() != nil {
		g.settle(replicas, func() bool { return stepDeployment(d, g, surge, unavailable) })
	}

	before, ready := d.Status, g.count(g.ready)
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration:  d.Generation,
		Replicas:            int32(g.count(admitted)),
		UpdatedReplicas:     int32(g.count(admitted, g.updated)),
		ReadyReplicas:       int32(ready),
		AvailableReplicas:   int32(ready),
		UnavailableReplicas: int32(len(g.pods) - ready),
	}
	if d.Spec.Paused && g.latest() != nil && g.latest().hash != hashOf(&d.Spec.Template) {
		d.Status.UpdatedReplicas = 0
	}
	available := condition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	if ready < replicas-unavailable || g.broken && replicas > 0 {
		available = condition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	d.Status.Conditions = []appsv1.DeploymentCondition{available, progress(d, before, g)}
	if message := g.refusal(); message != "" {
		d.Status.Conditions = append(d.Status.Conditions, condition(appsv1.DeploymentReplicaFailure, corev1.ConditionTrue, reasonFailedCreate, message))
	}
	for i := range d.Status.Conditions {
		stamp(&d.Status.Conditions[i], before, g.now)
	}
	if c := d.Status.Conditions[1]; c.Status == corev1.ConditionTrue && c.Reason != reasonRolledOut {
		g.recheck(deadline(d, c))
	}
	if !g.shown {
		return children{}
	}
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, revisionAnnotation, strconv.Itoa(g.latest().number))
	return children{replicaSets: replicaSets(d, g)}
}

// rollingLimits returns how many pods there may be too many, and too few.
func rollingLimits(d *appsv1.Deployment) (surge, unavailable int) {
	rolling, replicas := d.Spec.Strategy.RollingUpdate, int(*d.Spec.Replicas)
	if rolling == nil {
		return 0, 0
	}
	surge, unavailable = scaled(rolling.MaxSurge, replicas, true), scaled(rolling.MaxUnavailable, replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, replicas)
}

func scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp) // The API server has checked it.
	return n
}

func stepDeployment(d *appsv1.Deployment, g *group, surge, unavailable int) bool {
	replicas, updated := int(*d.Spec.Replicas), g.count(g.updated)
	switch {
	case d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && updated < len(g.pods):
		return g.remove(len(g.pods), g.outdated)
	case updated > replicas:
		return g.remove(updated-replicas, g.updated)
	case d.Spec.Paused && updated < len(g.pods):
		return false
	case updated < replicas && len(g.pods) < replicas+surge:
		g.add(generateName(replicaSetName(d, g.latest())), g.latest(), 0)
		return true
	}
	needed := replicas - unavailable
	spare := len(g.pods) - needed - g.count(g.updated, g.unready)
	return spare > 0 && (g.remove(spare, g.outdated, g.unready) || g.remove(g.count(g.ready)-needed, g.outdated))
}

// progress returns the condition Progressing. As on a real cluster, a rollout
// that has once completed stays so, whatever becomes of its pods.
func progress(d *appsv1.Deployment, before appsv1.DeploymentStatus, g *group) appsv1.DeploymentCondition {
	last, now := conditionIn(before, appsv1.DeploymentProgressing), d.Status
	if d.Spec.Paused {
		if last.Reason == reasonTimedOut {
			return last
		}
		return condition(appsv1.DeploymentProgressing, corev1.ConditionUnknown, "DeploymentPaused", "Deployment is paused")
	}
	subject := fmt.Sprintf("ReplicaSet %q", replicaSetName(d, g.latest()))
	same, allUpdated := strings.HasPrefix(last.Message, subject), now.Replicas == now.UpdatedReplicas
	switch {
	case g.broken, allUpdated && now.AvailableReplicas == *d.Spec.Replicas, allUpdated && same && last.Reason == reasonRolledOut:
		return condition(appsv1.DeploymentProgressing, corev1.ConditionTrue, reasonRolledOut, subject+" has successfully progressed.")
	case !same, now.UpdatedReplicas > before.UpdatedReplicas, now.ReadyReplicas > before.ReadyReplicas,
		now.Replicas-now.UpdatedReplicas < before.Replicas-before.UpdatedReplicas:
		moved := condition(appsv1.DeploymentProgressing, corev1.ConditionTrue, "ReplicaSetUpdated", subject+" is progressing.")
		moved.LastUpdateTime = metav1.NewTime(g.now)
		return moved
	case last.Reason != reasonTimedOut && !g.now.Before(deadline(d, last)):
		return condition(appsv1.DeploymentProgressing, corev1.ConditionFalse, reasonTimedOut, subject+" has timed out progressing.")
	}
	return last
}

// deadline adds the second that a stored time may have lost.
func deadline(d *appsv1.Deployment, progressing appsv1.DeploymentCondition) time.Time {
	return progressing.LastUpdateTime.Add(time.Duration(*d.Spec.ProgressDeadlineSeconds)*time.Second + time.Second)
}

func condition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) appsv1.DeploymentCondition {
	return appsv1.DeploymentCondition{Type: kind, Status: status, Reason: reason, Message: message}
}

func conditionIn(status appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	if i := slices.IndexFunc(status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == kind }); i >= 0 {
		return status.Conditions[i]
	}
	return appsv1.DeploymentCondition{}
}

// stamp fills in a condition's times, and keeps those that have no cause to change.
func stamp(c *appsv1.DeploymentCondition, before appsv1.DeploymentStatus, now time.Time) {
	last := conditionIn(before, c.Type)
	if c.LastTransitionTime = last.LastTransitionTime; c.Status != last.Status {
		c.LastTransitionTime = metav1.NewTime(now)
	}
	if c.LastUpdateTime.IsZero() {
		if c.LastUpdateTime = last.LastUpdateTime; c.Reason != last.Reason || c.Message != last.Message {
			c.LastUpdateTime = metav1.NewTime(now)
		}
	}
}

func replicaSetName(d *appsv1.Deployment, r *revision) string { return d.Name + "-" + r.hash }

func replicaSets(d *appsv1.Deployment, g *group) (sets []replicaSet) {
	for _, r := range g.revisions {
		hash := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: r.hash}
		template, selector := r.template.DeepCopy(), d.Spec.Selector.DeepCopy()
		template.Labels, selector.MatchLabels = labels.Merge(template.Labels, hash), labels.Merge(selector.MatchLabels, hash)
		existing, ready := int32(g.count(of(r), admitted)), int32(g.count(of(r), g.ready))
		set := replicaSet{ReplicaSet: &appsv1.ReplicaSet{
			ObjectMeta: g.childMeta(replicaSetName(d, r), template.Labels, controller(d, "apps/v1", "Deployment")),
			Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(g.count(of(r)))), Selector: selector, Template: *template},
			Status:     appsv1.ReplicaSetStatus{Replicas: existing, FullyLabeledReplicas: existing, ReadyReplicas: ready, AvailableReplicas: ready},
		}}
		set.Annotations = map[string]string{revisionAnnotation: strconv.Itoa(r.number)}
		if existing < *set.Spec.Replicas {
			set.Status.Conditions = []appsv1.ReplicaSetCondition{{
				Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: reasonFailedCreate, Message: g.refusal(),
				LastTransitionTime: conditionIn(d.Status, appsv1.DeploymentReplicaFailure).LastTransitionTime.Rfc3339Copy(),
			}}
		}
		for _, p := range g.pods {
			if p.revision == r {
				set.pods = append(set.pods, g.child(p, hash))
			}
		}
		sets = append(sets, set)
	}
	return sets
}
