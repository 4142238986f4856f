package preview

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/cli/internal/hub"
)

func workOf(t *testing.T, manifest string, strategy workv1.UpdateStrategyType) []*hub.Work {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	work := &hub.Work{ObjectMeta: metav1.ObjectMeta{Namespace: "c", Name: "addon-a-deploy-0", Labels: map[string]string{addonv1alpha1.AddonLabelKey: "a"}}}
	work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: raw}}}
	work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{{
		ResourceIdentifier: workv1.ResourceIdentifier{Group: "apps", Resource: "daemonsets", Name: "*"}, UpdateStrategy: &workv1.UpdateStrategy{Type: strategy},
	}}
	return []*hub.Work{work}
}

func TestWhatRestarts(t *testing.T) {
	const before = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {minReadySeconds: 1,
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: v1, resources: {limits: {cpu: "1"}}}]}}}}`
	for name, c := range map[string]struct {
		edits    []string
		strategy workv1.UpdateStrategyType
		action   Action
		pods     Pods
	}{
		"an image":                  {[]string{"image: v1", "image: v2"}, "", Update, Restart},
		"a pod label":               {[]string{"app: a", "app: a, b: c"}, "", Update, Restart},
		"a field from the future":   {[]string{"image: v1", "image: v1, novel: true"}, "", Update, Restart},
		"outside the pod template":  {[]string{"minReadySeconds: 1", "minReadySeconds: 2"}, "", Update, ""},
		"the same quantity":         {[]string{`cpu: "1"`, "cpu: 1000m"}, "", Update, ""},
		"pods are replaced by hand": {[]string{"image: v1", "image: v2", "minReadySeconds: 1", "updateStrategy: {type: OnDelete}"}, "", Update, ""},
		"never updated":             {[]string{"image: v1", "image: v2"}, workv1.UpdateStrategyTypeCreateOnly, Ignore, ""},
	} {
		changes, err := compare("c", workOf(t, before, c.strategy), workOf(t, strings.NewReplacer(c.edits...).Replace(before), c.strategy))
		if err != nil || len(changes) != 1 || changes[0].Action != c.action || changes[0].Pods != c.pods {
			t.Errorf("%s: got %+v and %v, want %s and %q", name, changes, err, c.action, c.pods)
		}
	}
}

func TestSecretsAreHiddenAndTheirChangesAreNot(t *testing.T) {
	const head = "apiVersion: v1, kind: Secret, metadata: {name: a"
	for name, manifest := range map[string]string{
		"data":             "{" + head + "}, data: {key: VALUE}}",
		"stringData":       "{" + head + "}, stringData: {key: VALUE}}",
		"not a map":        "{" + head + "}, stringData: VALUE}",
		"not a string":     "{" + head + "}, stringData: {key: [VALUE]}}",
		"a copy of itself": "{" + head + ", annotations: {kubectl.kubernetes.io/last-applied-configuration: VALUE}}}",
		"inside a policy":  "{apiVersion: x/v1, kind: Policy, metadata: {name: a}, spec: {objects: [{" + head + "}, data: {key: VALUE}}]}}",
	} {
		version := func(value string) []*hub.Work { return workOf(t, strings.ReplaceAll(manifest, "VALUE", value), "") }
		for _, pair := range [][2][]*hub.Work{{version("hunter1"), version("hunter2")}, {nil, version("hunter2")}, {version("hunter1"), nil}} {
			changes, err := compare("c", pair[0], pair[1])
			if err != nil || len(changes) != 1 || strings.Contains(changes[0].Diff, "hunter") || !strings.Contains(changes[0].Diff, hidden) {
				t.Errorf("%s: got %+v and %v", name, changes, err)
			}
		}
	}
}
