package besidestock_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const (
	addonGroup = "addon.open-cluster-management.io"
	addonAPI   = addonGroup + "/v1alpha1"
	agentRole  = "read-configmaps"

	kubeClient = `{type: KubeClient, kubeClient: {hubPermissions: [{type: CurrentCluster, currentCluster: {clusterRoleName: ` + agentRole + `}}]}}`
	ownSigner  = `{type: CustomSigner, customSigner: {signerName: example.com/agents, signingCA: {name: agents-ca}}}`
)

// addOn is an add-on whose template, placement and namespaces all have its name.
type addOn struct {
	*stockFleet
	t    *testing.T
	name string
}

func newAddOn(t *testing.T) *addOn {
	t.Helper()
	f := useFleet(t)
	f.deployer(t)
	a := &addOn{stockFleet: f, t: t, name: f.hub.NewNamespace(t)}
	harness.Check(t, f.managed.EnsureNamespace(t.Context(), a.name))
	f.hub.Apply(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s},
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]}`, agentRole)
	return a
}

func (a *addOn) work(cluster string) ref.Object {
	return ref.Work(cluster, "addon-"+a.name+"-deploy-0")
}

// setTemplate gives the add-on one Deployment.
func (a *addOn) setTemplate(image string, registration ...string) {
	a.t.Helper()
	a.hub.Apply(a.t, `
apiVersion: %s
kind: AddOnTemplate
metadata: {name: %s}
spec:
  addonName: %[2]s
  registration: [%s]
  agentSpec:
    workload:
      manifests:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {namespace: %[2]s, name: agent}
        spec:
          selector: {matchLabels: {app: agent}}
          template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: %[4]q, args: ["{{CLUSTER_NAME}}"]}]}}`,
		addonAPI, a.name, strings.Join(registration, ", "), image)
}

// define applies the ClusterManagementAddOn. Its placement rolls the template out
// to one cluster at a time.
func (a *addOn) define(handedOver, claimedByStock bool) {
	a.t.Helper()
	supported := ""
	if claimedByStock {
		supported = fmt.Sprintf("{group: %s, resource: addontemplates, defaultConfig: {name: %s}}", addonGroup, a.name)
	}
	a.hub.Apply(a.t, `
apiVersion: %s
kind: ClusterManagementAddOn
metadata: {name: %s, annotations: {pennant.dev/managed: "%t"}}
spec:
  supportedConfigs: [%s]
  installStrategy:
    type: Placements
    placements:
    - namespace: %[2]s
      name: %[2]s
      configs: [{group: %[5]s, resource: addontemplates, name: %[2]s}]
      rolloutStrategy: {type: Progressive, progressive: {maxConcurrency: 1}}`, addonAPI, a.name, handedOver, supported, addonGroup)
}

// place plays stock's placement controller.
func (a *addOn) place(clusters ...string) {
	a.t.Helper()
	const api = "cluster.open-cluster-management.io/v1beta1"
	a.hub.Apply(a.t, `
{apiVersion: %s, kind: Placement, metadata: {namespace: %s, name: %[2]s}, spec: {}}
---
apiVersion: %[1]s
kind: PlacementDecision
metadata:
  namespace: %[2]s
  name: %[2]s
  labels: {cluster.open-cluster-management.io/placement: %[2]s, cluster.open-cluster-management.io/decision-group-index: "0"}`, api, a.name)
	var decisions []string
	for _, cluster := range clusters {
		decisions = append(decisions, fmt.Sprintf(`{clusterName: %s, reason: ""}`, cluster))
	}
	a.hub.PatchStatus(a.t, ref.To(api, "PlacementDecision", a.name, a.name), `status: {decisions: [%s]}`, strings.Join(decisions, ", "))
}

// hasImage returns a check of the image that a cluster's work holds.
func (a *addOn) hasImage(cluster, image string) func() error {
	return func() error {
		work, err := a.hub.Works.WorkV1().ManifestWorks(cluster).Get(a.t.Context(), a.work(cluster).Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var deployment appsv1.Deployment
		if err := json.Unmarshal(work.Spec.Workload.Manifests[0].Raw, &deployment); err != nil {
			return err
		}
		return equal(image, deployment.Spec.Template.Spec.Containers[0].Image)
	}
}

// waitRunning waits until edge has applied the image and the hub knows it to be healthy.
func (a *addOn) waitRunning(image string) {
	a.t.Helper()
	harness.WaitFor(a.t, a.managed, ref.Deployment(a.name, "agent"), func(d *appsv1.Deployment) error {
		return equal(image, d.Spec.Template.Spec.Containers[0].Image)
	})
	a.hub.WaitCondition(a.t, ref.Addon(edge, a.name), "Available", "True", "ProbeAvailable")
	a.hub.WaitCondition(a.t, ref.Addon(edge, a.name), "Progressing", "False", "Completed")
}

// confirm plays the work agent of a cluster that has none.
func (a *addOn) confirm(cluster string) {
	a.t.Helper()
	generation := harness.Get[workv1.ManifestWork](a.t, a.hub, a.work(cluster)).Generation
	at := func(kind string) string {
		return strings.Replace(condition(kind, "True"), "{", fmt.Sprintf("{observedGeneration: %d, ", generation), 1)
	}
	a.hub.PatchStatus(a.t, a.work(cluster), `status: {conditions: [%s, %s]}`, at("Applied"), at("Available"))
}
