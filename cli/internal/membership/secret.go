package membership

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/enroll"
)

// SecretName is the Secret that the agents' charts mount by default.
const SecretName = credential.AgentsSecret

// Address is how the agents reach the hub and recognise it.
type Address struct {
	Server, TLSServerName string
	// CA is empty for a hub with a publicly trusted certificate.
	CA []byte
}

// chooseAddress prefers what was asked for, then what the agents use now, and
// then what the administrator uses. So a join that only renews moves nobody.
func chooseAddress(asked, used Address, sameHub bool, admin *rest.Config) (Address, error) {
	admin = rest.CopyConfig(admin)
	if err := rest.LoadTLSFiles(admin); err != nil {
		return Address{}, err
	}
	chosen, verified := Address{admin.Host, admin.ServerName, admin.CAData}, !admin.Insecure
	switch server := cmp.Or(asked.Server, used.Server, admin.Host); {
	case server == admin.Host && (verified || !sameHub):
	case server == used.Server && sameHub:
		chosen, verified = used, true
	case server == asked.Server:
		chosen.Server, chosen.TLSServerName = server, ""
	default:
		return Address{}, fmt.Errorf("the cluster's Secret is for a hub at %s, and is not known to this one: "+
			"to go on, name this hub's address with --hub-server", used.Server)
	}
	if len(asked.CA) > 0 {
		chosen.CA, verified = asked.CA, true
	}
	if !verified {
		return Address{}, errors.New("your kubeconfig does not verify the hub's certificate, and the agents must: pass --hub-ca-file")
	}
	return chosen, nil
}

func (a Address) forAgents() credential.Address {
	return credential.Address{Server: a.Server, TLSServerName: a.TLSServerName, CA: a.CA}
}

// warnings tells of an address that cannot work.
func (a Address) warnings() []string {
	if server, err := url.Parse(a.Server); err == nil {
		if ip, _ := netip.ParseAddr(server.Hostname()); ip.IsLoopback() || server.Hostname() == "localhost" {
			return []string{"A pod cannot reach " + a.Server + ". Unless the agents run on this machine, pass --hub-server."}
		}
	}
	return []string{}
}

// newSecret leaves a token that cluster-identity renews where it is, so that no agent restarts.
func newSecret(namespace string, s survey, token string) (_ *corev1.Secret, err error) {
	secret := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: SecretName},
		Data:       map[string][]byte{},
	}
	address, user := s.address.forAgents(), clientcmdapi.AuthInfo{Token: token}
	if s.secret != nil && token != "" && string(s.secret.Data[credential.TokenKey]) == token {
		used, _ := credential.ReadSecret(s.secret.Data)
		address.Proxy, user = used.Proxy, clientcmdapi.AuthInfo{TokenFile: credential.TokenKey}
	}
	secret.Data[credential.KubeconfigKey], err = address.Kubeconfig(user)
	return secret, err
}

// readSecret returns nothing for a Secret that is nil or makes no sense.
func readSecret(secret *corev1.Secret) (Address, string) {
	if secret == nil {
		return Address{}, ""
	}
	address, token := credential.ReadSecret(secret.Data)
	return Address{address.Server, address.TLSServerName, address.CA}, token
}

// accepts reports whether the hub takes a token, which it stops doing when its
// signing key is replaced.
func accepts(ctx context.Context, h *hub.Hub, cluster, token string) bool {
	config := rest.AnonymousClientConfig(h.Config)
	config.BearerToken = token
	agent, err := hub.New(config)
	if err == nil {
		_, err = agent.Clusters.Get(ctx, cluster, metav1.GetOptions{})
	}
	return err == nil || apierrors.IsForbidden(err) // Its rights may have been restored a moment ago.
}

// install puts the Secret on the managed cluster.
func (j Join) install(ctx context.Context, s survey, secret *corev1.Secret) ([]enroll.Change, error) {
	changes := []enroll.Change{
		{Kind: "Namespace", Name: j.Namespace, Action: enroll.Unchanged},
		{Kind: "Secret", Namespace: j.Namespace, Name: SecretName, Action: enroll.Unchanged},
	}
	if s.namespace == nil {
		changes[0].Action = enroll.Created
	}
	if s.secret == nil {
		changes[1].Action = enroll.Created
	} else if !bytes.Equal(s.secret.Data[credential.KubeconfigKey], secret.Data[credential.KubeconfigKey]) {
		changes[1].Action = enroll.Configured
	}
	if j.DryRun {
		return changes, nil
	}

	var err error
	if s.namespace == nil {
		_, err = j.Managed.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: j.Namespace}}, metav1.CreateOptions{})
	}
	switch {
	case err != nil:
	case changes[1].Action == enroll.Created:
		_, err = j.Managed.Secrets(j.Namespace).Create(ctx, secret, metav1.CreateOptions{})
	case changes[1].Action == enroll.Configured:
		_, err = hub.Merge(ctx, j.Managed.Secrets(j.Namespace).Patch, SecretName, map[string]any{"data": secret.Data})
	}
	if err != nil {
		return nil, fmt.Errorf("writing Secret %s/%s on the managed cluster: %s", j.Namespace, SecretName, err.Error())
	}
	return changes, nil
}
