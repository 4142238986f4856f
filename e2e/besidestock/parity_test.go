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
)

const parityTemplate = `
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata: {name: %[1]s}
spec:
  addonName: %[1]s
  registration: [` + kubeClient + `, ` + ownSigner + `]
  agentSpec:
    workload:
      manifests:
      - {apiVersion: v1, kind: Namespace, metadata: {name: agents}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: agents, name: agent}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {namespace: agents, name: settings, annotations: {addon.open-cluster-management.io/deletion-orphan: ""}}
        data: {level: "<{{LEVEL}}>", where: "{{CLUSTER_NAME}}/{{INSTALL_NAMESPACE}}", hub: "{{HUB_KUBECONFIG}}"}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: agent}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects: [{kind: ServiceAccount, namespace: agents, name: agent}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {namespace: agents, name: agent}
        spec:
          selector: {matchLabels: {app: agent}}
          template:
            metadata: {labels: {app: agent}}
            spec:
              nodeSelector: {from: template}
              volumes: [{name: scratch, emptyDir: {}}]
              initContainers: [{name: init, image: init.example/init:1}]
              containers:
              - {name: agent, image: source.example/team/agent:1, env: [{name: OWN, value: "1"}], volumeMounts: [{name: scratch, mountPath: /scratch}]}
              - {name: sidecar, image: other.example/sidecar:1, resources: {limits: {cpu: 100m}}}
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {namespace: agents, name: node}
        spec:
          selector: {matchLabels: {app: node}}
          template: {metadata: {labels: {app: node}}, spec: {containers: [{name: node, image: source.example/team/node:1}]}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {namespace: agents, name: goodbye, annotations: {addon.open-cluster-management.io/addon-pre-delete: ""}}
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: goodbye, image: other.example/goodbye:1}]}}}`

// Stock and Pennant each deploy one add-on, from the same template and config.
func TestWorksEqualStocksExceptForTheDocumentedFixes(t *testing.T) {
	t.Parallel()
	a := newAddOn(t)
	stock, pennant := a.name+"-stock", a.name+"-pennant"
	a.hub.Apply(t, parityTemplate, a.name)
	a.hub.Apply(t, `
{apiVersion: %s, kind: ClusterManagementAddOn, metadata: {name: %s, annotations: {pennant.dev/managed: "true"}}, spec: {}}
---
{apiVersion: %[1]s, kind: ClusterManagementAddOn, metadata: {name: %[3]s}, spec: {supportedConfigs: [
  {group: %[4]s, resource: addontemplates, defaultConfig: {name: %[5]s}}, {group: %[4]s, resource: addondeploymentconfigs}]}}`,
		addonAPI, pennant, stock, addonGroup, a.name)

	const kept = `agentInstallNamespace: "", `
	for name, test := range map[string]struct {
		config string
		// fix is pairs of what stock's work says, and what ours says in its place.
		fix []string
		// hook compares the pre-delete works.
		hook bool
	}{
		"no settings":       {config: kept},
		"default namespace": {},
		"namespace":         {config: `agentInstallNamespace: moved`},
		"variables":         {config: kept + `customizedVariables: [{name: LEVEL, value: debug}, {name: CLUSTER_NAME, value: mine}, {name: HUB_KUBECONFIG, value: /k}]`},
		"placement":         {config: kept + `nodePlacement: {nodeSelector: {pool: infra}, tolerations: [{key: infra, operator: Exists}]}`},
		"empty placement":   {config: kept + `nodePlacement: {}`},
		"empty selector":    {config: kept + `nodePlacement: {nodeSelector: {}}`},
		"registries":        {config: kept + `registries: [{source: source.example/team/, mirror: mirror.example/}]`},
		"proxy":             {config: `agentInstallNamespace: moved, proxyConfig: {httpProxy: "http://p.example", httpsProxy: "https://p.example", noProxy: local, caBundle: Y2E=}`},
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
			a.hub.Apply(t, `{apiVersion: %s, kind: AddOnDeploymentConfig, metadata: {namespace: %s, name: own}, spec: {%s}}`, addonAPI, cluster, test.config)
			for _, addon := range []string{stock, pennant} {
				a.hub.Apply(t, `{apiVersion: %s, kind: ManagedClusterAddOn, metadata: {namespace: %s, name: %s}, spec: {configs: [
  {group: %s, resource: addontemplates, name: %s}, {group: %[4]s, resource: addondeploymentconfigs, namespace: %[2]s, name: own}]}}`,
					addonAPI, cluster, addon, addonGroup, a.name)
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
				t.Error("stock has no such fault: correct docs/differences.md")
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
		configs[fmt.Sprint(config.ResourceIdentifier)] = config
	}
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
