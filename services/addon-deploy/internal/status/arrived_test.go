package status_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func TestWhatTheClusterSaysReachesTheAddOn(t *testing.T) {
	type list = []metav1.Condition
	var (
		there, gone = conditions.True("Available", "R", ""), conditions.False("Available", "ResourceNotAvailable", "Resource is not available")
		judged      = conditions.True(readiness.JudgedCondition, readiness.JudgedReason, "")
		inPart      = conditions.True(readiness.JudgedCondition, readiness.JudgedInPartReason, "")
		unread      = conditions.Unknown("Available", "FetchingResourceFailed", "")
		conflict    = conditions.False("Applied", api.ReasonOwnershipConflict, "Helm release other has it")
		awaiting    = conditions.False("Applied", api.ReasonAwaitingJob, "it still runs")
		crashing    = list{
			there, conditions.False("pennant.dev/Available", "OOMKilled", "no memory"), conditions.False("pennant.dev/Progressing", "OOMKilled", "too late"),
		}
	)
	for name, test := range map[string]struct {
		work, manifest list
		want           map[string]string
	}{
		"a report": {list{judged}, crashing, map[string]string{
			"Available":           "False ProbeUnavailable: Probe addon unavailable with err Deployment ns/w0: no memory",
			"Progressing":         "False Failed: Deployment ns/w0: too late",
			"pennant.dev/Arrived": "False OOMKilled",
		}},
		"a report that an older agent left": {nil, crashing, map[string]string{"Available": "True", "Progressing": "False Completed"}},
		"a failure of the generation before": {list{judged, conditions.For(-1, there)}, crashing, map[string]string{
			"Progressing": "True Progressing", "pennant.dev/Arrived": "Unknown AwaitingCluster",
		}},
		"a success from before it was applied": {list{inPart}, list{there}, map[string]string{"pennant.dev/Arrived": "Unknown AwaitingCluster"}},
		"a failure from before it was applied": {list{inPart}, crashing, map[string]string{"pennant.dev/Arrived": "Unknown AwaitingCluster"}},
		"an object that cannot be read": {list{inPart, unread}, append(list{unread}, crashing[1:]...), map[string]string{
			"pennant.dev/Arrived": "Unknown NoStatus: work is not ready: Deployment ns/w0: it cannot be read",
		}},
		"an object of somebody else's": {list{judged, conflict}, list{there, conflict}, map[string]string{
			"ManifestApplied": "False OwnershipConflict: failed to apply the manifests of addon: Deployment ns/w0: Helm release other has it",
			"Available":       "False", "Progressing": "False Failed",
		}},
		"a Job that waits for its earlier run": {list{awaiting}, list{there, awaiting}, map[string]string{"pennant.dev/Arrived": "Unknown AwaitingJob", "ManifestApplied": " : "}},
		"a Job that was cleaned up": {list{gone}, list{gone, conditions.True("Applied", api.ReasonJobRan, "")}, map[string]string{
			"Available": "True", "Progressing": "False Completed",
		}},
		"a Job that failed, and was cleaned up": {list{gone}, list{gone, conditions.True("Applied", api.ReasonJobFailed, "")}, map[string]string{
			"Degraded": "True PartlyAvailable", "Progressing": "False Failed",
		}},
		"a truce": {list{conditions.True(api.TruceCondition, api.ReasonFieldsYielded, "aks has the selector")}, list{there}, map[string]string{
			api.WarningCondition: "True FieldsYielded: aks has the selector", "Progressing": "False Completed",
		}},
	} {
		facts, work := deployed(t, workloads, "Deployment R.Generation=1 R.ObservedGeneration=1 R.Desired=1 R.Updated=1 R.Ready=1 R.Current=1")
		for _, c := range test.work {
			conditions.Set(&work.Status.Conditions, c)
		}
		work.Status.ResourceStatus.Manifests[0].Conditions = test.manifest
		for kind, want := range test.want {
			if got := judge(facts, work, kind); !strings.HasPrefix(got, want) {
				t.Errorf("%s: %s is %q, want %q", name, kind, got, want)
			}
		}
	}
}

func TestDegradedIsLeftToAnAddOnThatWritesIt(t *testing.T) {
	facts, work := deployed(t, workloads, "Deployment Replicas=1 ReadyReplicas=1")
	conditions.Set(&facts.AddOn.Status.Conditions, conditions.True("Degraded", "Theirs", "slow"))
	if got := judge(facts, work, "Degraded"); got != "True Theirs: slow" {
		t.Errorf("got %s", got)
	}
}

func TestAnUpgradeStartsAfreshThoughNoStatusToldOfIt(t *testing.T) {
	facts, work := deployed(t, workloads, "Deployment R.Generation=1 R.ObservedGeneration=1 R.Desired=1 R.Updated=1 R.Ready=1 R.Current=1")
	facts.FeedbackLag, facts.Now = 5*time.Second, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for i, step := range []struct {
		generation int64
		want       string
	}{{1, "True"}, {2, "Unknown RollingOut"}, {2, "True"}, {2, "True"}} {
		work.Generation, facts.Now = step.generation, facts.Now.Add(time.Minute)
		for i := range work.Status.Conditions {
			work.Status.Conditions[i].ObservedGeneration = step.generation
		}
		if got := judge(facts, work, api.ArrivedCondition); !strings.HasPrefix(got, step.want) {
			t.Errorf("at step %d it is %q, want %q", i, got, step.want)
		}
	}
}

func TestStocksFirstFeedbackOnAnUpgradeIsNotBelieved(t *testing.T) {
	const (
		lag            = 5 * time.Second
		ready, overdue = "R.Ready=1", "R.Ready=0"
	)
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	// A step gives the generation that the cluster has answered, and whether it applied that.
	type step struct {
		at       time.Duration
		answered int64
		applied  metav1.ConditionStatus
		want     string
		due      time.Duration
	}
	asked := step{0, 1, "True", "Unknown AwaitingCluster", 0}
	for name, test := range map[string]struct {
		pods  string
		steps []step
	}{
		"ready pods": {ready, []step{
			asked, {time.Second, 2, "True", "Unknown RollingOut", time.Second + lag}, {lag, 2, "True", "Unknown RollingOut", time.Second + lag},
			{time.Second + lag, 2, "True", "True", 0}, {2*time.Second + lag, 2, "True", "True", 0},
		}},
		"a late answer": {ready, []step{
			asked, {time.Hour, 2, "True", "Unknown RollingOut", time.Hour + lag}, {time.Hour + time.Second, 2, "True", "Unknown RollingOut", time.Hour + lag},
			{time.Hour + lag, 2, "True", "True", 0},
		}},
		"a refusal that passes": {ready, []step{
			asked, {time.Second, 2, "False", "False NotApplied", 0}, {time.Hour, 2, "True", "Unknown RollingOut", time.Hour + lag}, {time.Hour + lag, 2, "True", "True", 0},
		}},
		"failed pods": {overdue, []step{
			asked, {time.Second, 2, "True", "Unknown RollingOut", time.Second + lag},
			{time.Second + lag, 2, "True", "False ProgressDeadlineExceeded", 0}, {2*time.Second + lag, 2, "True", "False ProgressDeadlineExceeded", 0},
		}},
	} {
		for _, skew := range []time.Duration{-time.Hour, 0, time.Hour} {
			facts, work := deployed(t, workloads, "Deployment R.Generation=1 R.ObservedGeneration=1 R.Desired=1 R.Updated=1 R.Current=1 "+test.pods)
			facts.FeedbackLag, work.Generation = lag, 2
			report := &work.Status.ResourceStatus.Manifests[0]
			if test.pods == overdue {
				report.StatusFeedbacks.Values = append(report.StatusFeedbacks.Values,
					workv1.FeedbackValue{Name: works.RolloutPrefix + "Overdue", Value: workv1.FieldValue{String: new("False")}})
			}
			for _, step := range test.steps {
				facts.Now = start.Add(step.at)
				applied := metav1.Condition{Type: "Applied", Status: step.applied, LastTransitionTime: metav1.NewTime(facts.Now.Add(skew))}
				work.Status.Conditions = []metav1.Condition{conditions.For(step.answered, applied), conditions.For(step.answered, conditions.True("Available", "R", ""))}
				report.Conditions = work.Status.Conditions
				got := judge(facts, work, api.ArrivedCondition)
				var due time.Duration
				if at := facts.FeedbackDue(); !at.IsZero() {
					due = at.Sub(start)
				}
				if !strings.HasPrefix(got, step.want) || due != step.due {
					t.Errorf("%s, with a skew of %s, at %s: it is %q until %s, want %q until %s", name, skew, step.at, got, due, step.want, step.due)
				}
			}
		}
	}
}
