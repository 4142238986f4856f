package readiness

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// steadyTime is how long a container that was crashing has to run before it is believed.
const steadyTime = 30 * time.Second

// podFaults is in the order in which one fault explains more than the next.
var podFaults = []Reason{
	ReasonPodsRefused, ReasonImagePull, ReasonConfigMissing, ReasonOOMKilled, ReasonCrashing,
	ReasonCannotStart, ReasonUnschedulable, ReasonVolumeFailed, ReasonEvicted,
}

func (r Reason) crash() bool { return r == ReasonCrashing || r == ReasonOOMKilled }

func (r Report) crashing() bool {
	return r.HealthCause.Reason.crash() || r.ProgressCause.Reason.crash()
}

// survey is what the pods of one workload say. It names no pod, since pods come
// and go while their fault stays.
type survey struct {
	// fault keeps a pod from being ready. symptom is all that is known where there is none.
	fault, symptom Cause
	// shaky counts the pods that are ready between two crashes.
	shaky int64
	// starting counts the pods that were added a moment ago, and are not ready yet.
	starting int64
	// progressedAt is when a pod last became ready, within the deadline of its creation.
	progressedAt time.Time
}

// survey looks for a refusal of pods too if some are lacking.
func (j *judgment) survey(lacking bool) survey {
	var s survey
	var youngest time.Time
	for _, p := range j.Evidence.Pods {
		if j.owns(p) {
			j.add(&s, p)
			youngest = latest(youngest, p.CreationTimestamp.Time)
		}
	}
	if failure := j.condition("ReplicaFailure"); failure.Status == metav1.ConditionTrue {
		s.fault = Refusal(failure.Message)
	} else if event := j.latestEvent(j.object.GetUID(), "FailedCreate"); lacking && event != nil && !timeOf(event).Before(youngest) {
		s.fault = Refusal(event.Message)
	}
	if j.Evidence.PodsUnreadable {
		s.symptom = because(ReasonPodsWaiting, "its pods cannot be read, so the cause is not known")
	}
	return s
}

// owns leaves out the pods of another workload whose labels happen to match.
func (j *judgment) owns(p *corev1.Pod) bool {
	switch owner := metav1.GetControllerOfNoCopy(p); {
	case owner == nil:
		return true
	case j.Kind == deployment && owner.Kind == replicaSet.Kind:
		hash, ours := strings.CutPrefix(owner.Name, j.Name+"-")
		return ours && !strings.Contains(hash, "-")
	default:
		return owner.UID == j.object.GetUID()
	}
}

func (j *judgment) add(s *survey, p *corev1.Pod) {
	if p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded {
		return
	}
	fault := j.faultOf(p)
	s.fault = graver(s.fault, fault)
	switch created := p.CreationTimestamp.Time; {
	case isReady(p) && fault.Reason != "":
		s.shaky++
	case isReady(p):
		// The bound keeps a pod that is ready now and then from putting a failure off for ever.
		took := podCondition(p, corev1.PodReady).LastTransitionTime.Sub(created)
		if took < 0 || took > cmp.Or(j.ownDeadline(), DefaultDeadline) {
			took = 0
		}
		s.progressedAt = latest(s.progressedAt, created.Add(took))
	case fault.Reason != "", p.Status.Phase == corev1.PodFailed:
	default:
		if j.Previous.Progress == Arrived && created.After(j.Previous.Since) && !j.past(created.Add(startTime)) {
			s.starting++
		}
		if symptom := symptomOf(p); symptom.Reason != "" && j.past(created.Add(patience)) {
			s.symptom = graver(s.symptom, symptom)
		}
	}
}

// graver picks the same cause in whatever order the pods are listed.
func graver(a, b Cause) Cause {
	if a.Reason == "" || b.Reason != "" && cmp.Or(cmp.Compare(b.Reason.rank(), a.Reason.rank()), cmp.Compare(len(a.Message), len(b.Message)), cmp.Compare(b.Message, a.Message)) < 0 {
		return b
	}
	return a
}

func podCondition(p *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return p.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

func isReady(p *corev1.Pod) bool {
	return podCondition(p, corev1.PodReady).Status == corev1.ConditionTrue
}

func (j *judgment) faultOf(p *corev1.Pod) Cause {
	if p.Status.Phase == corev1.PodFailed && j.Kind != job && j.Kind != pod {
		return Cause{} // It lingers, and has been replaced.
	}
	if p.Status.Reason == "Evicted" {
		return because(ReasonEvicted, "a pod was evicted from its node")
	}
	if c := podCondition(p, corev1.PodScheduled); c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable {
		return unschedulable(c.Message)
	}
	var fault Cause
	creating := p.Status.Phase == corev1.PodPending
	for _, container := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		fault = graver(fault, j.containerFault(p, container))
		creating = creating && container.State.Running == nil && container.State.Terminated == nil
	}
	if fault.Reason == "" && creating {
		return j.setupFault(p)
	}
	return fault
}

func (j *judgment) containerFault(p *corev1.Pod, c corev1.ContainerStatus) Cause {
	last := c.LastTerminationState.Terminated
	switch state := c.State; {
	case state.Terminated != nil:
		// What is meant to keep running has crashed, whatever code it ends with.
		lasting := j.Kind != job && j.Kind != pod && slices.ContainsFunc(p.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name })
		if state.Terminated.ExitCode != 0 || lasting {
			return crash(c.Name, state.Terminated)
		}
	case state.Waiting != nil:
		return waitingFault(c, state.Waiting)
	case state.Running == nil || last == nil:
	case j.Previous.crashing() && !j.past(state.Running.StartedAt.Add(steadyTime)):
		return crash(c.Name, last)
	case !c.Ready && !podCondition(p, corev1.PodReady).LastTransitionTime.After(state.Running.StartedAt.Time):
		return crash(c.Name, last) // It has not been ready since.
	}
	return Cause{}
}

func symptomOf(p *corev1.Pod) Cause {
	if podCondition(p, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated {
		return because(ReasonPodsWaiting, "a pod waits at a scheduling gate")
	}
	for _, c := range p.Status.InitContainerStatuses {
		if c.State.Running != nil && !c.Ready {
			return because(ReasonPodsWaiting, "init container %s has not finished", c.Name)
		}
	}
	for _, c := range p.Status.ContainerStatuses {
		if c.State.Running != nil && !c.Ready {
			return because(ReasonPodsWaiting, "container %s runs, but does not pass its readiness probe", c.Name)
		}
	}
	return Cause{}
}

// TrimPod drops all that a judgment does not read, and with it whatever a
// container wrote as it ended.
func TrimPod(p *corev1.Pod) {
	p.Labels, p.Annotations, p.Finalizers, p.Spec = nil, nil, nil, corev1.PodSpec{}
	p.Status = corev1.PodStatus{
		Phase: p.Status.Phase, Reason: p.Status.Reason, Conditions: p.Status.Conditions,
		InitContainerStatuses: p.Status.InitContainerStatuses, ContainerStatuses: p.Status.ContainerStatuses,
	}
	for _, list := range [][]corev1.ContainerStatus{p.Status.InitContainerStatuses, p.Status.ContainerStatuses} {
		for i, c := range list {
			list[i] = corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: c.Ready, State: c.State, LastTerminationState: c.LastTerminationState}
			for _, ended := range []*corev1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated} {
				if ended != nil {
					ended.Message = ""
				}
			}
		}
	}
}
