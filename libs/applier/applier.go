// Package applier keeps sets of objects on a cluster as their owners want them.
// It applies manifests in order, repairs their objects, and removes those that
// are no longer wanted. It touches nothing that is somebody else's, prunes
// nothing before the whole set is accepted, makes a truce with a controller that
// keeps changing a field, and runs each version of a Job once.
//
// An owner calls [Applier.Apply] whenever its set may have changed, and when
// [Options.OnChange] or [Result.RecheckAt] says so. That costs no request for
// what is settled, and never waits long: a slow write goes on in the background.
// Calls for one key must not overlap.
package applier

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"pennant.dev/pennant/libs/applier/internal/kinds"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/telemetry"
)

var crdResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// Options configures New.
type Options struct {
	// Name is the controller's, for metrics.
	Name    string
	Cluster *kubeclient.Cluster
	// ClusterName is the cluster's name on the hub.
	ClusterName string
	// OnChange is called when a set needs another Apply or Remove. It must not block.
	OnChange func(key string, cause telemetry.Cause)
	// Repairs, if set, counts the objects that are put back.
	Repairs prometheus.Counter
}

// Applier applies sets of objects to one cluster.
type Applier struct {
	options  Options
	kinds    *kinds.Catalog
	crds     *informer.Cache[*metav1.PartialObjectMetadata]
	objects  *objectwatch.Watches[string]
	memory   *memory
	flights  *flights
	contests *contest.Tracker[objectKey]
}

// objectKey is an object of a set.
type objectKey struct {
	set string
	id  manifest.ID
}

// New returns an applier whose watches and background writes end with ctx.
func New(ctx context.Context, options Options) *Applier {
	a := &Applier{
		options:  options,
		kinds:    kinds.NewCatalog(options.Cluster.Kube.Discovery().RESTClient()),
		memory:   newMemory(),
		flights:  newFlights(ctx, options.OnChange),
		contests: contest.New[objectKey](options.Name),
		crds: informer.New(options.Cluster.Metadata.Resource(crdResource), informer.Options[*metav1.PartialObjectMetadata]{
			Name: "CustomResourceDefinition",
			Trim: func(crd *metav1.PartialObjectMetadata) { crd.Labels, crd.Annotations = nil, nil },
		}),
	}
	a.objects = objectwatch.New(ctx, objectwatch.Options[string]{
		Dynamic: options.Cluster.Dynamic, Metadata: options.Cluster.Metadata, OnChange: a.objectChanged,
	})
	a.crds.OnChange(a.crdChanged)
	return a
}

// CRDs returns the cache that tells the applier of new kinds. The caller runs it.
func (a *Applier) CRDs() *informer.Cache[*metav1.PartialObjectMetadata] { return a.crds }

// Resolve finds the resources of manifests, and so their IDs. Apply does that
// too, so it is needed only to know them beforehand.
func (a *Applier) Resolve(ctx context.Context, manifests []*manifest.Manifest) {
	began := time.Now()
	// One API that hangs must not be waited for once per manifest.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, m := range manifests {
		if m.Err != nil || m.Meta.Resource != "" {
			continue
		}
		if resource, err := a.kinds.Find(ctx, m.Kind(), began); err != nil {
			m.Err = unservedError{err}
		} else {
			m.Place(resource.Name, resource.Namespaced)
		}
	}
}

// unservedError says that a manifest's kind could not be found.
type unservedError struct{ error }

func (e unservedError) Unwrap() error { return e.error }

// Forget stops following a set. Its objects stay as they are.
func (a *Applier) Forget(key string) {
	a.objects.Forget(key)
	a.memory.forget(key)
}

// Counts tells how many of the objects that an applier follows are in some states.
type Counts struct{ Paused, InConflict, InTruce int }

// Count returns the counts over all sets.
func (a *Applier) Count() Counts { return a.memory.count() }

func (a *Applier) crdChanged(change informer.Change[*metav1.PartialObjectMetadata]) {
	_, group, _ := strings.Cut(change.Object().Name, ".")
	a.kinds.Forget(group)
	for _, key := range a.memory.retryGroup(group, time.Now()) {
		a.options.OnChange(key, change.Observed())
	}
}

func (a *Applier) clientFor(set Set) dynamic.Interface {
	if set.Client != nil {
		return set.Client
	}
	return a.options.Cluster.Dynamic
}
