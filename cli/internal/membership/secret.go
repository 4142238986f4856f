package membership

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/enroll"
)

// The Secret and the key that the agents' charts mount by default.
const (
	SecretName = "pennant-hub-kubeconfig"
	secretKey  = "kubeconfig"
)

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

func newSecret(namespace string, address Address, token string) (*corev1.Secret, error) {
	const name = "hub"
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: address.Server, TLSServerName: address.TLSServerName, CertificateAuthorityData: address.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: SecretName},
		Data:       map[string][]byte{secretKey: kubeconfig},
	}, err
}

// readSecret returns nothing for a Secret that is nil or makes no sense. It takes
// only data from the kubeconfig, which may name programs to run and files to read.
func readSecret(secret *corev1.Secret) (address Address, token string) {
	if secret == nil {
		return address, ""
	}
	config, err := clientcmd.Load(secret.Data[secretKey])
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return address, ""
	}
	current := config.Contexts[config.CurrentContext]
	if cluster := config.Clusters[current.Cluster]; cluster != nil {
		address = Address{cluster.Server, cluster.TLSServerName, cluster.CertificateAuthorityData}
	}
	if user := config.AuthInfos[current.AuthInfo]; user != nil {
		token = user.Token
	}
	return address, token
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
	} else if !bytes.Equal(s.secret.Data[secretKey], secret.Data[secretKey]) {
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
