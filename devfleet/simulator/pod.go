package simulator

import (
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// retryPeriod is how often the pretended kubelet tries a failing container again.
const retryPeriod = time.Second

// playPod plays a Pod that no workload made. One that always restarts keeps
// running, and any other finishes.
func playPod(bare *corev1.Pod, g *group) children {
	if len(g.pods) == 0 {
		g.add(bare.Name, nil, 0)
	}
	p := g.pods[0]
	p.fault = g.fault
	switch status := &bare.Status; {
	case status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed:
	case bare.Spec.RestartPolicy == corev1.RestartPolicyAlways || !g.broken && !g.ready(p):
		class := status.QOSClass
		*status = g.podStatus(p, &bare.Spec)
		status.QOSClass = class
		g.recheck(g.nextChange(p))
	case g.broken:
		*status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: brokenReason, Message: brokenMessage, QOSClass: status.QOSClass}
	default:
		*status = corev1.PodStatus{Phase: corev1.PodSucceeded, QOSClass: status.QOSClass}
	}
	return children{}
}

func (g *group) attempts(p *pod) int { return int(g.now.Sub(p.born) / retryPeriod) }

// nextChange returns when a pod's status changes by itself. That may be in the past.
func (g *group) nextChange(p *pod) time.Time {
	if p.fault.crashes() || p.fault.kind == ImagePull {
		return p.born.Add(time.Duration(g.attempts(p)+1) * retryPeriod)
	}
	return p.readyAt
}

// podStatus is what a scheduler and a kubelet would report. A fault strikes the
// first container.
func (g *group) podStatus(p *pod, spec *corev1.PodSpec) corev1.PodStatus {
	born := metav1.NewTime(p.born).Rfc3339Copy()
	if p.fault.kind == Unschedulable {
		return corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: p.fault.detail, LastTransitionTime: born,
		}}}
	}
	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &born}
	for _, container := range spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: born}},
		})
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: born}
	if !g.ready(p) {
		first := &status.ContainerStatuses[0]
		status.Phase = g.ail(first, p, spec.RestartPolicy)
		ready.Status, ready.Reason = corev1.ConditionFalse, "ContainersNotReady"
		ready.Message = fmt.Sprintf("containers with unready status: [%s]", first.Name)
	}
	containersReady := ready
	containersReady.Type = corev1.ContainersReady
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: born},
		ready, containersReady,
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: born},
	}
	return status
}

// ail puts a container into the state of its pod's fault, and returns the pod's phase.
func (g *group) ail(c *corev1.ContainerStatus, p *pod, policy corev1.RestartPolicy) corev1.PodPhase {
	c.Ready = false
	wait := func(reason, message string) {
		c.Started, c.State = new(false), corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
	// A kubelet shows each failure for a moment, and the back-off for longer.
	attempts := g.attempts(p)
	justFailed := attempts%3 == 2
	switch {
	case g.broken, p.fault.kind == NotReady:
		return corev1.PodRunning
	case p.fault.crashes():
		ended := corev1.ContainerState{Terminated: termination(p.fault)}
		if c.Started, c.State = new(false), ended; policy == corev1.RestartPolicyNever {
			return corev1.PodFailed
		}
		c.RestartCount, c.LastTerminationState = int32(attempts+1), ended
		if !justFailed {
			wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s",
				min(10*time.Second<<min(attempts, 5), 5*time.Minute), c.Name, p.name, g.namespace))
		}
		return corev1.PodRunning
	case p.fault.kind == ImagePull:
		cause := fmt.Sprintf("failed to pull and unpack image %q: not found", c.Image)
		if wait("ErrImagePull", cause); !justFailed {
			wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", c.Image, cause))
		}
	case p.fault.kind == MissingSecret:
		wait("CreateContainerConfigError", fmt.Sprintf("secret %q not found", p.fault.detail))
	default:
		wait("ContainerCreating", "")
	}
	return corev1.PodPending
}

func termination(f fault) *corev1.ContainerStateTerminated {
	if f.kind == OOMKilled {
		return &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, Message: TerminationMessage}
	}
	code, _ := strconv.ParseUint(f.detail, 10, 8) // parseFault has checked it.
	return &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: int32(code), Message: TerminationMessage}
}
