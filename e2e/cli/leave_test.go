package cli_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// forgotten fails if the hub holds anything of the member but its namespace.
func (m *member) forgotten(more ...ref.Object) {
	m.t.Helper()
	const rbac = "rbac.authorization.k8s.io/v1"
	role := "pennant:cluster:" + m.Name
	for _, object := range append(more,
		ref.Cluster(m.Name), ref.Lease(m.Name, "managed-cluster-lease"), ref.To("v1", "ServiceAccount", m.Name, "pennant-agent"),
		ref.To(rbac, "Role", m.Name, role), ref.To(rbac, "RoleBinding", m.Name, role),
		ref.To(rbac, "ClusterRole", "", role), ref.To(rbac, "ClusterRoleBinding", "", role),
	) {
		harness.Check(m.t, m.Hub.CheckGone(m.t.Context(), object))
	}
}

func TestUnjoinLetsALiveClusterCleanUp(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	addon, work := m.installed(t, deployment("agent", "v1", ""), hook("clean", "ignored")), harness.Name(t)
	m.Hub.Apply(t, plainWork(m.Name, work))
	m.Managed.WaitExists(t, ref.ConfigMap(m.Name, work))

	m.run("unjoin", m.Name, "--dry-run").want(0, "DELETED from "+m.Name, addon, "hooks run first", work)
	m.run("unjoin", m.Name).want(2, "DELETED", "pass --yes")
	m.Hub.KeepsCondition(t, 0, ref.Addon(m.Name, addon), "Available", "True", "")

	// The hook does not finish, so the cluster keeps its rights and its objects.
	m.eventually([]string{"unjoin", m.Name, "--yes", "--timeout=3s"}, 3, "add-on "+addon, "still joined")
	m.Managed.WaitExists(t, ref.To("batch/v1", "Job", m.Name, "clean"))
	harness.Get[appsv1.Deployment](t, m.Managed, ref.Deployment(m.Name, "agent"))

	// Not on the Job itself, which work-apply would repair.
	m.Hub.Apply(t, template(addon, m.Name, deployment("agent", "v1", ""), hook("clean", "")))
	m.run("unjoin", m.Name, "--yes", "--timeout=90s").want(0, "revoked")
	m.forgotten(ref.Addon(m.Name, addon), deployWork(m.Name, addon), ref.Work(m.Name, work))
	harness.Check(t, errors.Join(
		m.Managed.CheckGone(t.Context(), ref.Deployment(m.Name, "agent")),
		m.Managed.CheckGone(t.Context(), ref.ConfigMap(m.Name, work)),
	))
	m.run("unjoin", m.Name, "--yes").want(0, "nothing to do")

	// The Secret is still there, and its token must not be mistaken for a good one.
	m.join().want(0, "configured  Secret")
	awaitRefusal(t, m.Name, m.Identity)
}

func TestUnjoinOfAClusterThatIsGone(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	addon := m.installed(t, deployment("agent", "v1", ""), hook("clean", ""))
	m.lose()

	m.run("why", m.Name+"/"+addon).want(1, "▶ ✗ Heartbeat", "is lost", "~ Work", "addon-lease")
	m.run("status", "-l", "test="+m.Name).want(1, "1 cluster: 1 unknown", "? "+m.Name+"  ManagedClusterLeaseUpdateStopped").lacks(m.Name + "/" + addon)
	m.run("rollout", "status", addon).want(1, "ManagedClusterLeaseUpdateStopped  "+m.Name)
	m.run("detach", m.Name, "--yes").want(2, "is not available")

	m.run("unjoin", m.Name, "--yes").want(0, "is not available", "left as they are", "hooks do not run")
	m.forgotten(ref.Addon(m.Name, addon), deployWork(m.Name, addon), ref.Work(m.Name, "addon-"+addon+"-pre-delete"))
	harness.Get[appsv1.Deployment](t, m.Managed, ref.Deployment(m.Name, "agent"))
}

func TestDetachHandsObjectsBack(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	first := m.installed(t, deployment("first", "v1", ""), hook("clean", ""))
	second, work := m.installed(t, deployment("second", "v1", ""), hook("tidy", "")), harness.Name(t)
	m.Hub.Apply(t, plainWork(m.Name, work))
	m.Hub.WaitCondition(t, ref.Work(m.Name, work), "Applied", "True", "")

	objects := []ref.Object{ref.Deployment(m.Name, "first"), ref.Deployment(m.Name, "second"), ref.ConfigMap(m.Name, work)}
	read := func(object ref.Object) *metav1.PartialObjectMetadata {
		return harness.Get[metav1.PartialObjectMetadata](t, m.Managed, object)
	}
	var before []*metav1.PartialObjectMetadata
	for _, object := range objects {
		before = append(before, read(object))
	}
	// Without an owner, the garbage collector has no reason to take an object.
	wantFree := func(free int) {
		t.Helper()
		for i, object := range objects {
			after := read(object)
			if after.UID != before[i].UID || after.Generation != before[i].Generation || after.DeletionTimestamp != nil {
				t.Errorf("%s was replaced or changed", object)
			}
			if owned := len(after.OwnerReferences) > 0; owned != (i >= free) {
				t.Errorf("%s has the owners %v", object, after.OwnerReferences)
			}
		}
	}

	m.run("detach", m.Name+"/"+first, "--dry-run").want(0, first).lacks(second)
	wantFree(0)
	m.run("detach", m.Name+"/"+first, "--yes").want(0, "Detached add-on "+first)
	wantFree(1)
	harness.Consistently(t, time.Second, func() error { return m.Hub.CheckGone(t.Context(), ref.Addon(m.Name, first)) })
	m.run("why", m.Name+"/"+first).want(2, "it was detached")

	m.run("detach", m.Name, "--yes").want(0, "Detached add-on "+second, "Detached work "+work)
	m.run("unjoin", m.Name, "--yes").want(0, "has no add-ons or works")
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
	m.eventually([]string{"detach", m.Name + "/" + addon, "--yes", "--timeout=3s"}, 3, "work agent of "+m.Name, "run detach again")
	if work := harness.Get[metav1.PartialObjectMetadata](t, m.Hub, deployWork(m.Name, addon)); work.DeletionTimestamp != nil {
		t.Fatal("the work was deleted before its agent knew to orphan")
	}

	m.agents["work-apply"].Start(t)
	m.run("detach", m.Name+"/"+addon, "--yes").want(0)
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
		manifest := strings.Replace(deployment(name, "v1", ""), "annotations: {", "annotations: {addon.open-cluster-management.io/hosted-manifest-location: hosting, ", 1)
		hub.Apply(t, template(addon, host.Name, manifest)+definition(addon, "")+strings.Replace(installation(guest.Name, addon),
			"metadata: {", "metadata: {annotations: {addon.open-cluster-management.io/hosting-cluster-name: "+host.Name+"}, ", 1))
		guest.eventually([]string{"why", guest.Name + "/" + addon}, 0, "Heartbeat  "+host.Name, host.Name+"/addon-"+addon+"-deploy-hosting-", "1 of 1 pods ready")
		return addon
	}
	kept, dropped := hosted("kept"), hosted("dropped")
	guest.run("diff", kept).want(0, "Nothing would change")
	guest.run("unjoin", host.Name, "--dry-run").want(0, guest.Name+"/"+kept+" will lose its hosting cluster")

	guest.run("detach", guest.Name+"/"+kept, "--yes").want(0)
	guest.run("unjoin", guest.Name, "--abandon", "--yes").want(0, "What "+dropped+" runs on its hosting cluster")
	guest.forgotten(ref.Addon(guest.Name, kept), ref.Addon(guest.Name, dropped))
	host.Managed.WaitGone(t, ref.Deployment(host.Name, "dropped"))
	if owners := harness.Get[appsv1.Deployment](t, host.Managed, ref.Deployment(host.Name, "kept")).OwnerReferences; len(owners) > 0 {
		t.Errorf("the Deployment has the owners %v", owners)
	}
}
