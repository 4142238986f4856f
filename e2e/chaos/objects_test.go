package chaos_test

import (
	"fmt"
	"strings"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
)

const (
	addonGroup = "addon.open-cluster-management.io"
	addonAPI   = addonGroup + "/v1alpha1"

	// leaderAccount is the cluster's identity on the ClusterSet's leader, which is the hub.
	leaderAccount = "member"
)

// Every name holds the cluster's, since the clusters share their API servers.
func (c *cluster) name(base string) string { return fmt.Sprintf("%s-%s%d", c.Name, base, c.lap) }
func (c *cluster) addonName(i int) string  { return c.name(addonNames[i]) }
func (c *cluster) pulseName() string       { return c.name("pulse") }
func (c *cluster) setName() string         { return c.name("set") }
func (c *cluster) workName(i int) string   { return "addon-" + c.addonName(i) + "-deploy-0" }

func (c *cluster) template(i int) ref.Object {
	return ref.To(addonAPI, "AddOnTemplate", "", c.addonName(i))
}

func (c *cluster) definition(i int) ref.Object {
	return ref.To(addonAPI, "ClusterManagementAddOn", "", c.addonName(i))
}

func (c *cluster) templateYAML(i int, a addon) string {
	name, state := c.addonName(i), "healthy"
	if a.broken {
		state = simulator.Broken
	}
	manifests := []string{fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {setting: "{{CLUSTER_NAME}} %d"}}`, c.Name, name, a.setting)}
	for _, w := range a.workloads() {
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment,
  metadata: {namespace: %s, name: %s, annotations: {%s: %s}},
  spec: {replicas: 1, selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: %[5]q}]}}}}`,
			c.Name, name+w.suffix, simulator.StateAnnotation, state, w.image))
	}
	if i == hooked {
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: batch/v1, kind: Job,
  metadata: {namespace: %s, name: %s, annotations: {%s/addon-pre-delete: ""}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: %q}]}}}}`, c.Name, name+hook.suffix, addonGroup, hook.image))
	}
	return fmt.Sprintf(`
apiVersion: %s
kind: AddOnTemplate
metadata: {name: %s}
spec: {addonName: %[2]s, agentSpec: {workload: {manifests: [%s]}}}`, addonAPI, name, strings.Join(manifests, ", "))
}

func (c *cluster) definitionYAML(i int) string {
	name, annotations := c.addonName(i), ""
	if i == selected {
		annotations = "pennant.dev/cluster-selector: " + name
	}
	return fmt.Sprintf(`
apiVersion: %s
kind: ClusterManagementAddOn
metadata: {name: %s, annotations: {%s}}
spec: {supportedConfigs: [{group: %s, resource: addontemplates, defaultConfig: {name: %[2]s}}]}`, addonAPI, name, annotations, addonGroup)
}

// addonYAML has a grace that no run outlasts, so only the script expires a Lease.
func (c *cluster) addonYAML(name string) string {
	return fmt.Sprintf(`
apiVersion: %s
kind: ManagedClusterAddOn
metadata: {namespace: %s, name: %s, annotations: {pennant.dev/lease-grace: 24h}}
spec: {installNamespace: %[2]s}`, addonAPI, c.Name, name)
}

func (c *cluster) clusterSetYAML() string {
	return fmt.Sprintf(`
apiVersion: multicluster.crd.antrea.io/v1alpha2
kind: ClusterSet
metadata: {namespace: %s, name: %s}
spec: {clusterID: %s, namespace: %[3]s, leaders: [{clusterID: hub, server: %q, secret: leader}]}`, c.AgentNamespace, c.setName(), c.Name, c.leader.URL)
}

func (c *cluster) leaderRightsYAML() string {
	return fmt.Sprintf(`
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: %[1]s, name: %[2]s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: %[1]s, name: %[2]s}
rules: [{apiGroups: [multicluster.crd.antrea.io], resources: [memberclusterannounces], verbs: [get, create, patch, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: %[1]s, name: %[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[2]s}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[2]s}]`, c.Name, leaderAccount)
}

func (c *cluster) leaderSecretYAML(access devfleet.Access) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: leader}, stringData: {ca.crt: %q, token: %q}}`,
		c.AgentNamespace, access.CA, access.Token)
}
