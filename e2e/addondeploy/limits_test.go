package addondeploy_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestATemplatePastALimitIsRefusedAndOthersCarryOn(t *testing.T) {
	f := newFixture(t)
	neighbour := &fixture{Cluster: f.Hub.Join(t, nil), t: t, deployer: f.deployer}
	neighbour.deploy(neighbour.configMap("a", "first"))
	f.setConfig("fleet", fmt.Sprintf(`customizedVariables: [{name: KB, value: %s}]`, kilobytes(1)))
	f.deploy(f.configMap("a", "good"))
	f.useFleetConfig()
	f.waitValue("good")

	configMaps := func(n, kilobytes int) (all []string) {
		for i := range n {
			all = append(all, f.configMap(fmt.Sprint("c", i), strings.Repeat("{{KB}}", kilobytes)))
		}
		return all
	}
	nested := `{apiVersion: example.com/v1, kind: Deep, metadata: {name: a}, spec: ` + strings.Repeat("{a: ", 101) + "x" + strings.Repeat("}", 102)
	for cause, manifests := range map[string][]string{
		"a work holds at most 512000":         configMaps(1, 513),
		"2001 objects, and the limit is 2000": configMaps(2001, 0),
		"expand to more than 16777216 bytes":  configMaps(34, 500),
		"nested more than 100 levels":         {nested},
	} {
		f.setTemplate(manifests...)
		f.wait("Progressing", "False", "Failed", cause)
		neighbour.setTemplate(neighbour.configMap("a", cause))
		neighbour.waitValue(cause)
		f.waitValue("good")
	}

	f.annotate(f.definition(), "pennant.dev/cluster-selector", strings.Repeat("a,", 2048)+"a")
	harness.WaitFor(t, f.Hub, f.definition(), func(cma *addonv1alpha1.ClusterManagementAddOn) error {
		return harness.Contains(fmt.Sprint(cma.Status.InstallProgressions), "longer than 4096 bytes")
	})
}

func TestAWorkPastALimitIsRefusedAndOthersCarryOn(t *testing.T) {
	f := newLiveFixture(t)
	path := func(path string) string {
		return fmt.Sprintf(`feedbackRules: [{type: JSONPaths, jsonPaths: [{name: a, path: %q}]}]`, path)
	}
	jq := func(expression string) string {
		return fmt.Sprintf(`updateStrategy: {type: ServerSideApply, serverSideApply: {ignoreFields: [{condition: OnSpokePresent, jqPathExpressions: [%q]}]}}`, expression)
	}
	costly := strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(x, ", 7) + "x >= 0" + strings.Repeat(")", 7)
	limits := []struct{ config, condition, cause string }{
		{path("." + strings.Repeat("a", 1024)), "StatusFeedbackSynced", "longer than 1024 bytes"},
		{path("..a..b..c"), "StatusFeedbackSynced", "more than 2 recursive descents"},
		{path(".a" + strings.Repeat("[0,1,2]", 4)), "StatusFeedbackSynced", "more than 64 combinations"},
		{fmt.Sprintf(`conditionRules: [{type: CEL, condition: Ready, celExpressions: [%q]}]`, costly), "Ready", "cost limit"},
		{jq("until(false; .)"), "Applied", "ran for more than 1s"},
		{jq(".data[range(1001) | tostring]"), "Applied", "more than 1000 values"},
	}
	for i, limit := range limits {
		name := fmt.Sprint(f.Name, "-", i)
		f.Hub.Put(t, fixtures.MakeWork(f.Name, name, fixtures.FromYAML(f.configMap(name, "a"))).
			Merge("spec: {manifestConfigs: [{resourceIdentifier: {resource: configmaps, namespace: %s, name: %s}, %s}]}", f.Name, name, limit.config))
	}
	f.deploy(f.deployment("agent:1", ""))
	f.wait("Available", "True", "")

	for i, limit := range limits {
		harness.WaitFor(t, f.Hub, ref.Work(f.Name, fmt.Sprint(f.Name, "-", i)), func(work *workv1.ManifestWork) error {
			for _, manifest := range work.Status.ResourceStatus.Manifests {
				if condition := meta.FindStatusCondition(manifest.Conditions, limit.condition); condition != nil && condition.Status != "True" {
					return harness.Contains(condition.Message, limit.cause)
				}
			}
			return fmt.Errorf("%s reports no refusal", limit.condition)
		})
	}
}
