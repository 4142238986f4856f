package leader

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api/multicluster"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha1"
	"pennant.dev/pennant/libs/version"
)

const (
	// maxAnswer is far above any announce, whose annotations are limited to 256 KiB.
	maxAnswer = 1 << 20
	// connectTimeout ends a dial or handshake that has outlived its call. Until
	// then, it may still serve the next one.
	connectTimeout = 2 * callTimeout
)

// Target is one member's announce in one namespace of a leader.
type Target struct {
	Namespace  string
	ClusterSet string
	Member     string
}

func (t Target) owns(announce *v1alpha1.MemberClusterAnnounce) bool {
	return announce.ClusterID == t.Member && announce.ClusterSetID == t.ClusterSet
}

// client reads and writes one announce. It does without client-go, which
// follows redirects, reads answers of any size and puts them into its errors.
type client struct {
	route  Route
	target Target
	// guard fails if this replica must not write.
	guard func() error
	http  *http.Client
}

func newClient(route Route, target Target, guard func() error) *client {
	roots, _ := route.roots() // NewRoute has checked them.
	return &client{route: route, target: target, guard: guard, http: &http.Client{
		// A custom TLS config means HTTP/1.1, in which a call that times out
		// takes its connection with it. The next call cannot hang on the same one.
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     time.Minute,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c *client) close() { c.http.CloseIdleConnections() }

func (c *client) name() string { return multicluster.AnnounceName(c.target.Member) }

func (c *client) get(ctx context.Context) (*v1alpha1.MemberClusterAnnounce, error) {
	return c.call(ctx, http.MethodGet, nil)
}

func (c *client) create(ctx context.Context, leaderID string) (*v1alpha1.MemberClusterAnnounce, error) {
	return c.call(ctx, http.MethodPost, &v1alpha1.MemberClusterAnnounce{
		TypeMeta:        metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "MemberClusterAnnounce"},
		ObjectMeta:      metav1.ObjectMeta{Name: c.name(), Annotations: touched()},
		ClusterID:       c.target.Member,
		ClusterSetID:    c.target.ClusterSet,
		LeaderClusterID: leaderID,
	})
}

// touch renews the announce. A nil leaderID leaves that field as it is.
func (c *client) touch(ctx context.Context, leaderID *string) (*v1alpha1.MemberClusterAnnounce, error) {
	return c.call(ctx, http.MethodPatch, struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		LeaderID *string           `json:"leaderClusterID,omitempty"`
	}{metav1.ObjectMeta{Annotations: touched()}, leaderID})
}

func (c *client) delete(ctx context.Context, announce *v1alpha1.MemberClusterAnnounce) error {
	_, err := c.call(ctx, http.MethodDelete, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &announce.UID, ResourceVersion: &announce.ResourceVersion},
	})
	return err
}

func touched() map[string]string {
	return map[string]string{multicluster.TouchAnnotation: time.Now().UTC().Format(time.RFC3339)}
}

func (c *client) call(ctx context.Context, method string, body any) (*v1alpha1.MemberClusterAnnounce, error) {
	if err := c.guard(); err != nil {
		return nil, fmt.Errorf("%w: %w", errNotOwner, err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := c.request(ctx, method, body)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.transportFailure(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return nil, c.transportFailure(err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, c.refusal(response.StatusCode, answer)
	}
	if method == http.MethodDelete {
		return nil, nil
	}
	announce := &v1alpha1.MemberClusterAnnounce{}
	if json.Unmarshal(answer, announce) != nil || announce.Name != c.name() || announce.UID == "" {
		return nil, fmt.Errorf("%s did not answer with the announce; check that it is a Kubernetes API server", c.route)
	}
	return announce, nil
}

func (c *client) request(ctx context.Context, method string, body any) (*http.Request, error) {
	address := fmt.Sprintf("%s/apis/%s/namespaces/%s/memberclusterannounces",
		c.route.server, v1alpha1.GroupVersion, url.PathEscape(c.target.Namespace))
	if method != http.MethodPost {
		address += "/" + url.PathEscape(c.name())
	}
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return nil, fmt.Errorf("encoding a request to %s: %w", c.route, err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, &payload)
	if err != nil {
		return nil, fmt.Errorf("building a request to %s: %w", c.route, err)
	}
	request.Header.Set("Authorization", "Bearer "+c.route.token)
	request.Header.Set("User-Agent", "clusterset-member/"+version.Version)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", string(types.MergePatchType))
	}
	return request, nil
}
