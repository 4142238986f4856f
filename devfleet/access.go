package devfleet

import (
	"context"
	"fmt"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Access is one identity's way to an API server.
type Access struct {
	// Name names the context in a kubeconfig.
	Name  string
	URL   string
	CA    []byte
	Token string
}

// Config returns a client configuration that has no rate limit.
func (a Access) Config() *rest.Config {
	return &rest.Config{
		Host:            a.URL,
		BearerToken:     a.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: a.CA},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// Kubeconfig returns the access as a kubeconfig with one cluster, user and
// context, all called Name.
func (a Access) Kubeconfig() clientcmdapi.Config {
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{a.Name: {Server: a.URL, CertificateAuthorityData: a.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{a.Name: {Token: a.Token}},
		Contexts:       map[string]*clientcmdapi.Context{a.Name: {Cluster: a.Name, AuthInfo: a.Name}},
		CurrentContext: a.Name,
	}
}

// WriteKubeconfig replaces the file at path in one step, as a kubelet replaces
// a mounted Secret.
func (a Access) WriteKubeconfig(path string) error {
	if err := clientcmd.WriteToFile(a.Kubeconfig(), path+".new"); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// AccessAs returns the access of an existing ServiceAccount, with a new token.
func (s *Server) AccessAs(ctx context.Context, namespace, account string) (Access, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(credentialLifetime.Seconds()))},
	}
	issued, err := s.Kube.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return Access{}, fmt.Errorf("issuing a token for %s/%s on %s: %w", namespace, account, s.Name, err)
	}
	return s.accessWith(issued.Status.Token), nil
}

func (s *Server) accessWith(token string) Access {
	access := s.Admin
	access.Token = token
	return access
}
