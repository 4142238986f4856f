// Package fleet sums up the health of every add-on on every cluster.
package fleet

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/hub"
)

// Scope is a part of the fleet.
type Scope struct {
	// AddOn is "" for all.
	AddOn string
	// Cluster is "" for all.
	Cluster string
	// Selector is a label selector for clusters.
	Selector string
	// Versions also reads the templates and charts, to name the versions of add-ons that have no rollout.
	Versions bool
}

func (s Scope) clusters() metav1.ListOptions {
	selection := hub.Named(s.Cluster)
	selection.LabelSelector = s.Selector
	return selection
}

// Snapshot is what the hub holds at one time.
type Snapshot struct {
	Scope
	Now         time.Time
	Clusters    []*hub.Cluster
	Definitions []*hub.Definition
	// AddOns are not narrowed by the selector: use [Snapshot.Installed].
	AddOns   []*hub.AddOn
	Replicas hub.Replicas
	// Leaving holds the works of add-ons that are being deleted, for a reader who may see them.
	Leaving []*hub.Work
	Pacing
	catalogue catalogue
}

// Read lists the fleet once.
func Read(ctx context.Context, h *hub.Hub, scope Scope) (Snapshot, error) {
	s := Snapshot{Scope: scope}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.Clusters, err = hub.List[*hub.Cluster](ctx, h.Clusters, scope.clusters())
		return err
	})
	group.Go(func() (err error) {
		s.Definitions, err = hub.List[*hub.Definition](ctx, h.Definitions, hub.Named(scope.AddOn))
		return err
	})
	group.Go(func() (err error) {
		s.AddOns, err = hub.List[*hub.AddOn](ctx, h.AddOns(scope.Cluster), hub.Named(scope.AddOn))
		return err
	})
	group.Go(func() (err error) {
		s.Replicas, err = h.Replicas(ctx)
		return err
	})
	group.Go(func() (err error) {
		s.Leaving, err = readLeaving(ctx, h, scope)
		return err
	})
	group.Go(func() (err error) {
		s.Pacing, err = readPacing(ctx, h, scope)
		return err
	})
	group.Go(func() (err error) {
		s.catalogue, err = readCatalogue(ctx, h, scope)
		return err
	})
	err := group.Wait()
	s.Now = h.Now()
	return s, err
}

// Follow calls look as [hub.Follower.Run] does, with the fleet as it then is.
func Follow(ctx context.Context, h *hub.Hub, scope Scope, look func(s Snapshot, stale error) (done bool, err error)) error {
	replicas, err := h.Replicas(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	f := hub.NewFollower()
	clusters := hub.Follow(ctx, f, &hub.Cluster{}, h.Clusters, scope.clusters())
	definitions := hub.Follow(ctx, f, &hub.Definition{}, h.Definitions, hub.Named(scope.AddOn))
	addons := hub.Follow(ctx, f, &hub.AddOn{}, h.AddOns(scope.Cluster), hub.Named(scope.AddOn))
	var leases func() []*hub.Lease
	if replicas != nil {
		leases = hub.Follow(ctx, f, &hub.Lease{}, h.Leases(""), hub.ServiceLeases)
	}
	leaving, err := followLeaving(ctx, f, h, scope)
	if err != nil {
		return err
	}
	pacing, err := followPacing(ctx, f, h, scope)
	if err != nil {
		return err
	}
	versions, err := followCatalogue(ctx, f, h, scope)
	if err != nil {
		return err
	}
	return f.Run(ctx, func(stale error) (bool, error) {
		s := Snapshot{
			Scope: scope, Now: h.Now(), Clusters: clusters(), Definitions: definitions(), AddOns: addons(),
			Leaving: leaving(), Pacing: pacing(), catalogue: versions(),
		}
		if leases != nil && stale == nil {
			s.Replicas = hub.CountReplicas(leases(), s.Now)
		}
		return look(s, stale)
	})
}

// Installed yields each add-on in scope with its cluster, which is nil if the hub
// has none of that name.
func (s Snapshot) Installed(yield func(*hub.AddOn, *hub.Cluster) bool) {
	clusters := make(map[string]*hub.Cluster, len(s.Clusters))
	for _, cluster := range s.Clusters {
		clusters[cluster.Name] = cluster
	}
	for _, addon := range s.AddOns {
		if cluster := clusters[addon.Namespace]; (cluster != nil || s.Selector == "") && !yield(addon, cluster) {
			return
		}
	}
}

// Definition returns the definition of the add-on in scope, or nil.
func (s Snapshot) Definition() *hub.Definition {
	if s.AddOn == "" || len(s.Definitions) == 0 {
		return nil
	}
	return s.Definitions[0]
}

// Check fails for a scope that names what the hub has never heard of.
func (s Snapshot) Check() error {
	if s.Cluster != "" && len(s.Clusters) == 0 {
		return hub.NoCluster(s.Cluster)
	}
	if s.AddOn != "" && len(s.Definitions)+len(s.AddOns)+len(s.Leaving)+len(s.Rollouts) == 0 {
		return hub.NoAddOn(s.AddOn)
	}
	return nil
}
