package cli_test

import (
	"errors"
	"maps"
	"reflect"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// forgotten fails if the hub holds anything of the member but its namespace.
func (m *member) forgotten(more ...ref.Object) {
	m.T.Helper()
	const rbac = "rbac.authorization.k8s.io/v1"
	role := "pennant:cluster:" + m.Name
	for _, object := range append(more,
		ref.Cluster(m.Name), ref.Lease(m.Name, "managed-cluster-lease"), ref.To("v1", "ServiceAccount", m.Name, "pennant-agent"),
		ref.To(rbac, "Role", m.Name, role), ref.To(rbac, "RoleBinding", m.Name, role),
		ref.To(rbac, "ClusterRole", "", role), ref.To(rbac, "ClusterRoleBinding", "", role),
	) {
		harness.Check(m.T, m.Hub.CheckGone(m.T.Context(), object))
	}
}

func TestUnjoinLetsALiveClusterCleanUp(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	addon, work := m.installed(t, deployment("agent", "v1", ""), hook("clean", "ignored")), harness.Name(t)
	m.Hub.Put(t, plainWork(m.Name, work))
	m.Managed.WaitExists(t, ref.ConfigMap(m.Name, work))

	m.Run("unjoin", m.Name, "--dry-run").Want(0, "DELETED from "+m.Name, addon, "hooks run first", work)
	m.Run("unjoin", m.Name).Want(2, "DELETED", "pass --yes")
	m.Hub.KeepsCondition(t, 0, ref.Addon(m.Name, addon), "Available", "True", "")

	// The hook does not finish, so the cluster keeps its rights and its objects.
	m.Eventually([]string{"unjoin", m.Name, "--yes", "--timeout=3s"}, 3, "add-on "+addon, "still joined")
	m.Managed.WaitExists(t, ref.To("batch/v1", "Job", m.Name, "clean"))
	harness.Get[appsv1.Deployment](t, m.Managed, ref.Deployment(m.Name, "agent"))

	// Not on the Job itself, which work-apply would repair.
	m.Hub.Put(t, template(addon, m.Name, deployment("agent", "v1", ""), hook("clean", "")))
	m.Run("unjoin", m.Name, "--yes", "--timeout=90s").Want(0, "revoked")
	m.forgotten(ref.Addon(m.Name, addon), deployWork(m.Name, addon), ref.Work(m.Name, work))
	harness.Check(t, errors.Join(
		m.Managed.CheckGone(t.Context(), ref.Deployment(m.Name, "agent")),
		m.Managed.CheckGone(t.Context(), ref.ConfigMap(m.Name, work)),
	))
	m.Run("unjoin", m.Name, "--yes").Want(0, "nothing to do")

	// The Secret is still there, and its token must not be mistaken for a good one.
	m.join().Want(0, "configured  Secret")
	awaitRefusal(t, m.Name, m.Identity)
}

func TestUnjoinOfAClusterThatIsGone(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	addon := m.installed(t, deployment("agent", "v1", ""), hook("clean", ""))
	m.lose()

	m.Run("why", m.Name+"/"+addon).Want(1, "▶ ✗ Heartbeat", "is lost", "~ Work", "addon-lease")
	m.Run("status", "-l", "test="+m.Name).Want(1, "1 cluster: 1 unknown", "? "+m.Name+"  ManagedClusterLeaseUpdateStopped").Lacks(m.Name + "/" + addon)
	m.Run("rollout", "status", addon).Want(1, "ManagedClusterLeaseUpdateStopped  "+m.Name)
	m.Run("detach", m.Name, "--yes").Want(2, "is not available")

	m.Run("unjoin", m.Name, "--yes").Want(0, "is not available", "left as they are", "hooks do not run")
	m.forgotten(ref.Addon(m.Name, addon), deployWork(m.Name, addon))
	m.Hub.WaitGone(t, ref.Work(m.Name, "addon-"+addon+"-pre-delete")) // addon-deploy may have been late to make it.
	harness.Get[appsv1.Deployment](t, m.Managed, ref.Deployment(m.Name, "agent"))
}

func TestDetachHandsObjectsBack(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	first := m.installed(t, deployment("first", "v1", ""), hook("clean", ""))
	second, work := m.installed(t, deployment("second", "v1", ""), hook("tidy", "")), harness.Name(t)
	m.Hub.Put(t, plainWork(m.Name, work))
	m.Hub.WaitCondition(t, ref.Work(m.Name, work), "Applied", "True", "")

	objects := []ref.Object{ref.Deployment(m.Name, "first"), ref.Deployment(m.Name, "second"), ref.ConfigMap(m.Name, work)}
	// A Deployment's generation will not do, as it also counts the annotation that says who left it.
	type content struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              appsv1.DeploymentSpec `json:"spec"`
		Data              map[string]string     `json:"data"`
	}
	read := func(object ref.Object) *content { return harness.Get[content](t, m.Managed, object) }
	var before []*content
	for _, object := range objects {
		before = append(before, read(object))
	}
	// Without an owner, the garbage collector has no reason to take an object.
	wantFree := func(free int) {
		t.Helper()
		for i, object := range objects {
			after := read(object)
			if after.UID != before[i].UID || after.DeletionTimestamp != nil ||
				!reflect.DeepEqual(after.Spec, before[i].Spec) || !maps.Equal(after.Data, before[i].Data) {
				t.Errorf("%s was replaced or changed", object)
			}
			if owned := len(after.OwnerReferences) > 0; owned != (i >= free) {
				t.Errorf("%s has the owners %v", object, after.OwnerReferences)
			}
		}
	}

	m.Run("detach", m.Name+"/"+first, "--dry-run").Want(0, first).Lacks(second)
	wantFree(0)
	m.Run("detach", m.Name+"/"+first, "--yes").Want(0, "Detached add-on "+first)
	wantFree(1)
	harness.Consistently(t, time.Second, func() error { return m.Hub.CheckGone(t.Context(), ref.Addon(m.Name, first)) })
	m.Run("why", m.Name+"/"+first).Want(2, "it was detached")

	m.Run("detach", m.Name, "--yes").Want(0, "Detached add-on "+second, "Detached work "+work)
	m.Run("unjoin", m.Name, "--yes").Want(0, "has no add-ons or works")
	wantFree(len(objects))
	jobs, err := m.Managed.Kube.BatchV1().Jobs(m.Name).List(t.Context(), metav1.ListOptions{})
	harness.Check(t, err)
	if len(jobs.Items) > 0 {
		t.Errorf("hooks ran: %v", jobs.Items)
	}
}

func TestDetachWaitsForTheAgent(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	addon := m.installed(t, deployment("agent", "v1", ""))
	m.agents["work-apply"].Stop(t)
	m.Eventually([]string{"detach", m.Name + "/" + addon, "--yes", "--timeout=3s"}, 3, "work agent of "+m.Name, "run detach again")
	if work := harness.Get[metav1.PartialObjectMetadata](t, m.Hub, deployWork(m.Name, addon)); work.DeletionTimestamp != nil {
		t.Fatal("the work was deleted before its agent knew to orphan")
	}

	m.agents["work-apply"].Start(t)
	m.Run("detach", m.Name+"/"+addon, "--yes").Want(0)
	if owners := harness.Get[appsv1.Deployment](t, m.Managed, ref.Deployment(m.Name, "agent")).OwnerReferences; len(owners) > 0 {
		t.Errorf("the Deployment has the owners %v", owners)
	}
}

func TestHostedAddOnsAreFollowedToTheirHost(t *testing.T) {
	t.Parallel()
	hub := sharedHub(t)
	host, guest := join(t, hub).online(), join(t, hub).online()
	hosted := func(name string) string {
		addon := harness.Name(t)
		agent := fixtures.MakeDeployment(host.Name, name).Annotation("addon.open-cluster-management.io/hosted-manifest-location", "hosting")
		hub.Put(t, fixtures.MakeTemplate(addon, agent), fixtures.MakeDefinition(addon).Template(addon), fixtures.MakeAddOn(guest.Name, addon).HostedOn(host.Name))
		guest.Eventually([]string{"why", guest.Name + "/" + addon}, 0, "Heartbeat  "+host.Name, host.Name+"/addon-"+addon+"-deploy-hosting-", "1 of 1 pods ready")
		return addon
	}
	kept, dropped := hosted("kept"), hosted("dropped")
	guest.Run("diff", kept).Want(0, "Nothing would change")
	guest.Run("unjoin", host.Name, "--dry-run").Want(0, guest.Name+"/"+kept+" will lose its hosting cluster")

	guest.Run("detach", guest.Name+"/"+kept, "--yes").Want(0)
	guest.Run("unjoin", guest.Name, "--abandon", "--yes").Want(0, "What "+dropped+" runs on its hosting cluster")
	guest.forgotten(ref.Addon(guest.Name, kept), ref.Addon(guest.Name, dropped))
	host.Managed.WaitGone(t, ref.Deployment(host.Name, "dropped"))
	if owners := harness.Get[appsv1.Deployment](t, host.Managed, ref.Deployment(host.Name, "kept")).OwnerReferences; len(owners) > 0 {
		t.Errorf("the Deployment has the owners %v", owners)
	}
}
