package addondeploy_test

import (
	"fmt"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
)

func TestRelabellingAClusterTakesEffect(t *testing.T) {
	f := newFixture(t)
	label := func(labels string) { f.Hub.Patch(t, ref.Cluster(f.Name), `metadata: {labels: {%s}}`, labels) }
	label("region: north")
	f.setConfig("fleet", `customizedVariables: [{name: SIZE, value: small}]`)
	f.setConfig("prod", `customizedVariables: [{name: SIZE, value: large}]`)
	f.deploy(f.configMap("settings", "{{SIZE}} in {{cluster.labels.region}}"))
	f.useFleetConfig()
	f.annotate(f.definition(), "pennant.dev/configs-by-label",
		fmt.Sprintf("[{clusterSelector: env=prod, configs: [{group: %s, resource: addondeploymentconfigs, namespace: %s, name: prod}]}]", addonGroup, f.Name))
	f.waitValue("small in north")

	label("env: prod")
	f.waitValue("large in north")
	label("region: south")
	f.waitValue("large in south")
	f.keepsWorks(func() {
		label("region: null")
		f.wait("Progressing", "False", "Failed", "needs the label region")
		f.annotate(f.definition(), "pennant.dev/configs-by-label", "env=prod")
		f.wait("Configured", "False", "ConfigurationInvalid", "is not a list")
		label("region: west")
	})
}
