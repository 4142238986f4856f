package simulator

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	brokenReason  = "Simulated"
	brokenMessage = "The simulator was told to break this."
)

// playJob runs a Job with one pod, and finishes it for good: the API server lets
// none run again.
func playJob(job *batchv1.Job, g *group) children {
	if !ptr.Deref(job.Spec.Suspend, false) && len(job.Status.Conditions) == 0 {
		g.revise(&job.Spec.Template)
		g.settle(1, func() bool {
			if len(g.pods) > 0 {
				return false
			}
			g.add(generateName(job.Name), g.latest(), 0)
			return true
		})
		advanceJob(job, g)
	}
	return g.children(controller(job, "batch/v1", "Job"), func(p *pod) child {
		c := g.child(p, nil)
		if g.ready(p) {
			c.Status = corev1.PodStatus{Phase: corev1.PodSucceeded}
		}
		return c
	})
}

func advanceJob(job *batchv1.Job, g *group) {
	now, p := metav1.NewTime(g.now), g.pods[0]
	job.Status = batchv1.JobStatus{StartTime: job.Status.StartTime}
	if job.Status.StartTime == nil {
		job.Status.StartTime = &now
	}
	finish := func(reason, message string, conditions ...batchv1.JobConditionType) {
		for _, condition := range conditions {
			job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{
				Type: condition, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastProbeTime: now, LastTransitionTime: now,
			})
		}
	}
	switch {
	case g.broken:
		job.Status.Failed = 1
		finish(batchv1.JobReasonBackoffLimitExceeded, brokenMessage, batchv1.JobFailureTarget, batchv1.JobFailed)
	case p.fault.crashes() && job.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyNever:
		job.Status.Failed = 1
		finish(batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit", batchv1.JobFailureTarget, batchv1.JobFailed)
	case g.ready(p):
		job.Status.Succeeded, job.Status.CompletionTime = ptr.Deref(job.Spec.Completions, 1), &now
		finish(batchv1.JobReasonCompletionsReached, "", batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
	case admitted(p):
		job.Status.Active = 1
	}
}
