package besidestock_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

const (
	rbacAPI   = "rbac.authorization.k8s.io/v1"
	arrived   = "pennant.dev/Arrived"
	agentRole = "read-configmaps"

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
	f.hub.Put(t, clusterRole(agentRole, `{apiGroups: [""], resources: [configmaps], verbs: [list]}`))
	return a
}

func clusterRole(name, rule string) *fixtures.Object {
	return fixtures.MakeObject(rbacAPI, "ClusterRole", "", name).Merge("rules: [%s]", rule)
}

func (a *addOn) work(cluster string) ref.Object {
	return ref.Work(cluster, "addon-"+a.name+"-deploy-0")
}

// setTemplate gives the add-on one Deployment.
func (a *addOn) setTemplate(image string, registration ...string) {
	a.t.Helper()
	agent := fixtures.MakeDeployment(a.name, "agent").Image(image).Args("{{CLUSTER_NAME}}")
	a.hub.Put(a.t, fixtures.MakeTemplate(a.name, agent).Merge("spec: {registration: [%s]}", strings.Join(registration, ", ")))
}

// The rollout strategies of a placement.
const allAtOnce, oneByOne = `{type: All}`, `{type: Progressive, progressive: {maxConcurrency: 1}}`

// definition returns a ClusterManagementAddOn for Pennant, whose placement names a template or a chart.
func (a *addOn) definition(kind schema.GroupResource, strategy string) *fixtures.Definition {
	return fixtures.MakeDefinition(a.name).Managed().Merge(`
spec:
  supportedConfigs: []
  installStrategy:
    type: Placements
    placements: [{namespace: %[1]s, name: %[1]s, configs: [{group: %s, resource: %s, name: %[1]s}], rolloutStrategy: %[4]s}]`,
		a.name, kind.Group, kind.Resource, strategy)
}

// define says who deploys the template, which goes to one cluster at a time.
func (a *addOn) define(handedOver, claimedByStock bool) {
	a.t.Helper()
	definition := a.definition(fixtures.Templates, oneByOne).Annotation("pennant.dev/managed", fmt.Sprint(handedOver))
	if claimedByStock {
		definition.Template(a.name)
	}
	a.hub.Put(a.t, definition)
}

// place has stock's placement controller choose just these clusters, with agents or without.
func (a *addOn) place(clusters ...string) {
	a.t.Helper()
	const group = "cluster.open-cluster-management.io"
	a.hub.Put(a.t,
		fixtures.MakeObject(group+"/v1beta2", "ManagedClusterSetBinding", a.name, "global").Merge("spec: {clusterSet: global}"),
		fixtures.MakeObject(group+"/v1beta1", "Placement", a.name, a.name).Merge(`
spec:
  tolerations: [{operator: Exists}]
  predicates: [{requiredClusterSelector: {celSelector: {celExpressions: ["managedCluster.metadata.name in ['%s']"]}}}]`, strings.Join(clusters, "', '")))
}

// wait waits for a condition of the add-on whose message holds the texts.
func (a *addOn) wait(cluster, kind string, status metav1.ConditionStatus, reason string, texts ...string) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		condition, err := a.hub.CheckCondition(a.t.Context(), ref.Addon(cluster, a.name), kind, status, reason)
		return errors.Join(err, harness.Contains(condition.Message, texts...))
	})
}

// runs returns a check of the image that the add-on's Deployment has on a cluster.
func (a *addOn) runs(on *stockCluster, image string) func() error {
	return func() error {
		deployment, err := on.managed.Kube.AppsV1().Deployments(a.name).Get(a.t.Context(), "agent", metav1.GetOptions{})
		if err != nil {
			return err
		}
		return equal(image, deployment.Spec.Template.Spec.Containers[0].Image)
	}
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
	harness.Eventually(a.t, a.runs(a.stockCluster, image))
	a.wait(edge, "Available", "True", "ProbeAvailable")
	a.wait(edge, "Progressing", "False", "Completed")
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
