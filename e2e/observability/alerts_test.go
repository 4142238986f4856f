package observability

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

var fleetSeries = regexp.MustCompile(`(?m)^(pennant_(?:addon|cluster|rollout)s?(?:_\w+)?(?:\{.*\})?) (\S+)$`)

// expectAlerts has promtool evaluate the shipped rules on what the hub's services
// export now, as if it stayed so for two hours. Each alert is a name, or a name/add-on.
func (f *fleet) expectAlerts(t *testing.T, alerts ...string) {
	t.Helper()
	var input, firing []map[string]any
	for _, service := range []string{"addon-deploy", "addon-healthcheck", "addon-rollout"} {
		page, err := f.services[service].Fetch(t.Context(), "/metrics")
		harness.Check(t, err)
		for _, sample := range fleetSeries.FindAllStringSubmatch(page, -1) {
			input = append(input, map[string]any{"series": sample[1], "values": sample[2] + "+0x120"})
		}
	}
	if len(input) == 0 {
		t.Fatal("the services export nothing of the fleet")
	}
	for _, alert := range alerts {
		labels := fmt.Sprintf("{alertname=%q}", alert)
		if name, addon, ok := strings.Cut(alert, "/"); ok {
			labels = fmt.Sprintf("{alertname=%q, addon=%q}", name, addon)
		}
		firing = append(firing, map[string]any{"labels": labels, "value": 1})
	}
	rules, err := filepath.Abs(filepath.Join(monitoring, "alerts.yaml"))
	harness.Check(t, err)
	test, err := json.Marshal(map[string]any{"rule_files": []string{rules}, "tests": []any{map[string]any{
		"interval": "1m", "input_series": input,
		"promql_expr_test": []any{map[string]any{"expr": `count by (alertname, addon) (ALERTS{alertstate="firing"})`, "eval_time": "2h", "exp_samples": firing}},
	}}})
	harness.Check(t, err)
	file := filepath.Join(t.TempDir(), "test.json")
	harness.Check(t, os.WriteFile(file, test, 0o600))
	promtool(t, "test", "rules", file)
}

func (f *fleet) awaitMetric(t *testing.T, service, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := f.services[service].Metric(t, name, labels...); got != 1 {
			return fmt.Errorf("%s%v is %v", name, labels, got)
		}
		return nil
	})
}

func TestAlertsFireOnWhatTheServicesExport(t *testing.T) {
	t.Parallel()
	f := startFleet(t, harness.NewHub(t), nil, nil)
	f.Managed.Simulate(t, f.Name)
	install := func(name string, manifests ...fixtures.Manifest) ref.Object {
		f.Hub.Put(t, fixtures.MakeTemplate(name, manifests...), fixtures.MakeDefinition(name).Template(name), fixtures.MakeAddOn(f.Name, name))
		return ref.Addon(f.Name, name)
	}
	chart := func(name, template string) {
		files := fixtures.Files{"Chart.yaml": "{apiVersion: v2, name: " + name + ", version: 1.0.0}", "templates/a.yaml": template}
		f.Hub.Put(t, files.ConfigMap("pennant", name), fixtures.MakeChart(name).ReleaseNamespace(f.Name),
			fixtures.MakeDefinition(name).Chart(name), fixtures.MakeAddOn(f.Name, name))
	}
	for _, name := range []string{"sound", "held"} {
		f.Hub.WaitCondition(t, install(name, fixtures.MakeDeployment(f.Name, name)), "Progressing", "False", "Completed")
		f.awaitMetric(t, "addon-healthcheck", "pennant_addons", "addon="+name, "status=True")
	}
	f.expectAlerts(t)

	f.Managed.Patch(t, ref.Deployment(f.Name, "held"), "metadata: {finalizers: [example.com/cleanup]}")
	f.Hub.Delete(t, ref.Addon(f.Name, "held"))
	chart("fails", `{{ fail "no" }}`)
	chart("hooked", fixtures.MakeJob(f.Name, "migrate").HelmHook("pre-install").Annotation(simulator.StateAnnotation, simulator.Broken).String())
	install("down", fixtures.MakeStatefulSet(f.Name, "down").Annotation(simulator.StateAnnotation, simulator.Broken))
	install("partly", fixtures.MakeDeployment(f.Name, "partly").Replicas(5).
		Annotation(simulator.FaultAnnotation, simulator.CrashLoop).Annotation(simulator.FaultyPodsAnnotation, "4"))
	install("warned", fixtures.MakeConfigMap(f.Name, "warned").Data("value", "{{UNDEFINED}}"))
	f.Hub.Put(t, fixtures.MakeDefinition("placed").Template("sound").Merge("spec: {installStrategy: {type: Placements, placements: [{namespace: a, name: b}]}}"))
	for addon, trouble := range map[string]string{"fails": "RolloutFailed", "hooked": "RolloutFailed", "down": "Unavailable", "partly": "Degraded"} {
		f.awaitMetric(t, "addon-healthcheck", "pennant_addon_problems", "addon="+addon, "trouble="+trouble)
	}
	f.Hub.WaitCondition(t, ref.Addon(f.Name, "warned"), "Progressing", "False", "Completed")

	f.Hub.WaitCondition(t, install("paced", fixtures.MakeConfigMap(f.Name, "paced")), "Progressing", "False", "Completed")
	f.Hub.Put(t, fixtures.MakeRollout("paced", "{waves: [{name: all}]}"), fixtures.MakeRollout("typo", "{waves: [{name: all}]}"))
	f.awaitMetric(t, "addon-rollout", "pennant_rollout_phase", "addon=paced", "phase=Complete")
	f.Hub.Put(t, fixtures.MakeTemplate("paced", fixtures.MakeConfigMap(f.Name, "paced").Data("not a key", "")))
	f.awaitMetric(t, "addon-rollout", "pennant_rollout_phase", "addon=paced", "phase=Undone")

	f.services["work-apply"].Stop(t)
	install("unanswered", fixtures.MakeConfigMap(f.Name, "unanswered"))
	f.awaitMetric(t, "addon-healthcheck", "pennant_addon_problems", "addon=unanswered", "trouble=Stalled")
	f.awaitMetric(t, "addon-healthcheck", "pennant_clusters_with_agent_down")
	f.awaitMetric(t, "addon-deploy", "pennant_addon_stuck_deletions", "addon=held")
	f.expectAlerts(t,
		"PennantAddonRolloutFailed/fails", "PennantAddonRolloutFailed/hooked", "PennantAddonUnavailable/down", "PennantAddonDegraded/partly",
		"PennantAddonWarning/warned", "PennantAddonSettingIgnored/placed", "PennantAddonDeletionStuck/held", "PennantAddonStalled/unanswered", "PennantAgentDown",
		"PennantRolloutHalted/paced", "PennantRolloutNotEnforced/typo")
}
