// Package hub is the CLI's access to the hub: its clients, its clock, lists of
// any length, and live copies of them.
package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned/typed/addon/v1alpha1"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned/typed/cluster/v1"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/ocmclient"
	"pennant.dev/pennant/libs/waves"
)

// Short names for what the hub holds.
type (
	// Cluster is a managed cluster.
	Cluster = clusterv1.ManagedCluster
	// Definition is an add-on, for the whole fleet.
	Definition = addonv1alpha1.ClusterManagementAddOn
	// AddOn is an add-on on one cluster.
	AddOn = addonv1alpha1.ManagedClusterAddOn
	// Work is a set of manifests for one cluster.
	Work = workv1.ManifestWork
)

// Hub holds the clients of one hub.
type Hub struct {
	Config      *rest.Config
	Core        coreclient.CoreV1Interface
	Dynamic     dynamic.Interface
	Metadata    metadata.Interface
	Clusters    clusterclient.ManagedClusterInterface
	Definitions addonclient.ClusterManagementAddOnInterface
	Waves       waves.Clients
	// These take a namespace, or "" for all.
	AddOns func(string) addonclient.ManagedClusterAddOnInterface
	Works  func(string) workclient.ManifestWorkInterface
	Leases func(string) coordinationclient.LeaseInterface

	// TraceViewer is where the fleet's traces are shown, as the user gave it, or "".
	TraceViewer string

	ahead atomic.Int64 // Of the hub's clock over ours.
}

// TraceViewerVariable is the environment variable that gives [Hub.TraceViewer].
const TraceViewerVariable = "PENNANT_TRACE_VIEWER"

// New builds the clients, without contacting the hub.
func New(config *rest.Config) (*Hub, error) {
	h := &Hub{Config: config, TraceViewer: os.Getenv(TraceViewerVariable)}
	timed := rest.CopyConfig(config)
	timed.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{next, h} })
	client, err := rest.HTTPClientFor(timed)
	if err != nil {
		return nil, err
	}
	core, coreErr := coreclient.NewForConfigAndClient(config, client)
	generic, genericErr := dynamic.NewForConfigAndClient(config, client)
	meta, metaErr := metadata.NewForConfigAndClient(config, client)
	ocm, ocmErr := ocmclient.New(config, client)
	leases, leasesErr := coordinationclient.NewForConfigAndClient(config, client)
	pacing, pacingErr := newWaves(config)
	if err := errors.Join(coreErr, genericErr, metaErr, ocmErr, leasesErr, pacingErr); err != nil {
		return nil, err
	}
	clusters, addons, works := ocm.Cluster.ClusterV1(), ocm.Addon.AddonV1alpha1(), ocm.Work.WorkV1()
	h.Core, h.Dynamic, h.Clusters, h.Definitions = core, generic, clusters.ManagedClusters(), addons.ClusterManagementAddOns()
	h.AddOns, h.Works, h.Leases, h.Metadata, h.Waves = addons.ManagedClusterAddOns, works.ManifestWorks, leases.Leases, meta, pacing
	return h, nil
}

// Now returns the time on the hub's clock, to about a second. Leases are judged
// by it, so that a laptop with a wrong clock does not see them expire.
func (h *Hub) Now() time.Time { return time.Now().Add(time.Duration(h.ahead.Load())) }

type clockReader struct {
	next http.RoundTripper
	hub  *Hub
}

func (c clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			c.hub.ahead.Store(int64(time.Until(date)))
		}
	}
	return response, err
}

// Find returns the named object, or nil if there is none.
func Find[T any](ctx context.Context, get func(context.Context, string, metav1.GetOptions) (*T, error), name string) (*T, error) {
	object, err := get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, IgnoreGone(err)
	}
	return object, nil
}

// IgnoreGone drops the error for an object that does not exist. It keeps that
// for a resource that is not served, which means that this is not a hub.
func IgnoreGone(err error) error {
	if apierrors.IsNotFound(err) && !unserved(err) {
		return nil
	}
	return err
}

func unserved(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) {
		return false
	}
	details := status.ErrStatus.Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}

// Cluster returns a cluster that must exist.
func (h *Hub) Cluster(ctx context.Context, name string) (*Cluster, error) {
	cluster, err := Find(ctx, h.Clusters.Get, name)
	if err == nil && cluster == nil {
		return nil, NoCluster(name)
	}
	return cluster, err
}

// Explain adds what to do to the errors that a newcomer meets first.
func (h *Hub) Explain(err error) error {
	request, failed := errors.AsType[*url.Error](err)
	switch {
	case unserved(err):
		return fmt.Errorf("%s is not a hub (%w): choose the hub with --context or --kubeconfig, or install the pennant-hub chart there", h.Config.Host, err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%w: the server does not accept the credentials in your kubeconfig", err)
	case failed && !errors.Is(err, context.Canceled):
		if target, parseErr := url.Parse(request.URL); parseErr == nil {
			return fmt.Errorf("cannot reach %s://%s: %w", target.Scheme, target.Host, request.Err)
		}
	}
	return err
}

// NoAddOn is the error for a name that no add-on has.
func NoAddOn(name string) error {
	return fmt.Errorf("the hub has no add-on %q: \"kubectl pennant status\" lists them", name)
}

// NoCluster is the error for a name that no cluster has.
func NoCluster(name string) error {
	return fmt.Errorf("the hub has no cluster %q: \"kubectl get managedclusters\" lists them. For an add-on, write CLUSTER/ADDON", name)
}
