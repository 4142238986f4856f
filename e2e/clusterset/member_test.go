// Package clusterset tests the built clusterset-member against real API servers.
// The leaders run no Antrea controller or webhook.
package clusterset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/multicluster"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) { harness.Main(m) }

var (
	statusWrites = proxy.Resource("clustersets/status")
	deletes      = proxy.Verb("delete")
	renewals     = proxy.Verb("patch")
)

// member is the cluster "east", which joins the ClusterSet "prod".
type member struct {
	*harness.Server
	service   *harness.Service
	namespace string
	set       ref.Object
}

func newMember(t *testing.T, options ...harness.Option) *member {
	t.Helper()
	return newMemberOn(t, harness.Managed(t), options...)
}

func newMemberOn(t *testing.T, server *harness.Server, options ...harness.Option) *member {
	t.Helper()
	m := &member{Server: server, namespace: server.NewNamespace(t)}
	m.set = ref.ClusterSet(m.namespace, "prod")
	m.service = server.Start(t, "clusterset-member", append(options, harness.Namespace(m.namespace), harness.Proxied())...)
	return m
}

func (m *member) hubSecret() ref.Object { return ref.To("v1", "Secret", m.namespace, "hub") }

func (m *member) putSecret(t *testing.T, name string, access devfleet.Access) {
	t.Helper()
	m.Put(t, fixtures.MakeSecret(m.namespace, name).StringData("ca.crt", string(access.CA)).StringData("token", access.Token))
}

func leaderList(leaders ...*leader) string {
	var entries []string
	for _, l := range leaders {
		entries = append(entries, fmt.Sprintf("{clusterID: %s, server: %q, secret: %[1]s}", l.id, l.URL))
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

// create applies a ClusterSet. identity is the start of its spec, in YAML's flow style.
func (m *member) create(t *testing.T, set ref.Object, identity string, leaders ...*leader) {
	t.Helper()
	m.Apply(t, `
apiVersion: %s
kind: ClusterSet
metadata: {namespace: %s, name: %s}
spec: {%s namespace: %s, leaders: %s}`, set.APIVersion, set.Namespace, set.Name, identity, leaders[0].namespace, leaderList(leaders...))
}

const east = "clusterID: east,"

// join waits until every leader is connected and the first is elected.
func (m *member) join(t *testing.T, leaders ...*leader) {
	t.Helper()
	// Alone at first, it is elected however slow the machine is.
	m.create(t, m.set, east, leaders[0])
	want := []string{leaders[0].id + " True elected"}
	m.waitLeaders(t, want...)
	m.create(t, m.set, east, leaders...)
	for _, l := range leaders[1:] {
		want = append(want, l.id+" True")
	}
	m.waitLeaders(t, want...)
}

// leave deletes the ClusterSet, which must outlast its announces on the leaders.
func (m *member) leave(t *testing.T, leaders ...*leader) {
	t.Helper()
	m.Delete(t, m.set)
	m.WaitGone(t, m.set)
	for _, l := range leaders {
		harness.Check(t, l.CheckGone(t.Context(), l.announce))
	}
}

// waitLeaders waits for a current status whose leaders read like "hub True elected", "standby False".
func (m *member) waitLeaders(t *testing.T, want ...string) *v1alpha2.ClusterSet {
	t.Helper()
	return harness.WaitFor(t, m.Server, m.set, func(set *v1alpha2.ClusterSet) error {
		var got []string
		for _, leader := range set.Status.ClusterStatuses {
			line := fmt.Sprint(leader.ClusterID, " ", leader.Conditions[0].Status)
			if leader.Conditions[1].Status == metav1.ConditionTrue {
				line += " elected"
			}
			got = append(got, line)
		}
		if strings.Count(strings.Join(got, ""), " elected") > 1 {
			t.Fatalf("several leaders are elected: %q", got)
		}
		if !cmp.Equal(got, want) || set.Status.ObservedGeneration != set.Generation {
			return fmt.Errorf("leaders are %q at generation %d, want %q", got, set.Status.ObservedGeneration, want)
		}
		return nil
	})
}

// waitCause waits until the only leader is disconnected for a cause.
func (m *member) waitCause(t *testing.T, cause string) {
	t.Helper()
	harness.WaitFor(t, m.Server, m.set, func(set *v1alpha2.ClusterSet) error {
		if len(set.Status.ClusterStatuses) != 1 {
			return fmt.Errorf("status is %+v", set.Status)
		}
		ready, overall := set.Status.ClusterStatuses[0].Conditions[0], set.Status.Conditions[0]
		if ready.Status != "False" || ready.Reason != "Disconnected" || !strings.Contains(ready.Message, cause) || overall.Status != "False" {
			return fmt.Errorf("the leader has %+v and the set %+v, want both False with %q", ready, overall, cause)
		}
		return nil
	})
}

// waitRefused waits until a ClusterSet as a whole is not Ready for a cause.
func (m *member) waitRefused(t *testing.T, set ref.Object, reason, cause string) {
	t.Helper()
	harness.Eventually(t, func() error {
		ready, err := m.CheckCondition(t.Context(), set, "Ready", "False", reason)
		if err == nil && !strings.Contains(ready.Message, cause) {
			err = fmt.Errorf("the message is %q, want %q in it", ready.Message, cause)
		}
		return err
	})
}

func (m *member) waitEvent(t *testing.T, reason, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		events, err := m.Kube.EventsV1().Events(m.namespace).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, event := range events.Items {
			if event.Reason == reason && strings.Contains(event.Note, text) && event.Regarding.Kind == "ClusterSet" {
				return nil
			}
		}
		return fmt.Errorf("no %s Event with %q among %d", reason, text, len(events.Items))
	})
}

func (m *member) waitMetric(t *testing.T, want float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := m.service.Metric(t, "pennant_clusterset_"+name, labels...); got != want {
			return fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

// claim applies a ClusterClaim in the shape that its version has in Antrea.
func (m *member) claim(t *testing.T, version, key, value string) {
	t.Helper()
	name, keyField := key, ""
	if version == "v1alpha1" {
		name, keyField = "claim-"+strings.ToLower(key), "name: "+key
	}
	m.Apply(t, `
apiVersion: %s/%s
kind: ClusterClaim
metadata: {namespace: %s, name: %s}
value: %s
%s`, multicluster.Group, version, m.namespace, name, value, keyField)
}
