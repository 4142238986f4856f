// Package kubeclient connects to API servers. All the clients of one Cluster
// share a connection that is measured, traced, and refuses writes for keys that
// this replica has lost.
package kubeclient

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/flowcontrol"

	"pennant.dev/pennant/libs/ocmclient"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/libs/wire"
)

// Cluster is a connection to one API server.
type Cluster struct {
	// Name is the server's role, such as "hub", for messages and metrics.
	Name string
	// Config and HTTP build further clients on the same connection. Config.Host
	// is the server exactly as the kubeconfig spells it.
	Config *rest.Config
	HTTP   *http.Client

	Kube     Kube
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	ocmclient.Clients
}

// New builds the clients for config, without contacting the server. If config
// sets no QPS, there is no client-side rate limit.
func New(name string, config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	if config.QPS > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, max(config.Burst, 1))
	} else {
		config.QPS = -1
	}
	config.WarningHandlerWithContext = debugWarnings{}
	if config.BearerTokenFile != "" {
		// Unlike client-go's default, this rereads the file as soon as a token is refused.
		config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(config.BearerTokenFile)))
		config.BearerToken, config.BearerTokenFile = "", ""
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return guard{watchdog{&restarts{next: telemetry.Transport(name, next)}}}
	})

	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the credentials for the %s cluster: %w", name, err)
	}
	c := &Cluster{Name: name, Config: config, HTTP: client}
	var errs [4]error
	c.Kube, errs[0] = newKube(config, client)
	c.Dynamic, errs[1] = wire.Dynamic(config, client)
	c.Metadata, errs[2] = metadata.NewForConfigAndClient(config, client)
	c.Clients, errs[3] = ocmclient.New(config, client)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("building clients for the %s cluster: %w", name, err)
	}
	return c, nil
}

// Serves asks the server, once, whether it has a resource.
func (c *Cluster) Serves(ctx context.Context, resource schema.GroupVersionResource) (bool, error) {
	path := "/apis/" + resource.GroupVersion().String()
	if resource.Group == "" {
		path = "/api/" + resource.Version
	}
	var served metav1.APIResourceList
	err := c.Kube.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).Into(&served)
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("reaching the %s cluster at %s: %w", c.Name, c.Config.Host, err)
	}
	for _, r := range served.APIResources {
		if r.Name == resource.Resource {
			return true, nil
		}
	}
	return false, nil
}

// guard checks ownership at the last moment before a write leaves the process.
type guard struct{ next http.RoundTripper }

func (g guard) WrappedRoundTripper() http.RoundTripper { return g.next }

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		if err := shard.Check(req.Context()); err != nil {
			if req.Body != nil {
				_ = req.Body.Close() // A RoundTripper's duty.
			}
			return nil, err
		}
	}
	return g.next.RoundTrip(req)
}

// debugWarnings keeps a deprecated API from logging a line for every request.
type debugWarnings struct{}

func (debugWarnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	slog.DebugContext(ctx, "the API server warns", "warning", text)
}
