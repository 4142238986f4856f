package why

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/inputs"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/install"
)

// Evidence is all that the hub knows of one add-on on one cluster, or of the
// cluster alone.
type Evidence struct {
	Now      time.Time
	Cluster  Site
	Replicas hub.Replicas
	Viewer   Viewer

	// AddOn is nil if the question is about the cluster.
	AddOn *hub.AddOn
	// Gone is true if only works are left of the add-on. AddOn then has nothing but its name.
	Gone       bool
	Definition *hub.Definition
	// Host has no name unless the add-on names a hosting cluster.
	Host Site
	// Rendered is true if one of addon-deploy's sources fits the add-on.
	Rendered bool
	Configs  []Config
	// Awaited leads from a dependency that the add-on waits for down to the one that holds them all up.
	Awaited []*hub.AddOn
	Works   []*hub.Work
	// WorksHidden is true for a reader who may not see works.
	WorksHidden bool
}

// Site is a cluster and its heartbeat, either of which may be nil.
type Site struct {
	Name      string
	Cluster   *hub.Cluster
	Heartbeat *hub.Lease
}

// Config is a config that the add-on uses.
type Config struct {
	config.Ref
	// Missing is true only if the hub said so, which it cannot to every reader.
	Missing bool
}

// Gather reads the evidence. addon may be "".
func Gather(ctx context.Context, h *hub.Hub, cluster, addon string) (e Evidence, err error) {
	if e.Viewer, err = ParseViewer(h.TraceViewer); err != nil {
		return e, err
	}
	if e.Cluster, err = readSite(ctx, h, cluster); err != nil {
		return e, err
	}
	if addon != "" {
		if e.AddOn, err = hub.Find(ctx, h.AddOns(cluster).Get, addon); err != nil {
			return e, err
		}
		if e.Definition, err = hub.Find(ctx, h.Definitions.Get, addon); err != nil {
			return e, err
		}
	}
	switch {
	case e.AddOn != nil:
		err = e.readDelivery(ctx, h)
	case e.Cluster.Cluster == nil:
		err = hub.NoCluster(cluster)
	case addon != "":
		err = e.readRemains(ctx, h, addon)
	}
	if err == nil {
		e.Replicas, err = h.Replicas(ctx)
	}
	e.Now = h.Now()
	return e, err
}

func (e *Evidence) readRemains(ctx context.Context, h *hub.Hub, addon string) (err error) {
	if e.Works, err = fleet.LeavingWorks(ctx, h, e.Cluster.Name, addon); err != nil {
		return err
	}
	if len(e.Works) == 0 {
		return notInstalled(e.Cluster.Cluster, addon, e.Definition)
	}
	e.AddOn, e.Gone = &hub.AddOn{ObjectMeta: metav1.ObjectMeta{Namespace: e.Cluster.Name, Name: addon}}, true
	return nil
}

func notInstalled(cluster *hub.Cluster, addon string, definition *hub.Definition) error {
	if definition == nil {
		return fmt.Errorf("%s has no add-on %q: \"kubectl pennant status\" lists the add-ons", cluster.Name, addon)
	}
	selector, selects := definition.Annotations[api.ClusterSelectorAnnotation]
	parsed, err := install.SelectorOf(definition)
	troubles := fleet.JudgeDefinition(definition, hub.Stock(cluster))
	var reason string
	switch {
	case len(troubles) > 0 && troubles[0].Trouble == verdict.SettingIgnored:
		reason = troubles[0].Message
	case !selects:
		reason = "it has no cluster selector, and nobody has created a ManagedClusterAddOn in namespace " + cluster.Name
	case err != nil:
		reason = err.Error()
	case api.Detached(cluster, addon):
		reason = "it was detached, and is listed in the cluster's annotation " + api.DetachedAnnotation
	case !parsed.Installs(cluster):
		reason = fmt.Sprintf("its cluster selector %q does not choose this cluster", selector)
	case hub.Paused(definition):
		reason = "it is paused"
	default:
		reason = "its cluster selector chooses this cluster, so see that addon-deploy runs, and read the Events of the ClusterManagementAddOn"
	}
	return fmt.Errorf("%s is not installed on %s: %s", addon, cluster.Name, reason)
}

func readSite(ctx context.Context, h *hub.Hub, name string) (s Site, err error) {
	s.Name = name
	if s.Cluster, err = hub.Find(ctx, h.Clusters.Get, name); s.Cluster == nil {
		return s, err
	}
	if s.Heartbeat, err = hub.Find(ctx, h.Leases(name).Get, heartbeat.LeaseName); apierrors.IsForbidden(err) {
		return s, nil
	}
	return s, err
}

func (e *Evidence) readDelivery(ctx context.Context, h *hub.Hub) (err error) {
	if host := e.AddOn.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]; host != "" {
		if e.Host, err = readSite(ctx, h, host); err != nil {
			return err
		}
	}
	e.Works, err = h.WorksOf(ctx, e.AddOn)
	if e.WorksHidden = apierrors.IsForbidden(err); err != nil && !e.WorksHidden {
		return err
	}
	if e.Awaited, err = readAwaited(ctx, h, e.AddOn, e.Cluster.Cluster); err != nil {
		return err
	}
	store := inputs.New(h)
	source, refs, err := store.Resolve(ctx, e.Definition, e.AddOn, e.Cluster.Cluster)
	e.Rendered = source != nil
	for _, ref := range refs {
		found, err := store.Config(ctx, ref)
		if err != nil && !errors.Is(err, inputs.ErrForeign) && !apierrors.IsForbidden(err) {
			return err
		}
		e.Configs = append(e.Configs, Config{Ref: ref, Missing: found == nil && err == nil})
	}
	return err
}
