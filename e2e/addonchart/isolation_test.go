package addonchart_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// The loop would take hours, and is stopped only at the renderer's limit. So all
// that happens before its first failure has not waited for it.
func TestALoopingChartDelaysNobodyElse(t *testing.T) {
	f := newPrivateFixture(t)
	web := fixtures.MakeDeployment(f.name, "web")
	f.deploy(files{"templates/web.yaml": web.String()}, "")
	f.waitCompleted()

	loop := fixtures.Files{"templates/loop.yaml": `{{ range until 2000 }}{{ range until 2000 }}{{ range until 2000 }}{{ end }}{{ end }}{{ end }}`}
	f.Hub.Put(t, loop.ConfigMap(home, "loop"), fixtures.MakeChart("loop").FromConfigMap("loop"), fixtures.MakeDefinition("loop").Chart("loop"))
	// The hub is shared, and every later deployer would render the loop for each cluster again.
	defer f.Hub.Delete(t, harness.Ref(fixtures.MakeDefinition("loop")))
	f.wait(ref.To("pennant.dev/v1alpha1", "AddOnChart", "", "loop"), "Ready", "True", "")
	var clusters []string
	for range 20 {
		clusters = append(clusters, join(t, f.Hub.Join(t, nil), f.deployer).Name)
	}
	for _, cluster := range clusters {
		f.Hub.Put(t, fixtures.MakeAddOn(cluster, "loop"))
	}
	doomed := ref.Addon(clusters[len(clusters)-1], "loop")
	harness.Eventually(t, func() error { return equal(true, f.deployer.Metric(t, "workqueue_depth", "name=render") >= 10) })

	f.Managed.Patch(t, harness.Ref(web), `metadata: {annotations: {%s: broken}}`, stateKey)
	f.wait(f.addon(), "Available", "False", "")

	small := &fixture{Cluster: f.Cluster, t: t, name: f.name + "2", deployer: f.deployer}
	small.deploy(appChart, "")
	small.waitCompleted()
	small.remove()
	f.Hub.Delete(t, doomed)
	f.Hub.WaitGone(t, doomed)
	harness.Check(t, equal(0, f.deployer.Metric(t, "pennant_addon_renders_total", "addon=loop", "result=error")))
}
