package works_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func TestNoManifestHasAGenerateName(t *testing.T) {
	out := source.Output{Objects: objects(t,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ns, name: one, generateName: one-}}`,
		`{apiVersion: batch/v1, kind: Job, metadata: {namespace: ns, name: two, generateName: two-, labels: {addon.open-cluster-management.io/addon-pre-delete: ""}}}`)}
	b := bundle(t, "", out, works.Options{})
	for _, work := range []*workv1.ManifestWork{b.Plan(nil, false).Writes[0].Work, b.HookWork(works.Managed)} {
		if raw := string(work.Spec.Workload.Manifests[0].Raw); strings.Contains(raw, "generateName") {
			t.Errorf("stock's webhook would refuse %s", raw)
		}
	}
}

func TestARightThatTheKlusterletLacksComesWithItsCure(t *testing.T) {
	for refusal, want := range map[string]bool{
		`widgets.x "one" is forbidden: User "system:serviceaccount:open-cluster-management-agent:klusterlet-work-sa" cannot patch resource "widgets"`: true,
		`widgets.x "one" is forbidden: User "system:serviceaccount:pennant:work-apply" cannot patch resource "widgets"`:                               false,
		`widgets.x "one" is forbidden: exceeded quota: all`:                                                                                           false,
	} {
		out := source.Output{Objects: objects(t, `{apiVersion: x/v1, kind: Widget, metadata: {namespace: ns, name: one}}`)}
		work := bundle(t, "", out, works.Options{}).Plan(nil, false).Writes[0].Work
		work.Status.ResourceStatus.Manifests = []workv1.ManifestCondition{{
			ResourceMeta: workv1.ManifestResourceMeta{Group: "x", Kind: "Widget", Resource: "widgets", Namespace: "ns", Name: "one"},
			Conditions:   []metav1.Condition{{Type: workv1.ManifestApplied, Status: metav1.ConditionFalse, Message: refusal}},
		}}
		if got := summarize(t, work)[0].Problem(); strings.Contains(got, "aggregate-to-work") != want || !strings.Contains(got, refusal) {
			t.Errorf("the problem is %q", got)
		}
	}
}
