package identity_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

const (
	addonAPI = "apiVersion: addon.open-cluster-management.io/v1alpha1"
	teams    = "teams.a.subjects[0].kind=ServiceAccount,teams.a.subjects[0].namespace=people,teams.a.subjects[0].name=team-a," +
		"teams.a.addOns={a},teams.a.secrets={a-values,a-site.*},teams.a.serviceAccounts={a/deployer}"
)

// person is somebody with one of the shipped roles.
type person struct {
	devfleet.Access
	warnings []string
}

func (p *person) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	p.warnings = append(p.warnings, text)
}

func newPerson(t *testing.T, hub *harness.Server, name, role string) *person {
	t.Helper()
	hub.Apply(t, `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: people, name: %s}}`, name)
	if role != "" {
		hub.Apply(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "pennant:pennant:%s"}, subjects: [{kind: ServiceAccount, namespace: people, name: %[1]s}]}`, name, role)
	}
	access, err := hub.AccessAs(t.Context(), "people", name)
	harness.Check(t, err)
	return &person{Access: access}
}

// tries rehearses "kubectl apply --server-side", and returns the refusal or "allowed".
func (p *person) tries(t *testing.T, document string) string {
	t.Helper()
	config := p.Config()
	config.WarningHandler, config.WarningHandlerWithContext, p.warnings = rest.WarningHandler(nil), p, nil
	client, err := dynamic.NewForConfig(config)
	harness.Check(t, err)
	object := fixtures.FromYAML("%s", document).Unstructured()
	resource := object.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(object.GetKind()) + "s")
	_, err = client.Resource(resource).Namespace(object.GetNamespace()).Apply(t.Context(), object.GetName(), object,
		metav1.ApplyOptions{FieldManager: "test", Force: true, DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return err.Error()
	}
	return "allowed"
}

func chart(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: pennant.dev/v1alpha1, kind: AddOnChart, metadata: {name: %s}, spec: {source: {oci: {reference: "oci://registry.example/c:1"}}, %s}}`, name, spec)
}

func template(executor, more string) string {
	return fmt.Sprintf(`{%s, kind: AddOnTemplate, metadata: {name: a}, spec: {addonName: a, agentSpec: {%s}, %s}}`, addonAPI, executor, more)
}

func definition(annotations, chart string) string {
	return fmt.Sprintf(`{%s, kind: ClusterManagementAddOn, metadata: {name: a, annotations: {%s}},
  spec: {supportedConfigs: [{group: pennant.dev, resource: addoncharts, defaultConfig: {name: %s}}]}}`, addonAPI, annotations, chart)
}

func executor(namespace string) string {
	return "executor: {subject: {type: ServiceAccount, serviceAccount: {namespace: " + namespace + ", name: deployer}}}"
}

func TestAuthorsMustHoldTheRightsThatTheyUse(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	for _, namespace := range []string{"pennant", "people", "c1"} {
		harness.Check(t, hub.EnsureNamespace(t.Context(), namespace))
	}
	hub.Apply(t, "%s", rendered(t, "pennant-tenancy", teams))
	hub.Apply(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "pennant:pennant:works"},
  rules: [{apiGroups: [work.open-cluster-management.io], resources: [manifestworks], verbs: [create, patch]}]}`)
	team, owner, writer := newPerson(t, hub, "team-a", ""), newPerson(t, hub, "owner", "addon-owner"), newPerson(t, hub, "writer", "works")
	viewer, approver, admin := newPerson(t, hub, "viewer", "viewer"), newPerson(t, hub, "approver", "approver"), &person{Access: hub.Admin}
	const confined = "renderOn: Cluster, namespace: a, serviceAccountName: deployer, "
	theirs := chart("a", confined+"valuesFrom: [{kind: Secret, name: b-values}]")
	hub.Apply(t, "%s", chart("b", confined+"valuesFrom: [{kind: Secret, name: b-values}]"))

	// By default an upgrade breaks nobody.
	harness.Eventually(t, func() error {
		return harness.Contains(team.tries(t, theirs)+fmt.Sprint(team.warnings), "allowed[", "secrets/b-values")
	})

	hub.Apply(t, "%s", rendered(t, "pennant-tenancy", teams, "enforce=true"))
	many := func(n int, name string) string {
		return "valuesFrom: [" + strings.Repeat("{kind: Secret, name: a-values}, ", n-1) + "{kind: Secret, name: " + name + "}]"
	}
	work := func(annotations, spec string) string {
		return fmt.Sprintf(`{apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork, metadata: {namespace: c1, name: w, annotations: {%s}}, spec: {%s}}`, annotations, spec)
	}
	const takeOver, unconfined = `pennant.dev/take-over: "true"`, "runs as the cluster's administrator"
	for _, c := range []struct {
		who            *person
		document, want string
	}{
		{team, chart("a", confined+"valuesFrom: [{kind: Secret, name: a-values}, {kind: ConfigMap, name: a-site, perCluster: true}]"), "allowed"},
		{team, theirs, "the chart reads secrets/b-values"},
		{team, chart("a", confined+"valuesFrom: [{kind: ConfigMap, name: b-values}]"), "the chart reads configmaps/b-values"},
		{team, chart("a", confined+"valuesFrom: [{kind: Secret, name: a-values, perCluster: true}]"), "the chart reads secrets/a-values.*"},
		{team, strings.Replace(chart("a", confined), "source: {", "source: {secretName: b-login, ", 1), "the chart reads secrets/b-login"},
		{team, chart("a", confined+many(16, "a-values")+", overrides: [{clusterSelector: x, "+many(8, "a-values")+"}]"), "allowed"},
		{team, chart("a", confined+many(16, "a-values")+", overrides: [{clusterSelector: x, "+many(8, "b-values")+"}]"), "secrets/b-values"},
		{team, chart("a", confined+many(16, "a-values")+", overrides: [{clusterSelector: x, "+many(9, "b-values")+"}]"), "more than 24 objects"},
		{admin, chart("a", many(16, "b-values")+", overrides: [{clusterSelector: x, "+many(9, "b-values")+"}]"), "allowed"},
		{team, chart("a", "renderOn: Cluster, namespace: b, serviceAccountName: deployer"), "system:serviceaccount:b:deployer"},
		{team, chart("a", ""), unconfined},
		{team, chart("b", confined), "is forbidden"},
		// An editor borrows nothing from whoever wrote the rest.
		{owner, chart("b", confined+"valuesFrom: [{kind: Secret, name: b-values}], values: {leak: true}"), "denied request"},
		{owner, chart("b", confined+"valuesFrom: [{kind: Secret, name: b-values}]"), "allowed"},

		{team, template(executor("a"), ""), "allowed"},
		{team, template(executor("b"), ""), "system:serviceaccount:b:deployer"},
		{owner, template("", ""), unconfined},
		{team, template(executor("a"), "registration: ["+kubeClient+"]"), "clusterroles/configmap-reader on the hub"},
		{team, template(executor("a"), "registration: [{type: CustomSigner, customSigner: {signerName: example.com/x, signingCA: {name: b-ca}}}]"), "the Secret b-ca"},
		{team, template(executor("a"), "registration: [{type: CustomSigner, customSigner: {signerName: example.com/x, signingCA: {name: a-values}}}]"), "allowed"},
		{admin, template("", "registration: ["+kubeClient+"]"), "allowed"},

		{team, definition("", "a"), "allowed"},
		{team, definition("", "b"), "addoncharts/b, so you need the right to use it"},
		{team, definition(takeOver, "a"), "the right take-over"},
		{team, definition(`pennant.dev/configs-by-label: "[{clusterSelector: x, configs: [{resource: addoncharts, name: b}]}]"`, "a"), "in an annotation"},
		{team, definition(`pennant.dev/configs-by-label: '[{configs: [{resource: "addon\x63harts", name: b}]}]'`, "a"), "in an annotation"},
		{team, definition(`pennant.dev/configs-by-label: "[{clusterSelector: x!=y, configs: [{resource: addondeploymentconfigs, name: b}]}]"`, "a"), "allowed"},
		{admin, definition(takeOver, "b"), "allowed"},
		{team, `{` + addonAPI + `, kind: ManagedClusterAddOn, metadata: {namespace: c1, name: a}, spec: {}}`, "allowed"},
		{team, `{` + addonAPI + `, kind: ManagedClusterAddOn, metadata: {namespace: c1, name: a}, spec: {configs: [{group: pennant.dev, resource: addoncharts, name: b}]}}`, "addoncharts/b"},
		{team, `{` + addonAPI + `, kind: ManagedClusterAddOn, metadata: {namespace: c1, name: a, annotations: {pennant.dev/configs: "[]"}}, spec: {}}`, "in an annotation"},

		{writer, work("", ""), unconfined},
		{writer, work("", executor("a")), "system:serviceaccount:a:deployer"},
		{admin, work(takeOver, ""), "allowed"},
		{team, `{apiVersion: v1, kind: Secret, metadata: {namespace: pennant, name: a-values}}`, "allowed"},
		{team, `{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
  metadata: {namespace: pennant, name: a-values, annotations: {kubernetes.io/service-account.name: addon-deploy}}}`, "the right to create tokens"},
		{viewer, definition("", "a"), "is forbidden"},
		{approver, definition("", "a"), "is forbidden"},
	} {
		harness.Eventually(t, func() error {
			if err := harness.Contains(c.who.tries(t, c.document), c.want); err != nil {
				return fmt.Errorf("for %s\n%w", c.document, err)
			}
			return nil
		})
	}

	s := &site{&harness.Cluster{Hub: hub}, t}
	const approve = "create addonapprovals.pennant.dev"
	harness.Check(t, s.may(true, approver.Token, approve))
	for _, p := range []*person{viewer, owner, team} {
		harness.Check(t, s.may(false, p.Token, approve, "list "+works, "get secrets pennant b-values", "create jointokens.identity.pennant.dev", "patch addonledgers.pennant.dev"))
	}
	viewersSeeTheFleet(t, hub, viewer)
}

// viewersSeeTheFleet also shows that Pennant's own services get past the policies.
func viewersSeeTheFleet(t *testing.T, hub *harness.Server, viewer *person) {
	t.Helper()
	c := hub.Join(t, harness.Managed(t))
	hub.Start(t, "addon-deploy")
	hub.Start(t, "addon-healthcheck")
	for _, agent := range []string{"addon-lease", "work-apply", "work-status"} {
		c.Start(t, agent)
	}
	stop := c.Managed.Simulate(t, c.Name)
	hub.Put(t, fixtures.MakeTemplate("web", fixtures.MakeDeployment(c.Name, "web")), fixtures.MakeDefinition("web"),
		fixtures.MakeAddOn(c.Name, "web").Config(fixtures.Templates, "", "web"))
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Check(t, viewer.WriteKubeconfig(kubeconfig))
	pennant(t, kubeconfig, 0, "rollout status web --timeout 20s", "up to date")
	pennant(t, kubeconfig, 0, "status", "web 1/1")
	pennant(t, kubeconfig, 0, "why "+c.Name+"/web")
	stop()
	c.Managed.PatchStatus(t, ref.Deployment(c.Name, "web"), "status: {readyReplicas: 0, availableReplicas: 0}")
	pennant(t, kubeconfig, 1, "why "+c.Name+"/web", "web")
}
