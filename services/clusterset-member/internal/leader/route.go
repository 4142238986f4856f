// Package leader talks to the leaders of a ClusterSet. Each announce and each
// withdrawal runs in a goroutine and over a connection of its own, with a
// deadline on every call, so that no leader can delay another.
package leader

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const maxServerLength = 1024

// SecretKeys are the keys that a leader's Secret must have.
var SecretKeys = []string{corev1.ServiceAccountRootCAKey, corev1.ServiceAccountTokenKey}

// Route is a checked address and credentials for a leader. Routes are comparable.
type Route struct {
	server string
	ca     string
	token  string
}

// String keeps the token out of logs.
func (r Route) String() string { return r.server }

// NewRoute checks a leader's server and Secret. secret is nil if there is none of that name.
func NewRoute(server, secretName string, secret *corev1.Secret) (Route, error) {
	if err := checkServer(server); err != nil {
		return Route{}, err
	}
	switch {
	case secretName == "":
		return Route{}, errors.New("the leader's secret is empty; name a Secret with the keys ca.crt and token")
	case secret == nil:
		return Route{}, fmt.Errorf("the Secret %.253q is not found in the ClusterSet's namespace", secretName)
	}
	for _, key := range SecretKeys {
		if strings.TrimSpace(string(secret.Data[key])) == "" {
			return Route{}, fmt.Errorf("the Secret %q has no %s", secretName, key)
		}
	}
	route := Route{
		server: strings.TrimSuffix(server, "/"),
		ca:     string(secret.Data[corev1.ServiceAccountRootCAKey]),
		token:  strings.TrimSpace(string(secret.Data[corev1.ServiceAccountTokenKey])),
	}
	if _, ok := route.roots(); !ok {
		return Route{}, fmt.Errorf("the Secret %q has no PEM certificate in ca.crt", secretName)
	}
	if strings.ContainsFunc(route.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Route{}, fmt.Errorf("the Secret %q has a token that is not one word of printable ASCII", secretName)
	}
	return route, nil
}

// checkServer does not quote the address, which might hold a password.
func checkServer(server string) error {
	switch {
	case server == "":
		return errors.New("the leader's server is empty; set it to the https URL of its API server")
	case len(server) > maxServerLength:
		return fmt.Errorf("the leader's server is longer than %d bytes", maxServerLength)
	}
	u, err := url.Parse(server)
	switch {
	case err != nil || u.Scheme != "https" || u.Hostname() == "":
		return errors.New("the leader's server is not an https URL; write it as https://host:port")
	case u.User != nil || strings.ContainsAny(server, "?#"):
		return errors.New("the leader's server must have no user, query or fragment")
	}
	return nil
}

func (r Route) roots() (*x509.CertPool, bool) {
	pool := x509.NewCertPool()
	return pool, pool.AppendCertsFromPEM([]byte(r.ca))
}
