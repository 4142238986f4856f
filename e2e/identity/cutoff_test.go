package identity_test

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

func TestCuttingOffEndsRightsAndDeliveryUntilAcceptedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, cappedHub(t), harness.Name(t))
	deployer(t, s.Hub)
	s.join(0, "") // It has no cluster-identity, and so only the one token.
	s.startAgent("work-apply")
	settings := ref.ConfigMap(s.AgentNamespace, "settings")
	deploy := func(version string) {
		s.Hub.Put(t, fixtures.MakeTemplate(s.Name, fixtures.FromYAML(
			`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: settings}, data: {version: %s}}`, s.AgentNamespace, version)))
	}
	runs := func(version string) func(*corev1.ConfigMap) error {
		return func(m *corev1.ConfigMap) error { return harness.Contains(m.Data["version"], version) }
	}
	deploy("v1")
	s.Hub.Put(t, fixtures.MakeDefinition(s.Name), fixtures.MakeAddOn(s.Name, s.Name).Config(fixtures.Templates, "", s.Name))
	harness.WaitFor(t, s.Managed, settings, runs("v1"))

	s.Hub.Patch(t, ref.Cluster(s.Name), "spec: {hubAcceptsClient: false}")
	s.Hub.WaitCondition(t, ref.Cluster(s.Name), accepted, "False", "HubClusterAdminDenied")
	harness.Eventually(t, func() error {
		return s.may(false, s.token(), "list "+works+" "+s.Name, "patch "+works+"/status "+s.Name,
			"update leases.coordination.k8s.io "+s.Name+" managed-cluster-lease", "patch managedclusters.cluster.open-cluster-management.io/status default "+s.Name)
	})
	deploy("v2")
	s.Hub.WaitCondition(t, ref.Addon(s.Name, s.Name), api.PausedCondition, "True", "")
	// The agent's watch is still open, so nobody else may write a work either.
	harness.Eventually(t, func() error {
		return harness.Contains(fmt.Sprint(dryRun(t, s.Hub.Client, fixtures.MakeWork(s.Name, "direct", fixtures.MakeConfigMap("default", "x")))), "is cut off")
	})
	harness.Consistently(t, window, func() error { return runs("v1")(harness.Get[corev1.ConfigMap](t, s.Managed, settings)) })
	s.admin(1, "why "+s.Name+"/"+s.Name, "is cut off", "kubectl pennant accept "+s.Name)
	s.join(2, "", "is cut off")

	s.admin(0, "accept "+s.Name)
	harness.WaitFor(t, s.Managed, settings, runs("v2"))

	s.admin(0, "unjoin "+s.Name+" --abandon --yes")
	for _, object := range []ref.Object{
		ref.To("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", "pennant:cluster:"+s.Name),
		ref.To("rbac.authorization.k8s.io/v1", "RoleBinding", s.Name, "pennant:cluster:"+s.Name),
		ref.To("rbac.authorization.k8s.io/v1", "RoleBinding", s.Name, "pennant:cluster:"+s.Name+":renew"),
	} {
		s.Hub.WaitGone(t, object)
	}
}

// dryRun asks whether the server would create an object.
func dryRun(t *testing.T, client *devfleet.Client, manifest fixtures.Manifest) error {
	t.Helper()
	resource, err := client.Resource(harness.Ref(manifest))
	harness.Check(t, err)
	_, err = resource.Create(t.Context(), manifest.Unstructured(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func TestClusterRegisterCannotReachBeyondClusters(t *testing.T) {
	t.Parallel()
	s := newSite(t, cappedHub(t), "")
	access, err := s.Hub.AccessAs(t.Context(), "pennant", "cluster-register")
	harness.Check(t, err)
	register, other := s.client(access.Token), s.Hub.NewNamespace(t)
	refused := func(err error) error {
		if err == nil {
			return errors.New("it was allowed")
		}
		return harness.Contains(err.Error(), "cluster-register may")
	}
	harness.Eventually(t, func() error {
		_, err := (&devfleet.Server{Client: register}).AccessAs(t.Context(), "pennant", "addon-healthcheck")
		return refused(err)
	})
	harness.Check(t, refused(register.Patch(t.Context(), ref.To("v1", "Namespace", "", other), "metadata: {labels: {open-cluster-management.io/cluster-name: "+other+"}}")))
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1"
	for _, object := range []string{
		`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: ` + other + `, name: pennant-agent}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: pennant, name: pennant-join-x}}`,
		`{` + rbac + `, kind: Role, metadata: {namespace: pennant, name: pennant-join-x}, rules: [{apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}]}`,
		`{` + rbac + `, kind: ClusterRoleBinding, metadata: {name: "pennant:cluster:x"}, roleRef: {kind: ClusterRole, name: "pennant:pennant:cluster-register:pennant"}}`,
	} {
		if err := refused(dryRun(t, register, fixtures.FromYAML(object))); err != nil {
			t.Errorf("%s: %v", object, err)
		}
	}
	harness.Check(t, s.may(false, access.Token, "get secrets pennant", "list secrets"))
}
