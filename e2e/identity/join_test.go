package identity_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/satoken"
)

func TestClusterJoinsWithATokenAndStaysAvailableThroughRenewals(t *testing.T) {
	t.Parallel()
	s := newSite(t, cappedHub(t), harness.Name(t))
	token := s.admin(0, "token create --labels env=prod --ttl 8h", "The hub limits tokens to 1h", "kubectl pennant accept")
	s.giveToken(token)
	service := s.startIdentity("--max-age=2s")

	s.Hub.WaitCondition(t, ref.Cluster(s.Name), accepted, "False", "AwaitingAcceptance")
	s.admin(1, "why "+s.Name, "waits to be accepted", "kubectl pennant accept "+s.Name)
	s.admin(0, "token list", "UsedUp", s.Name)
	service.WaitLog(t, "the hub does not accept this cluster")
	if _, err := s.Managed.Get(t.Context(), s.secret(credential.AgentsSecret)); err == nil {
		t.Fatal("the agents have a credential before the cluster is accepted")
	}
	s.admin(2, "accept "+s.Name+" --cluster-id other", "has the ID")
	s.admin(0, "accept "+s.Name, "is accepted")
	s.Hub.Patch(t, ref.Cluster(s.Name), "spec: {leaseDurationSeconds: 5}")

	lease := s.startAgent("addon-lease")
	since := s.Hub.WaitCondition(t, ref.Cluster(s.Name), available, "True", "").LastTransitionTime
	s.awaitRenewals(3)
	if now := s.Hub.WaitCondition(t, ref.Cluster(s.Name), available, "True", ""); !now.LastTransitionTime.Equal(&since) {
		t.Errorf("the cluster's availability changed at %s", now.LastTransitionTime)
	}
	if starts := strings.Count(lease.Logs(), `"serving"`); starts != 1 {
		t.Errorf("addon-lease started %d times", starts)
	}
	if claims, _ := satoken.Parse(s.token()); claims.Expires.Sub(satoken.Issued(s.token())) > time.Hour {
		t.Errorf("the token lasts until %s, so the hub has no cap", claims.Expires)
	}
	if cluster := s.cluster(); cluster.Labels["env"] != "prod" || api.SecondHolder(cluster) != "" {
		t.Errorf("the cluster has the labels %v and the annotations %v", cluster.Labels, cluster.Annotations)
	}
	harness.Check(t, s.may(false, s.token(),
		"create serviceaccounts/token "+s.Name, "get secrets "+s.Name, "patch managedclusters.cluster.open-cluster-management.io", "list "+works+" default"))
	for _, logs := range []string{service.Logs(), s.Hub.Shared(t, "cluster-register").Logs()} {
		if strings.Contains(logs, "eyJhbGci") || strings.Contains(logs, "pennant1.") {
			t.Errorf("a token is in a log:\n%s", logs)
		}
	}
}

// applicant asks to join as cluster-identity does, with fields of the test's choice.
type applicant struct {
	t        *testing.T
	token    credential.JoinToken
	requests *credential.Requests
}

func apply(t *testing.T, hub *harness.Server, flags string) applicant {
	t.Helper()
	token, err := credential.ParseJoinToken(pennant(t, hub.Kubeconfig, 0, "token create "+flags))
	harness.Check(t, err)
	config := token.Config()
	config.BearerToken, config.QPS = token.Bearer, -1
	connection, err := rest.HTTPClientFor(config)
	harness.Check(t, err)
	client, err := credential.NewClient(config, connection)
	harness.Check(t, err)
	return applicant{t, token, client.Requests(token.Namespace)}
}

// send returns a function that waits for the refusal, which is "" for a cluster that is admitted.
func (a applicant) send(cluster string, edits ...func(*identity.Request)) func() string {
	a.t.Helper()
	name := harness.Name(a.t)
	request := identity.Request{
		Cluster: cluster, ClusterID: "id", JoinToken: a.token.Name, Serial: 1,
		IdentityKey: credential.NewSigningKey().Public(), SealingKey: credential.NewSealingKey().Public(),
	}
	for _, edit := range edits {
		edit(&request)
	}
	object := &identity.CredentialRequest{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"env": "mine"}}, Spec: credential.SigningKey(a.token.Key).Sign(name, request),
	}
	harness.Eventually(a.t, func() error {
		_, err := a.requests.Create(a.t.Context(), object, metav1.CreateOptions{})
		return err
	})
	return func() string {
		harness.Eventually(a.t, func() (err error) {
			if object, err = a.requests.Get(a.t.Context(), name, metav1.GetOptions{}); err == nil && object.Status.SealingKey == "" {
				err = errors.New("there is no answer")
			}
			return err
		})
		if (object.Status.Refusal == "") != (len(object.Status.Credentials) > 0) {
			a.t.Errorf("the answer is %+v", object.Status)
		}
		return object.Status.Refusal
	}
}

func TestJoinTokenGetsOnlyWhatItWasMadeFor(t *testing.T) {
	t.Parallel()
	hub := cappedHub(t)
	existing, other, first := hub.Join(t, nil), hub.NewNamespace(t), harness.Name(t)
	left, prepared := harness.Name(t), harness.Name(t)
	hub.Apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s: %[1]s}}}`, left, clusterv1.ClusterNameLabelKey)
	hub.Apply(t, `{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: %s}, spec: {hubAcceptsClient: true}}`, prepared)
	a, generous, pinned := apply(t, hub, "--uses 3 --labels env=dev"), apply(t, hub, "--accept"), apply(t, hub, "--cluster "+existing.Name)

	var key identity.PublicKey
	if refusal := a.send(first, func(r *identity.Request) { key = r.IdentityKey })(); refusal != "" {
		t.Fatal(refusal)
	}
	cluster := harness.Get[clusterv1.ManagedCluster](t, hub, ref.Cluster(first))
	if cluster.Spec.HubAcceptsClient || fmt.Sprint(cluster.Labels) != "map[env:dev]" {
		t.Errorf("the cluster has the spec %+v and the labels %v", cluster.Spec, cluster.Labels)
	}
	for _, c := range []struct {
		refusal func() string
		want    string
	}{
		{a.send(existing.Name), "is taken"},
		{pinned.send(existing.Name), "is taken"},
		{pinned.send(harness.Name(t)), "is for the cluster"},
		{a.send(first), "is taken"},
		{a.send(first, func(r *identity.Request) { r.IdentityKey = key }), "is taken"},
		{a.send(left), "is taken"},
		{a.send(prepared), "is taken"},
		{a.send(other), "serves another purpose"},
		{a.send("pennant"), "serves another purpose"},
		{a.send("kube-later"), "kept for Kubernetes"},
		{a.send(harness.Name(t), func(r *identity.Request) { r.JoinToken = generous.token.Name }), "no such join token"},
	} {
		if got := c.refusal(); !strings.Contains(got, c.want) {
			t.Errorf("the refusal is %q, want %q", got, c.want)
		}
	}

	// Of many at once, as many get in as the token has uses left.
	var answers []func() string
	for range 5 {
		answers = append(answers, a.send(harness.Name(t)))
	}
	var refusals []string
	for _, answer := range answers {
		refusals = append(refusals, answer())
	}
	if n := strings.Count(strings.Join(refusals, ""), "is used up"); n != 3 {
		t.Errorf("%d of 5 were refused, want 3: %s", n, refusals)
	}

	s := newSite(t, hub, first)
	const requests = "credentialrequests.identity.pennant.dev"
	harness.Check(t, s.may(false, a.token.Bearer, "list "+requests+" pennant", "patch "+requests+" pennant", "get "+requests+" "+first,
		"get secrets pennant", "get secrets "+first, "get managedclusters.cluster.open-cluster-management.io", "get jointokens.identity.pennant.dev"))
	s.admin(0, "token revoke "+a.token.Name, "is revoked", first)
	s.waitDead(a.token.Bearer)
	s.admin(2, "token revoke "+a.token.Name, "has no join token")
}

func TestAnExpiredTokenSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t, cappedHub(t), harness.Name(t))
	text := s.admin(0, "token create --ttl 15s")
	token, err := credential.ParseJoinToken(text)
	harness.Check(t, err)
	s.giveToken(text[:len(text)/2])
	service := s.startIdentity()
	service.WaitLog(t, "cut short or damaged")
	s.waitDead(token.Bearer)
	s.giveToken(text)
	service.WaitLog(t, "the join token has expired or been revoked")
	s.admin(0, "token list", token.Name+" Expired")
}

func TestClaimsAndCapacityReachTheHubOnChange(t *testing.T) {
	t.Parallel()
	s, _ := joined(t)
	claim := ref.To("cluster.open-cluster-management.io/v1alpha1", "ClusterClaim", "", "region")
	reported := func(want string) {
		t.Helper()
		harness.WaitFor(t, s.Hub, ref.Cluster(s.Name), func(cluster *clusterv1.ManagedCluster) error {
			capacity, allocatable := cluster.Status.Capacity["cpu"], cluster.Status.Allocatable["cpu"]
			return harness.Contains(fmt.Sprintf("%v %s %s", cluster.Status.ClusterClaims, capacity.String(), allocatable.String()), want)
		})
	}
	s.Managed.Apply(t, `{apiVersion: %s, kind: ClusterClaim, metadata: {name: region}, spec: {value: eu}}`, claim.APIVersion)
	s.Managed.Apply(t, `{apiVersion: v1, kind: Node, metadata: {name: n1}}`)
	s.Managed.PatchStatus(t, ref.To("v1", "Node", "", "n1"), `status: {capacity: {cpu: "4"}, allocatable: {cpu: "3"}}`)
	reported("[{region eu}] 4 3")
	s.Managed.Delete(t, claim)
	s.Managed.Patch(t, ref.To("v1", "Node", "", "n1"), "spec: {unschedulable: true}")
	reported("[] 4 0")
}
