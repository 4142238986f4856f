package simulator

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// nodes is the size of the pretended cluster.
const nodes = 1

const (
	brokenReason  = "Simulated"
	brokenMessage = "The simulator was told to break this."
)

// ready returns how many of a workload's pods are ready.
func ready(object metav1.Object, pods int32) int32 {
	if broken(object) {
		return 0
	}
	return pods
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func playDeployment(d *appsv1.Deployment, now metav1.Time) {
	pods := ptr.Deref(d.Spec.Replicas, 1)
	up := ready(d, pods)
	available := appsv1.DeploymentCondition{Type: appsv1.DeploymentAvailable, Status: conditionStatus(up == pods), Reason: "MinimumReplicasAvailable"}
	if up < pods {
		available.Reason, available.Message = "MinimumReplicasUnavailable", brokenMessage
	}
	conditions := []appsv1.DeploymentCondition{
		available,
		{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
	}
	for i := range conditions {
		c := &conditions[i]
		c.LastTransitionTime, c.LastUpdateTime = now, now
		for _, old := range d.Status.Conditions {
			if old.Type == c.Type && old.Status == c.Status {
				c.LastTransitionTime, c.LastUpdateTime = old.LastTransitionTime, old.LastUpdateTime
			}
		}
	}
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration:  d.Generation,
		Replicas:            pods,
		UpdatedReplicas:     pods,
		ReadyReplicas:       up,
		AvailableReplicas:   up,
		UnavailableReplicas: pods - up,
		Conditions:          conditions,
	}
}

func playDaemonSet(d *appsv1.DaemonSet, _ metav1.Time) {
	up := ready(d, nodes)
	d.Status = appsv1.DaemonSetStatus{
		ObservedGeneration:     d.Generation,
		DesiredNumberScheduled: nodes,
		CurrentNumberScheduled: nodes,
		UpdatedNumberScheduled: nodes,
		NumberReady:            up,
		NumberAvailable:        up,
		NumberUnavailable:      nodes - up,
	}
}

// playJob finishes a Job for good: the API server lets none run again.
func playJob(job *batchv1.Job, now metav1.Time) {
	if ptr.Deref(job.Spec.Suspend, false) || len(job.Status.Conditions) > 0 {
		return
	}
	job.Status = batchv1.JobStatus{StartTime: &now}
	conditions := []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
	reason, message := batchv1.JobReasonCompletionsReached, ""
	if broken(job) {
		job.Status.Failed = 1
		conditions = []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
		reason, message = batchv1.JobReasonBackoffLimitExceeded, brokenMessage
	} else {
		job.Status.Succeeded, job.Status.CompletionTime = ptr.Deref(job.Spec.Completions, 1), &now
	}
	for _, condition := range conditions {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{
			Type: condition, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastProbeTime: now, LastTransitionTime: now,
		})
	}
}

// playPod keeps a Pod that always restarts running, and finishes any other.
func playPod(pod *corev1.Pod, _ metav1.Time) {
	switch status := &pod.Status; {
	case status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed:
	case pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		status.Phase = corev1.PodRunning
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: conditionStatus(!broken(pod))}}
	case broken(pod):
		status.Phase, status.Reason, status.Message = corev1.PodFailed, brokenReason, brokenMessage
	default:
		status.Phase = corev1.PodSucceeded
	}
}
