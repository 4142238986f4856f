package harness_test

import (
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

// Server-side apply refuses a field that the schema lacks.
func TestServerAcceptsEveryBuilder(t *testing.T) {
	t.Parallel()
	hub := harness.Hub(t)
	name := hub.NewNamespace(t)
	agent := fixtures.MakeDeployment(name, "agent").Container("main").Image("a:1").Env("A", "1").Env("B", "2").Replicas(2).PodAnnotation("a", "b")
	option := workv1.ManifestConfigOption{ResourceIdentifier: fixtures.Identify(agent), UpdateStrategy: &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeCreateOnly}}
	hub.Put(t,
		agent,
		fixtures.MakeStatefulSet(name, "set"),
		fixtures.MakeDaemonSet(name, "daemon"),
		fixtures.MakeJob(name, "job").PreDelete().HelmHook("pre-install"),
		fixtures.MakeConfigMap(name, "map").Data("a", "1").Label("a", "b"),
		fixtures.MakeSecret(name, "secret").Data("a", "1").StringData("b", "2"),
		fixtures.Files{"values.yaml": "a: 1"}.ConfigMap(name, "chart"),
		fixtures.MakeCluster(name).Version("v1.34.0").Claim("a", "b"),
		fixtures.MakeWork(name, "work", agent).ManifestConfig(option).Orphan().Executor(name, "account"),
		fixtures.MakeTemplate(name, agent).ManifestConfig(option),
		fixtures.MakeChart(name).ReleaseNamespace(name).Values("a: 1").ValuesFrom(v1alpha1.ValuesReference{Kind: "Secret", Name: "secret"}),
		fixtures.MakeDeploymentConfig(name, "config").Variable("A", "1"),
		fixtures.MakeDefinition(name).Template(name).Supports(fixtures.DeploymentConfigs).Selector("a=b").Managed(),
		fixtures.MakeAddOn(name, name).InstallNamespace(name).Config(fixtures.DeploymentConfigs, name, "config").HostedOn("host"),
		fixtures.MakeClusterSet(name, "set", "member").LeaderNamespace(name).Leader("leader", "https://127.0.0.1:1", "secret"),
	)
}
