package addonchart_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

var tailoredChart = files{"templates/web.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {zone: {{ toJson .Values.zone }}}}
    spec: {containers: [{name: web, image: "origin.example/web:1"}]}
`}

// waitWeb waits for the replicas, zone, priority class, image and node selector of a tailoredChart.
func (f *fixture) waitWeb(want string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Managed, f.web(), func(web *appsv1.Deployment) error {
		pod := web.Spec.Template
		return equal(want, fmt.Sprintf("%d %s %q %s %v",
			*web.Spec.Replicas, pod.Annotations["zone"], pod.Spec.PriorityClassName, pod.Spec.Containers[0].Image, pod.Spec.NodeSelector))
	})
}

func TestLabelsPatchesAndPodSettingsTailorAChartRenderedEitherWay(t *testing.T) {
	t.Parallel()
	for _, side := range []string{"Hub", "Cluster"} {
		t.Run(side, func(t *testing.T) {
			f, _ := newClusterFixture(t)
			label := func(labels string) { f.Hub.Patch(t, ref.Cluster(f.Name), "metadata: {labels: {%s}}", labels) }
			patch := func(name string) string {
				return fmt.Sprintf(`overrides: [{clusterSelector: env=prod, values: {replicas: 3},
  patches: [{target: {kind: Deployment, name: %s}, patch: 'spec: {template: {spec: {priorityClassName: high}}}'}]}]`, name)
			}

			label(`zone: "007"`)
			f.deploy(tailoredChart, "renderOn: "+side+`, values: {replicas: 1}, computedValues: [{path: zone, expression: 'cluster.labels["zone"]'}], `+patch("web"))
			f.waitWeb(`1 007 "" origin.example/web:1 map[]`)
			label("env: prod")
			const inProd = `3 007 "high" origin.example/web:1 map[]`
			f.waitWeb(inProd)

			// Each mistake is an error for the cluster, which keeps what it has.
			label("zone: null")
			f.waitRefused("no such key: zone")
			f.waitWeb(inProd)
			label(`zone: "007"`)
			f.waitCompleted()
			f.set("%s", patch("renamed"))
			f.waitRefused("matches no object")
			f.waitWeb(inProd)
			f.set("%s", patch("web"))
			f.waitCompleted()

			f.Hub.Put(t, fixtures.MakeDeploymentConfig(f.Name, "site").InstallNamespace(f.name).
				Merge("spec: {registries: [{source: origin.example, mirror: mirror.example}], nodePlacement: {nodeSelector: {pool: addons}}}"))
			f.Hub.Patch(t, f.addon(), "spec: {configs: [{group: %s, resource: addondeploymentconfigs, namespace: %s, name: site}]}", addonGroup, f.Name)
			f.wait(f.addon(), api.RenderWarningCondition, "True", "", "applyPodSettings")
			f.set("applyPodSettings: true")
			f.waitWeb(`3 007 "high" mirror.example/web:1 map[pool:addons]`)
		})
	}
}
