package credential

import (
	"cmp"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The Secrets in the agents' namespace, unless their charts name others.
const (
	// AgentsSecret is what the agents mount.
	AgentsSecret = "pennant-hub-kubeconfig"
	// IdentitySecret holds cluster-identity's keys. No pod mounts it.
	IdentitySecret = "pennant-identity"
	// JoinTokenSecret holds a join token under TokenKey.
	JoinTokenSecret = "pennant-join-token"
)

// The keys of a Secret that reaches the hub.
const (
	KubeconfigKey = "kubeconfig"
	TokenKey      = "token"
)

// Address is how a cluster reaches the hub and recognises it.
type Address struct {
	Server        string `json:"server"`
	TLSServerName string `json:"tlsServerName,omitempty"`
	// CA is empty for a hub with a publicly trusted certificate.
	CA []byte `json:"ca,omitempty"`
	// Proxy is a kubeconfig's proxy-url.
	Proxy string `json:"proxy,omitempty"`
}

// Config returns a client configuration that has no credential.
func (a Address) Config() *rest.Config {
	config := &rest.Config{Host: a.Server, TLSClientConfig: rest.TLSClientConfig{ServerName: a.TLSServerName, CAData: a.CA}}
	if a.Proxy != "" {
		config.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(a.Proxy) }
	}
	return config
}

// Kubeconfig returns a kubeconfig for the hub, as the given user.
func (a Address) Kubeconfig(user clientcmdapi.AuthInfo) ([]byte, error) {
	const name = "hub"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: a.Server, TLSServerName: a.TLSServerName, CertificateAuthorityData: a.CA, ProxyURL: a.Proxy}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: &user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

// ReadSecret returns what the data of a Secret gives to reach the hub, and nothing
// where it makes no sense. It takes only the Secret's own data: a kubeconfig may name
// programs to run and files to read.
func ReadSecret(data map[string][]byte) (address Address, token string) {
	cluster, user := current(data[KubeconfigKey])
	if cluster != nil {
		address = Address{cluster.Server, cluster.TLSServerName, cluster.CertificateAuthorityData, cluster.ProxyURL}
		if cluster.CertificateAuthority != "" {
			address.CA = data[cluster.CertificateAuthority]
		}
	}
	if user != nil {
		token = cmp.Or(string(data[user.TokenFile]), user.Token)
	}
	return address, token
}

// Renewable returns the data of a Secret whose kubeconfig reads its token from the file
// beside it. A running client rereads that file, so a renewal restarts nothing.
func (a Address) Renewable(token string) (map[string][]byte, error) {
	kubeconfig, err := a.Kubeconfig(clientcmdapi.AuthInfo{TokenFile: TokenKey})
	return map[string][]byte{KubeconfigKey: kubeconfig, TokenKey: []byte(token)}, err
}

func current(kubeconfig []byte) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return nil, nil
	}
	context := config.Contexts[config.CurrentContext]
	return config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
}
