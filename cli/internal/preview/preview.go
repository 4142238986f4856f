// Package preview shows what addon-deploy would deploy, and how that differs from
// what it has. Sources, configs and works all come from the deployer's own code.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/cli/internal/files"
	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/inputs"
)

// Preview is one add-on on the hub, as it would be with some files applied.
type Preview struct {
	hub       *hub.Hub
	store     *inputs.Store
	sizeLimit int
	scope     fleet.Scope
	// managed, if set, reaches the cluster in scope.
	managed *rest.Config

	// live is the hub's own definition. Either may be nil.
	definition, live *hub.Definition
	rollout          *hub.Rollout // May be nil.
	clusters         map[string]*hub.Cluster
	addons           map[string]*hub.AddOn // By cluster.
	// unused are the files' objects that no rendering has read yet, by a key of any kind.
	unused map[string]files.Object
	given  []files.Object
	// offline is true if there is no hub, and the files hold the whole fleet.
	offline bool
}

// Load reads the hub, and lays the objects over it.
func Load(ctx context.Context, h *hub.Hub, scope fleet.Scope, objects []files.Object, sizeLimit int) (*Preview, error) {
	s, err := fleet.Read(ctx, h, scope)
	if err != nil {
		return nil, err
	}
	p := newPreview(h, scope, sizeLimit)
	p.definition, p.live, p.rollout = s.Definition(), s.Definition(), s.RolloutOf(scope.AddOn)
	for _, cluster := range s.Clusters {
		p.clusters[cluster.Name] = cluster
	}
	for addon := range s.Installed {
		p.addons[addon.Namespace] = addon
	}
	apis := map[schema.GroupVersion]*files.API{}
	err = p.lay(objects, func(object files.Object) (_ schema.GroupResource, err error) {
		version := object.GroupVersionKind().GroupVersion()
		if apis[version] == nil {
			if apis[version], err = files.ReadAPI(ctx, h.Core.RESTClient(), version); err != nil {
				return schema.GroupResource{}, err
			}
		}
		return apis[version].Admit(object)
	})
	if scope.Cluster != "" && p.clusters[scope.Cluster] == nil && err == nil {
		return nil, hub.NoCluster(scope.Cluster)
	}
	return p, err
}

func newPreview(h *hub.Hub, scope fleet.Scope, sizeLimit int) *Preview {
	return &Preview{
		hub: h, store: inputs.New(h), sizeLimit: sizeLimit, scope: scope,
		clusters: map[string]*hub.Cluster{}, addons: map[string]*hub.AddOn{}, unused: map[string]files.Object{},
	}
}

// admission checks an object as the hub would, and returns its resource.
type admission func(files.Object) (schema.GroupResource, error)

// lay puts the files' objects in the place of the hub's.
func (p *Preview) lay(objects []files.Object, admit admission) error {
	p.given = objects
	for _, object := range objects {
		if err := p.overlay(object, admit); err != nil {
			return fmt.Errorf("%s: %w", object, err)
		}
	}
	if p.definition == nil {
		return fmt.Errorf("there is no ClusterManagementAddOn %q: check the name, or pass its file with -f", p.scope.AddOn)
	}
	return nil
}

func (p *Preview) overlay(object files.Object, admit admission) error {
	version := object.GroupVersionKind().GroupVersion()
	known := append(slices.Collect(maps.Values(p.store.Kinds())), schema.GroupVersion(addonv1alpha1.GroupVersion).WithResource(""), schema.GroupVersion(clusterv1.GroupVersion).WithResource(""))
	if !slices.ContainsFunc(known, func(r schema.GroupVersionResource) bool { return r.GroupVersion() == version }) {
		if version.Group == addonv1alpha1.GroupName {
			return fmt.Errorf("write it as %s, the version that Pennant reads", addonv1alpha1.GroupVersion)
		}
		p.unused[object.String()] = object
		return nil
	}
	resource, err := admit(object)
	if err != nil {
		return err
	}
	switch name, kind := object.GetName(), object.GetKind(); {
	case kind == "ClusterManagementAddOn" && name == p.scope.AddOn:
		p.definition, err = replace(p.definition, object)
	case kind == "AddOnRollout" && name == p.scope.AddOn:
		p.rollout, err = replace(p.rollout, object)
	case kind == "ManagedClusterAddOn" && name == p.scope.AddOn:
		p.addons[object.GetNamespace()], err = replace(p.addons[object.GetNamespace()], object)
	case kind == "ManagedCluster" && (p.clusters[name] != nil || p.scope.Cluster == name):
		live := p.clusters[name]
		if p.clusters[name], err = replace(live, object); err == nil && live != nil {
			p.clusters[name].Status = live.Status
		}
	default:
		p.unused[inputs.RefTo(resource, object).Key()] = object
		err = p.store.Put(resource, object.Unstructured)
	}
	return err
}

// replace returns the file's object with the metadata that applying it would
// keep. live may be nil.
func replace[T any, P interface {
	*T
	metav1.Object
}](live P, object files.Object) (P, error) {
	typed := P(new(T))
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil || live == nil {
		return typed, err
	}
	merge := func(kept, given map[string]string) map[string]string {
		merged := map[string]string{}
		maps.Copy(merged, kept)
		maps.Copy(merged, given)
		return merged
	}
	typed.SetUID(live.GetUID())
	typed.SetFinalizers(live.GetFinalizers())
	typed.SetLabels(merge(live.GetLabels(), typed.GetLabels()))
	typed.SetAnnotations(merge(live.GetAnnotations(), typed.GetAnnotations()))
	return typed, nil
}

// ignored tells of the files' objects that played no part. If none did, the
// answer would be about the hub alone, and mislead.
func (p *Preview) ignored() (warnings []string, err error) {
	if p.offline {
		return nil, nil // The files are those of every add-on.
	}
	objects := slices.SortedFunc(maps.Values(p.unused), func(a, b files.Object) int { return cmp.Compare(a.String(), b.String()) })
	if len(objects) > 0 && len(objects) == len(p.given) {
		return nil, fmt.Errorf("%s does not use %s: a config counts only if the add-on or its ClusterManagementAddOn names it", p.scope.AddOn, objects[0])
	}
	for _, object := range objects {
		warnings = append(warnings, fmt.Sprintf("%s does not use %s.", p.scope.AddOn, object))
	}
	return warnings, nil
}
