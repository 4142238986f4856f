package readiness

import (
	"cmp"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

const (
	// startTime is how long a pod that is added to a sound workload has to become ready.
	startTime = time.Minute
	// retryTime is how long a Deployment's controller may go on showing the failure of the version before.
	retryTime = 10 * time.Second
)

// AwaitsDeletion is the remark on a workload that has arrived as far as it will by itself.
const AwaitsDeletion = "its old pods await deletion, as its update strategy is OnDelete"

// rollout is how the pods of a workload stand, whatever its kind.
type rollout struct {
	desired, current, updated, ready int64
	// available counts the pods that have been ready for minReadySeconds.
	available int64
	// slack is how many pods the update strategy may take down at once.
	slack int64
	// spared is how many pods the strategy leaves at an old version, and remark says why.
	spared int64
	remark string
	// replacing is true while the controller is at work on a new version.
	replacing bool
	// finished is true if the controller remembers that this version was rolled out.
	finished bool
}

func (r rollout) hasOldPods() bool { return r.current-r.updated > r.spared }

func (j *judgment) rollout() rollout {
	count := func(field string) int64 { return j.number(0, "status", field) }
	r := rollout{
		desired: j.number(1, "spec", "replicas"), current: count("replicas"), updated: count("updatedReplicas"),
		ready: count("readyReplicas"), available: count("availableReplicas"),
	}
	switch j.Kind {
	case deployment:
		reason := j.condition("Progressing").Reason
		r.finished = reason == "NewReplicaSetAvailable"
		r.replacing = r.hasOldPods() || !r.finished && reason != "" && reason != "DeploymentPaused" && reason != "DeploymentResumed"
		if r.slack = r.desired; j.text("spec", "strategy", "type") != "Recreate" {
			r.slack = j.maxUnavailable("strategy", "25%", r.desired)
		}
	case daemonSet:
		r = rollout{
			desired: count("desiredNumberScheduled"), current: count("currentNumberScheduled"), updated: count("updatedNumberScheduled"),
			ready: count("numberReady"), available: count("numberAvailable"),
		}
		j.applyUpdateStrategy(&r)
		r.replacing = r.hasOldPods()
	case statefulSet:
		j.applyUpdateStrategy(&r)
		// A pod that is being deleted is not counted as updated, so the revisions have to differ too.
		from, to := j.text("status", "currentRevision"), j.text("status", "updateRevision")
		r.replacing = r.hasOldPods() && (from != to || to == "") || from != to && r.spared == 0
	default:
		r.updated = r.current
	}
	if j.number(0, "spec", "minReadySeconds") == 0 {
		r.available = r.ready
	}
	return r
}

func (j *judgment) applyUpdateStrategy(r *rollout) {
	r.slack = j.maxUnavailable("updateStrategy", "1", r.desired)
	if j.text("spec", "updateStrategy", "type") == "OnDelete" {
		r.spared, r.remark = math.MaxInt64, AwaitsDeletion
	} else if r.spared = j.number(0, "spec", "updateStrategy", "rollingUpdate", "partition"); r.spared > 0 {
		r.remark = "its partition keeps some pods at the old version"
	}
}

// maxUnavailable is at least 1, since a strategy that only surges still meets pods that are starting.
func (j *judgment) maxUnavailable(strategy, fallback string, desired int64) int64 {
	limit := intstr.Parse(fallback)
	switch value, _, _ := unstructured.NestedFieldNoCopy(j.Object, "spec", strategy, "rollingUpdate", "maxUnavailable"); value := value.(type) {
	case int64:
		return max(value, 1)
	case string:
		limit = intstr.Parse(value)
	}
	pods, _ := intstr.GetScaledValueFromIntOrPercent(&limit, int(desired), true)
	return max(int64(pods), 1)
}

// workload counts pods itself. kstatus calls a StatefulSet with OnDelete current
// when none of its pods runs, and cannot tell "partly" from "not at all".
func (j *judgment) workload() Report {
	r, observed := j.rollout(), j.number(0, "status", "observedGeneration")
	pods := j.survey(r.current < r.desired)
	r.ready = max(r.ready-pods.shaky, 0)

	// At first sight, only the controller can tell that this version once ran.
	ranBefore := j.Previous == Report{} && r.finished && observed >= j.generation && (r.ready > 0 || !j.Edited)

	var report Report
	switch {
	case observed == 0 && r.ready == 0 && r.current == 0 && (r.desired > 0 || j.Kind == daemonSet):
		if pods.fault.Reason != "" {
			return j.notReady(Unavailable, r.shortfall(pods))
		}
		return j.notReady(Unknown, noStatus)
	case observed >= j.generation && !r.hasOldPods() && min(r.ready, r.available) >= r.desired:
		report = j.arrived(Serving, Cause{})
	case !r.replacing && (j.hadArrived() || ranBefore):
		report = j.afterArrival(r, pods)
	default:
		return j.beforeArrival(r, pods, observed >= j.generation)
	}
	if r.updated < r.current && r.remark != "" {
		report.ProgressCause.Message = r.remark
	}
	return report
}

func (r rollout) shortfall(pods survey) Cause {
	cause := because(ReasonPodsNotReady, "it has %d of %d pods ready", r.ready, r.desired)
	return cause.ExplainedBy(cmp.Or(pods.fault, pods.symptom))
}

// afterArrival judges a version that once ran in full. Pods that are only just
// being added, by an autoscaler or on a new node, do not degrade it.
func (j *judgment) afterArrival(r rollout, pods survey) Report {
	sound := j.Previous.Health == Serving && pods.fault.Reason == ""
	// A pod that an autoscaler has added may have to wait for a node to be added too.
	awaitsNode := j.Previous.Health == Serving && pods.fault.Reason == ReasonUnschedulable
	scaled := j.Previous.Generation != j.generation
	switch {
	case r.ready >= r.desired:
		return j.arrived(Serving, Cause{})
	case r.ready == 0:
		return j.arrived(Unavailable, r.shortfall(pods))
	case (sound || awaitsNode) && (scaled || j.Previous.HealthCause.Reason == ReasonScaling):
		report := j.arrived(Serving, Cause{Reason: ReasonScaling})
		if scaled && j.Previous.HealthCause.Reason != ReasonScaling {
			report.Since = j.Now.Truncate(time.Second)
		}
		if !j.past(latest(report.Since, pods.progressedAt).Add(startTime)) {
			return report
		}
	case sound && r.ready+pods.starting >= r.desired:
		return j.arrived(Serving, Cause{})
	}
	return j.arrived(Degraded, r.shortfall(pods))
}

func (j *judgment) beforeArrival(r rollout, pods survey, observed bool) Report {
	stillSince := latest(j.since(false), pods.progressedAt)
	// No count is in this message, so that a sound rollout does not rewrite it at each step.
	progress, cause := UnderWay, because(ReasonRollingOut, "not every pod is ready and up to date")
	switch {
	case j.flag("spec", "paused") && (r.hasOldPods() || r.updated < r.desired):
		cause = because(ReasonRolloutPaused, "its rollout is paused")
	case j.missedDeadline(r, stillSince, observed):
		progress, cause = Failed, overdue(cmp.Or(pods.fault, pods.symptom, cause))
	default:
		cause = cause.ExplainedBy(pods.fault)
	}

	health := Serving
	switch {
	case r.ready >= r.desired:
	case r.ready == 0:
		health = Unavailable
	case progress == Failed, j.Previous.Health == Degraded:
		health = Degraded
	case r.ready < r.desired-r.slack && (pods.fault.Reason != "" || j.past(stillSince.Add(patience))):
		health = Degraded
	}
	if health == Serving {
		return j.pending(health, Cause{}, progress, cause)
	}
	return j.pending(health, r.shortfall(pods), progress, cause)
}

// missedDeadline takes a Deployment's word while its controller keeps the time.
// Nobody keeps it for other kinds, or for a Deployment that is only scaled.
func (j *judgment) missedDeadline(r rollout, stillSince time.Time, observed bool) bool {
	if own := j.ownDeadline(); own > 0 {
		return j.past(stillSince.Add(own))
	}
	progressing := j.condition("Progressing")
	if j.Kind != deployment || !observed || r.finished || progressing.Type == "" {
		seconds := j.number(int64(DefaultDeadline/time.Second), "spec", "progressDeadlineSeconds")
		return seconds != math.MaxInt32 && j.past(stillSince.Add(time.Duration(seconds)*time.Second))
	}
	if j.computed().Status != kstatus.FailedStatus {
		return false
	}
	said, err := time.Parse(time.RFC3339, progressing.LastUpdateTime)
	known := j.Previous == Report{} || j.Previous.Progress == Failed && j.sameVersion()
	return known || err != nil || said.After(j.since(false)) || j.past(j.since(false).Add(retryTime))
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
