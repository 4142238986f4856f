// Package registration_test checks the hub credentials and rights that
// addon-deploy issues. The tests play stock's add-on manager and registration
// agent, so they run without stock.
package registration_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	addonGroup = "addon.open-cluster-management.io"
	addonAPI   = addonGroup + "/v1alpha1"
	rbacAPI    = "rbac.authorization.k8s.io/v1"
	ocm        = "system:open-cluster-management:"

	// window is how long a test watches for something that must not happen.
	window = time.Second
)

// fixture is an add-on that is handed to Pennant, and a cluster of the same name
// that has it.
type fixture struct {
	t        *testing.T
	hub      *harness.Server
	deployer *harness.Service
	name     string
}

func registering() []harness.Option {
	return []harness.Option{harness.Mode("beside-ocm"), harness.Args("--registration"), harness.Values(
		"registration.enabled=true", "registration.roles={configmaps,secrets}",
		"registration.signers={example.com/agents}")}
}

func newFixture(t *testing.T, registration ...string) *fixture {
	t.Helper()
	t.Parallel()
	hub := harness.Hub(t)
	return define(t, hub, hub.Shared(t, "addon-deploy", registering()...), registration...)
}

func define(t *testing.T, hub *harness.Server, deployer *harness.Service, registration ...string) *fixture {
	t.Helper()
	f := &fixture{t: t, hub: hub, deployer: deployer, name: harness.Name(t)}
	for _, resource := range []string{"configmaps", "secrets", "pods"} {
		hub.Apply(t, `{apiVersion: %s, kind: ClusterRole, metadata: {name: %s}, rules: [{apiGroups: [""], resources: [%[2]s], verbs: [get]}]}`, rbacAPI, resource)
	}
	hub.Put(t, fixtures.MakeDefinition(f.name).Managed())
	f.setRegistration(registration...)
	f.install(f.name)
	return f
}

func (f *fixture) setRegistration(registration ...string) {
	f.t.Helper()
	f.hub.Put(f.t, fixtures.MakeTemplate(f.name, fixtures.MakeConfigMap("default", "settings")).
		Merge("spec: {registration: [%s]}", strings.Join(registration, ", ")))
}

// install joins a cluster, gives it the add-on, and releases the template to it.
func (f *fixture) install(cluster string) {
	f.t.Helper()
	f.hub.JoinAs(f.t, cluster, nil)
	f.hub.Put(f.t, fixtures.MakeAddOn(cluster, f.name).Config(fixtures.Templates, "", f.name))
	f.hub.PatchStatus(f.t, ref.Addon(cluster, f.name), `
status:
  configReferences: [{group: %s, resource: addontemplates, name: %s, desiredConfig: {name: %[2]s, specHash: ""}}]
  conditions: [{type: Configured, status: "True", reason: ByStock, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]`, addonGroup, f.name)
}

func kubeClient(permissions ...string) string {
	return "{type: KubeClient, kubeClient: {hubPermissions: [" + strings.Join(permissions, ", ") + "]}}"
}

func currentCluster(role string) string {
	return "{type: CurrentCluster, currentCluster: {clusterRoleName: " + role + "}}"
}

func customSigner(signer, ca string) string {
	return fmt.Sprintf("{type: CustomSigner, customSigner: {signerName: %s, signingCA: {name: %s}}}", signer, ca)
}

func (f *fixture) addon() ref.Object { return ref.Addon(f.name, f.name) }

// agent is the subject of the add-on's agent on a cluster.
func (f *fixture) agent(cluster string) addonv1alpha1.Subject {
	group := ocm + "cluster:" + cluster + ":addon:" + f.name
	return addonv1alpha1.Subject{User: group + ":agent:" + f.name + "-agent", Groups: []string{group, ocm + "addon:" + f.name}}
}

func (f *fixture) waitRegistration(status metav1.ConditionStatus, reason, text string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		condition, err := f.hub.CheckCondition(f.t.Context(), f.addon(), "RegistrationApplied", status, reason)
		if err == nil && !strings.Contains(condition.Message, text) {
			return fmt.Errorf("the message is %q, want %q in it", condition.Message, text)
		}
		return err
	})
}

func equal[T any](want, got T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("(-want +got):\n%s", diff)
	}
	return nil
}
