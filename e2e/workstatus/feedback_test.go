package workstatus

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

var wellKnownStatefulSets = configs("apps", "statefulsets", `feedbackRules: [{type: WellKnownStatus}]`)

func (c cluster) statefulSet(name string) object {
	c.t.Helper()
	c.Managed.Apply(c.t, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: %s, name: %s}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db}, {name: backup, image: backup}]}`, c.Name, name)
	return c.object("apps", "StatefulSet", name)
}

func TestWellKnownStatusIsWatchedThoughTheWorkSaysPoll(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.deliver("w", wellKnownStatefulSets, c.statefulSet("db"))
	w.wait(facts{"db.Replicas": "0", "db.ReadyReplicas": "", "db/StatusFeedbackSynced": "True StatusFeedbackSynced@0: "})

	c.Managed.PatchStatus(t, ref.To("apps/v1", "StatefulSet", c.Name, "db"), `status: {replicas: 3, readyReplicas: 2, availableReplicas: 1}`)
	w.wait(facts{"db.Replicas": "3", "db.ReadyReplicas": "2", "db.AvailableReplicas": "1"})

	w.setSpec("")
	w.applied(c.object("apps", "StatefulSet", "db"))
	w.wait(facts{"db.Replicas": "", "db/StatusFeedbackSynced": "True NoStatusFeedbackSynced@0: "})
}

var containerNames = configs("apps", "statefulsets",
	`feedbackRules: [{type: JSONPaths, jsonPaths: [{name: names, path: ".spec.template.spec.containers[*].name"}]}]`)

func TestSeveralMatchesGiveOneArrayWhenRawFeedbackIsOn(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		args []string
		want string
	}{
		"standalone":     {nil, `json ["db","backup"]`},
		"standalone off": {[]string{"--raw-feedback=false"}, "db"},
		"beside":         {[]string{"--mode=beside-ocm"}, "db"},
		"beside on":      {[]string{"--mode=beside-ocm", "--raw-feedback"}, `json ["db","backup"]`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t, harness.Args(tc.args...))
			c.deliver("w", containerNames, c.statefulSet("db")).wait(facts{"db.names": tc.want})
		})
	}
}

func TestBadValuesAreNamedAndTheOthersArrive(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.deliver("w", configs("", "configmaps", `feedbackRules: [
    {type: JSONPaths, jsonPaths: [{name: all, path: .data}, {name: state, path: .data.state}, {name: big, path: .data.big}]},
    {type: JSONPaths, jsonPaths: [{name: state, path: .metadata.name}]}]`),
		c.configMap("a", "{state: up, big: "+strings.Repeat("x", 2000)+"}"),
		c.configMap("b", "{big: "+strings.Repeat("x", 600_000)+"}"))

	const failed = "False StatusFeedbackSyncFailed@0: Sync status feedback failed with error " +
		"[the length of returned json raw string for name all is larger than the maximum length 1024, "
	w.wait(facts{
		"a.all":                  "",
		"a.state":                "up",
		"a.big":                  strings.Repeat("x", 2000),
		"a/StatusFeedbackSynced": failed + "more than one value is named state; only the first is reported]",
		"b.state":                "b",
		"b/StatusFeedbackSynced": failed + "the value for big would take the work's feedback past 524288 bytes]",
	})
}

func TestNothingIsRevealedPastADeniedExecutor(t *testing.T) {
	t.Parallel()
	c := start(t)
	spec := configs("", "configmaps", stateFeedback+", "+conditionRule("Ready", "secret")) +
		`, executor: {subject: {type: ServiceAccount, serviceAccount: {namespace: default, name: limited}}}`
	w := c.deliver("w", spec, c.configMap("a", "{state: secret}"))
	w.wait(facts{"a.state": "secret", "a/Ready": "True*"})

	w.editStatus(func(mw *workv1.ManifestWork) {
		meta.SetStatusCondition(&mw.Status.ResourceStatus.Manifests[0].Conditions, metav1.Condition{
			Type: "Applied", Status: "False", Reason: workv1.AppliedManifestFailed, Message: "not allowed to apply the resource",
		})
	})
	w.wait(facts{"a.state": "", "a/StatusFeedbackSynced": "False StatusFeedbackWithheld*", "a/Ready": "Unknown ConditionRuleNotEvaluated*"})
}
