package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	dockerConfigKey = corev1.DockerConfigJsonKey
	caKey           = "ca.crt"
)

// dockerHub lists the names of one registry. "docker login" uses the first.
var dockerHub = []string{"index.docker.io", "registry-1.docker.io", "docker.io"}

// access is what a Secret gives for reaching a server.
type access struct {
	transport *http.Transport
	// credential returns the empty one for a host that the Secret does not cover.
	credential auth.CredentialFunc
}

func newAccess(secret map[string][]byte) (access, error) {
	// A file that was written with echo ends in a newline, which no password does.
	field := func(key string) string { return strings.TrimRight(string(secret[key]), "\r\n") }
	basic := auth.Credential{Username: field("username"), Password: field("password")}
	a := access{
		transport:  http.DefaultTransport.(*http.Transport).Clone(),
		credential: func(context.Context, string) (auth.Credential, error) { return basic, nil },
	}
	if config := secret[dockerConfigKey]; config != nil {
		store, err := credentials.NewMemoryStoreFromDockerConfig(config)
		if err != nil {
			return a, fmt.Errorf("%s is not a Docker configuration", dockerConfigKey) // The cause may quote it.
		}
		a.credential = func(ctx context.Context, host string) (found auth.Credential, err error) {
			hosts := []string{host}
			if slices.Contains(dockerHub, host) {
				hosts = dockerHub
			}
			for _, host := range hosts {
				if found, err = store.Get(ctx, host); found != auth.EmptyCredential {
					break
				}
			}
			return found, err
		}
	}
	if ca := secret[caKey]; ca != nil {
		// With the usual roots too: a private registry may send us to public storage.
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM(ca) {
			return a, fmt.Errorf("%s holds no PEM certificate", caKey)
		}
		a.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return a, nil
}

// refusal is an HTTP status that is not 200.
type refusal int

func (r refusal) Error() string {
	text := fmt.Sprintf("the server answered %d %s", int(r), http.StatusText(int(r)))
	if r == http.StatusUnauthorized || r == http.StatusForbidden {
		text += ": check the credentials in spec.source.secretName"
	}
	return text
}

// discreet leaves out of an error what may be secret, such as the signed URL of a
// redirect, and what differs each time, such as a local port.
func discreet(err error) error {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return refusal(response.StatusCode)
	}
	if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return refusal(http.StatusUnauthorized)
	}
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("cannot resolve %s", failure.Name)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
