package addon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/digest"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/internal/rendering"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// passedOn are the annotations of a definition that its add-ons' works carry.
var passedOn = []string{api.TakeOverAnnotation, api.RecreateAnnotation}

// observation is what was seen, with what it takes to act on it.
type observation struct {
	decide.Seen
	works hub.WorkSet
	// job renders the add-on as it was seen.
	job rendering.Job
}

func (c *Controller) originOf(addon *hub.AddOn) (decide.Origin, bool) {
	cma, _ := c.hub.Definitions.Get("", addon.Name)
	cluster, _ := c.hub.Clusters.Get("", addon.Namespace)
	pace := c.hub.Rollouts.Pace(addon)
	origin, ours := decide.OriginOf(c.options.Mode, c.options.Sources, addon, pace.Revision.Define(cma), cluster, c.hub.Placements.Of(addon.Namespace))
	origin.Pace = pace
	return origin, ours
}

// observe reads what the caches hold of the add-on itself, and changes nothing.
func (c *Controller) observe(addon *hub.AddOn, origin decide.Origin) observation {
	key := keyOf(addon)
	o := observation{works: c.hub.WorksOf(key)}
	o.Seen = decide.Seen{
		Mode: c.options.Mode, AddOn: addon, Definition: origin.Definition, Works: o.works.All,
		Source: origin.Source.Describe(), Refs: origin.Refs, Pace: origin.Pace, HooksKept: c.renderer.Hooks.Has(key),
		Registers: c.registrar != nil, RequestWaits: c.registrar != nil && c.registrar.Awaited(key),
	}
	o.Cluster, _ = c.hub.Clusters.Get("", addon.Namespace)
	o.Hosting, _ = c.hub.Clusters.Get("", addon.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey])
	var live []config.Ref // Those that no revision holds still.
	for _, ref := range origin.Refs {
		found, ok := o.Pace.Revision.Config(ref)
		if !ok {
			live = append(live, ref)
			found, ok = c.hub.Configs.Get(ref)
		}
		if ok && o.Source.Supports(ref.Kind()) {
			o.Configs = append(o.Configs, found)
		}
	}
	o.Doubt = cmp.Or(o.Pace.Missing, c.hub.Configs.Err(o.Configs))

	o.job = c.job(o.Seen, origin.Source)
	o.Input = inputDigest(o.job, o.Source)
	if versioned, ok := origin.Source.(source.Versioned); ok {
		var version string
		version, o.Vouched = versioned.Version(o.job.Input)
		o.Input = digest.Of(o.Input, version)
		o.Version = digest.Of(c.options.Program, o.Input, o.Pace.Number)
	}
	o.job.Fingerprint = digest.Of(o.Input, o.job.Input.Answer, o.job.Input.ClusterScoped, o.Pace.Missing != nil, c.hub.Configs.Touched(addon.Namespace, live))
	return o
}

func (c *Controller) job(seen decide.Seen, from source.Source) rendering.Job {
	cluster := seen.Cluster
	if cluster == nil {
		// A hook on the hosting cluster still runs once the managed cluster is gone.
		cluster = &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: seen.AddOn.Namespace}}
	}
	options, in, key := c.options.Works, source.NewInput(seen.AddOn, cluster, seen.Hosting, seen.Configs), keyOf(seen.AddOn)
	options.Health, options.Annotations = seen.Source.Health, annotationsOf(seen.Definition)
	in.TakeOver, in.Recreate = options.Annotations[api.TakeOverAnnotation] == "true", options.Annotations[api.RecreateAnnotation] == "true"
	in.WorkSizeLimit, in.ClusterScoped = options.SizeLimit, seen.Mode.ClusterScoped(seen.Works)
	for _, work := range seen.Works {
		if work.DeletionTimestamp == nil {
			in.Answer = cmp.Or(in.Answer, work.Annotations[lineage.AnswerAnnotation])
		}
	}
	in.Deployed = func(ctx context.Context) ([]*workv1.ManifestWork, error) { return c.readWorks(ctx, key) }
	ignored, _ := seen.Source.Surplus(seen.Refs) // Its error is Unusable.
	return rendering.Job{
		Source: from, Input: in, Options: options, Ignored: ignored,
		Deleting: seen.AddOn.DeletionTimestamp != nil, Unusable: seen.Unusable(),
	}
}

func annotationsOf(cma *hub.Definition) map[string]string {
	if cma == nil {
		return nil
	}
	annotations := map[string]string{}
	for _, name := range passedOn {
		if value, ok := cma.Annotations[name]; ok {
			annotations[name] = value
		}
	}
	return annotations
}

// inputDigest is equal for two jobs that give a source the same to work with.
func inputDigest(job rendering.Job, description source.Description) string {
	in, options := job.Input, job.Options
	addon := *in.AddOn
	if description.KnownAnnotationsOnly {
		addon.Labels, addon.Annotations = nil, maps.Clone(addon.Annotations)
		maps.DeleteFunc(addon.Annotations, func(name, _ string) bool {
			return !strings.HasPrefix(name, api.Group+"/") && !strings.HasPrefix(name, addonv1alpha1.GroupName+"/")
		})
	}
	parts := []any{addon, job.Deleting, job.Unusable, options.SizeLimit, options.RolloutFeedback, options.Annotations}
	for _, cluster := range []*clusterv1.ManagedCluster{in.Cluster, in.HostingCluster} {
		if cluster != nil && description.ClusterKey != nil {
			parts = append(parts, description.ClusterKey(cluster))
		} else {
			parts = append(parts, cluster)
		}
	}
	for _, c := range in.Configs {
		parts = append(parts, c.Ref, c.Hash)
	}
	return digest.Of(parts...)
}

// readWorks reads an add-on's works from the hub, with their manifests.
func (c *Controller) readWorks(ctx context.Context, key types.NamespacedName) ([]*workv1.ManifestWork, error) {
	var deployed []*workv1.ManifestWork
	for _, work := range c.hub.WorksOf(key).All {
		if live, err := c.readWork(ctx, work); err == nil {
			deployed = append(deployed, live)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return deployed, shard.Check(ctx) // The works of a cluster that was lost meanwhile have left the cache.
}

func (c *Controller) readWork(ctx context.Context, work metav1.Object) (*workv1.ManifestWork, error) {
	live, err := c.hub.Client.Work.WorkV1().ManifestWorks(work.GetNamespace()).Get(ctx, work.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading work %s/%s: %w", work.GetNamespace(), work.GetName(), err)
	}
	return live, nil
}

func (c *Controller) readAddOn(ctx context.Context, key types.NamespacedName) (*hub.AddOn, error) {
	return c.hub.Client.Addon.AddonV1alpha1().ManagedClusterAddOns(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
}

func (c *Controller) readCluster(ctx context.Context, name string) (*clusterv1.ManagedCluster, error) {
	return c.hub.Client.Cluster.ClusterV1().ManagedClusters().Get(ctx, name, metav1.GetOptions{})
}
