package clusterset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha1"
)

// leader is a cluster that the member reaches through a proxy, with a Secret named after it.
type leader struct {
	*harness.Server
	*proxy.Proxy
	id, namespace string
	announce      ref.Object
}

func (m *member) newLeader(t *testing.T, id string, server *harness.Server) *leader {
	t.Helper()
	l := &leader{Server: server, Proxy: server.NewProxy(t), id: id}
	l.admit(t, m.namespace+"-set")
	m.putSecret(t, id, l.token(t))
	return l
}

// hub and standby are leaders on two API servers.
func (m *member) hub(t *testing.T) *leader     { return m.newLeader(t, "hub", harness.Hub(t)) }
func (m *member) standby(t *testing.T) *leader { return m.newLeader(t, "standby", harness.Managed(t)) }

// admit grants the member exactly the rights that the manual asks for.
func (l *leader) admit(t *testing.T, namespace string) {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(harness.Fleet(t).Root, "docs/guides/join-a-clusterset.md"))
	harness.Check(t, err)
	_, rights, _ := strings.Cut(string(manual), "```yaml\n")
	rights, _, _ = strings.Cut(rights, "```")

	l.namespace = namespace
	l.announce = ref.To(v1alpha1.GroupVersion.String(), "MemberClusterAnnounce", namespace, "member-announce-from-east")
	harness.Check(t, l.EnsureNamespace(t.Context(), namespace))
	l.Apply(t, strings.ReplaceAll(rights, "antrea-multicluster", namespace))

	client, err := devfleet.NewClient(l.token(t))
	harness.Check(t, err)
	announces := client.Dynamic.Resource(v1alpha1.GroupVersion.WithResource("memberclusterannounces")).Namespace(namespace)
	harness.Eventually(t, func() error {
		if _, err := announces.Get(t.Context(), l.announce.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

func (l *leader) token(t *testing.T) devfleet.Access {
	t.Helper()
	access, err := l.AccessAs(t.Context(), l.namespace, "east")
	harness.Check(t, err)
	return access
}

func (l *leader) announced(t *testing.T) *v1alpha1.MemberClusterAnnounce {
	t.Helper()
	return harness.Get[v1alpha1.MemberClusterAnnounce](t, l.Server, l.announce)
}

// waitRenewal waits until an announce that starts from now on has succeeded.
func (l *leader) waitRenewal(t *testing.T) {
	t.Helper()
	start := time.Now()
	waitRequests(t, l.Proxy, 1, renewals, proxy.Code(200), func(r proxy.Request) bool { return r.Time.After(start) })
}

// keepsAnnounce returns a check that the announce is still the present one.
func (l *leader) keepsAnnounce(t *testing.T) (check func()) {
	t.Helper()
	uid := l.announced(t).UID
	return func() {
		t.Helper()
		if now := l.announced(t).UID; now != uid {
			t.Errorf("the announce on %s was replaced: UID %s, then %s", l.id, uid, now)
		}
	}
}

func waitRequests(t *testing.T, p *proxy.Proxy, want int, matches ...proxy.Match) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := p.Count(matches...); got < want {
			return fmt.Errorf("%d of %d requests, among %v", got, want, p.Requests())
		}
		return nil
	})
}

func wantNone(t *testing.T, p *proxy.Proxy, matches ...proxy.Match) {
	t.Helper()
	if requests := p.Requests(matches...); len(requests) > 0 {
		t.Errorf("unexpected requests: %v", requests)
	}
}
