package besidestock_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

// parityTemplate has all that a config changes.
func parityTemplate(name, registration string) *fixtures.Template {
	const namespace = "agents"
	return fixtures.MakeTemplate(name,
		fixtures.MakeObject("v1", "Namespace", "", namespace),
		fixtures.MakeObject("v1", "ServiceAccount", namespace, "agent"),
		fixtures.MakeConfigMap(namespace, "settings").Annotation(addonv1alpha1.DeletionOrphanAnnotationKey, "").
			Data("level", "<{{LEVEL}}>").Data("where", "{{CLUSTER_NAME}}/{{INSTALL_NAMESPACE}}").Data("hub", "{{HUB_KUBECONFIG}}"),
		fixtures.MakeObject(rbacAPI, "ClusterRoleBinding", "", "agent").Merge(`
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, namespace: agents, name: agent}]`),
		fixtures.MakeDeployment(namespace, "agent").Merge(`
spec:
  template:
    spec:
      nodeSelector: {from: template}
      volumes: [{name: scratch, emptyDir: {}}]
      initContainers: [{name: init, image: init.example/init:1}]
      containers:
      - {name: agent, image: source.example/team/agent:1, env: [{name: OWN, value: "1"}], volumeMounts: [{name: scratch, mountPath: /scratch}]}
      - {name: sidecar, image: other.example/sidecar:1, resources: {limits: {cpu: 100m}}}`),
		fixtures.MakeDaemonSet(namespace, "node").Image("source.example/team/node:1"),
		fixtures.MakeJob(namespace, "goodbye").Image("other.example/goodbye:1").PreDelete(),
	).Merge("spec: {registration: %s}", registration)
}

// Stock and Pennant each deploy one add-on, from the same template and config.
func TestWorksEqualStocksExceptForTheDocumentedFixes(t *testing.T) {
	t.Parallel()
	a := newAddOn(t)
	stock, pennant := a.name+"-stock", a.name+"-pennant"
	a.hub.Put(t, parityTemplate(a.name, "["+kubeClient+", "+ownSigner+"]"), fixtures.MakeDefinition(pennant).Managed(),
		fixtures.MakeDefinition(stock).Template(a.name).Supports(fixtures.DeploymentConfigs))

	const kept = `agentInstallNamespace: "", `
	for name, test := range map[string]struct {
		config string
		// registration replaces the template's.
		registration string
		// fix is pairs of what stock's work says, and what ours says in its place.
		fix []string
		// hook compares the pre-delete works.
		hook bool
	}{
		"no settings":        {config: kept},
		"empty registration": {config: kept, registration: "[]"},
		"no registration":    {config: kept, registration: "null"},
		"default namespace":  {},
		"namespace":          {config: `agentInstallNamespace: moved`},
		"variables":          {config: kept + `customizedVariables: [{name: LEVEL, value: debug}, {name: CLUSTER_NAME, value: mine}, {name: HUB_KUBECONFIG, value: /k}]`},
		"placement":          {config: kept + `nodePlacement: {nodeSelector: {pool: infra}, tolerations: [{key: infra, operator: Exists}]}`},
		"empty placement":    {config: kept + `nodePlacement: {}`},
		"empty selector":     {config: kept + `nodePlacement: {nodeSelector: {}}`},
		"registries":         {config: kept + `registries: [{source: source.example/team/, mirror: mirror.example/}]`},
		"proxy":              {config: `agentInstallNamespace: moved, proxyConfig: {httpProxy: "http://p.example", httpsProxy: "https://p.example", noProxy: local, caBundle: Y2E=}`},
		"resources": {config: kept + `resourceRequirements: [{containerID: "*:*:*", resources: {requests: {memory: 64Mi}}},
  {containerID: "deployments:agent:sidecar", resources: {limits: {memory: 1Gi}}}]`},
		"fix of init images": {
			config: kept + `registries: [{source: init.example, mirror: mirror.example}]`,
			fix:    []string{"init.example/init", "mirror.example/init"},
		},
		"fix of tolerations": {
			config: kept + `nodePlacement: {tolerations: [{key: infra, operator: Exists}]}`,
			fix:    []string{`"containers":`, `"tolerations":[{"key":"infra","operator":"Exists"}],"containers":`},
		},
		"fix of failed hooks": {
			config: `agentInstallNamespace: moved`, hook: true,
			fix: []string{`{"type":"WellKnownStatus"}`, `{"type":"WellKnownStatus"},
  {"type":"JSONPaths","jsonPaths":[{"name":"JobFailed","path":".status.conditions[?(@.type==\"Failed\")].status"}]}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := a.newCluster(t)
			template := a.name
			if test.registration != "" {
				template = cluster
				a.hub.Put(t, parityTemplate(template, test.registration))
			}
			a.hub.Put(t, fixtures.MakeObject(addonv1alpha1.GroupVersion.String(), "AddOnDeploymentConfig", cluster, "own").Merge("spec: {%s}", test.config))
			for _, addon := range []string{stock, pennant} {
				a.hub.Put(t, fixtures.MakeAddOn(cluster, addon).Config(fixtures.Templates, "", template).Config(fixtures.DeploymentConfigs, cluster, "own"))
			}
			works := map[string]ref.Object{}
			for _, addon := range []string{stock, pennant} {
				works[addon] = ref.Work(cluster, "addon-"+addon+"-deploy-0")
				a.hub.WaitExists(t, works[addon])
				if test.hook {
					harness.WaitFor(t, a.hub, ref.Addon(cluster, addon), func(addon *addonv1alpha1.ManagedClusterAddOn) error {
						return equal([]string{addonv1alpha1.AddonPreDeleteHookFinalizer}, addon.Finalizers)
					})
					a.hub.Delete(t, ref.Addon(cluster, addon))
					works[addon] = ref.Work(cluster, "addon-"+addon+"-pre-delete")
					a.hub.WaitExists(t, works[addon])
				}
			}
			harness.Eventually(t, func() error {
				return equal(a.outcome(t, works[stock], stock, test.fix...), a.outcome(t, works[pennant], pennant))
			})
			if test.fix != nil && equal(a.outcome(t, works[stock], stock), a.outcome(t, works[pennant], pennant)) == nil {
				t.Error("stock has no such fault: correct docs/reference/differences.md")
			}
		})
	}
}

// outcome returns what a deployer made of an add-on, without the add-on's name,
// and with the given replacements.
func (f *stockFleet) outcome(t *testing.T, workRef ref.Object, name string, replacements ...string) any {
	t.Helper()
	work := harness.Get[workv1.ManifestWork](t, f.hub, workRef)
	addon := harness.Get[addonv1alpha1.ManagedClusterAddOn](t, f.hub, ref.Addon(work.Namespace, name))
	if addon.DeletionTimestamp != nil {
		work.Annotations = nil // Only our hook works record the hashes of their configs.
	}
	// The order of these lists means nothing to a work agent, and stock's varies.
	manifests, configs := map[string]json.RawMessage{}, map[string]workv1.ManifestConfigOption{}
	for _, manifest := range work.Spec.Workload.Manifests {
		var id struct {
			Kind     string
			Metadata struct{ Name string }
		}
		harness.Check(t, json.Unmarshal(manifest.Raw, &id))
		manifests[id.Kind+"/"+id.Metadata.Name] = manifest.Raw
	}
	for _, config := range work.Spec.ManifestConfigs {
		// We also ask how far a workload's rollout is.
		config.FeedbackRules = slices.DeleteFunc(config.FeedbackRules, func(rule workv1.FeedbackRule) bool {
			return len(rule.JsonPaths) > 0 && strings.HasPrefix(rule.JsonPaths[0].Name, "Rollout.")
		})
		configs[fmt.Sprint(config.ResourceIdentifier)] = config
	}
	delete(work.Labels, api.BucketLabel)
	encoded, err := json.Marshal(map[string]any{
		"labels": work.Labels, "annotations": work.Annotations, "manifests": manifests, "manifestConfigs": configs,
		"deleteOption": work.Spec.DeleteOption, "executor": work.Spec.Executor,
		"finalizers": addon.Finalizers, "namespace": addon.Status.Namespace, "registrations": addon.Status.Registrations,
		"healthCheck": addon.Status.HealthCheck,
	})
	harness.Check(t, err)
	var parsed any
	harness.Check(t, json.Unmarshal([]byte(strings.NewReplacer(append(replacements, name, "ADDON")...).Replace(string(encoded))), &parsed))
	dropEmptyFields(parsed)
	return parsed
}

// dropEmptyFields removes what stock's typed round trip adds to a manifest.
func dropEmptyFields(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropEmptyFields(item)
		}
	case map[string]any:
		maps.DeleteFunc(value, func(key string, field any) bool {
			dropEmptyFields(field)
			object, isObject := field.(map[string]any)
			return field == nil || key == "status" || isObject && len(object) == 0 && slices.Contains([]string{"resources", "strategy", "updateStrategy"}, key)
		})
	}
}
