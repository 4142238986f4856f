package preview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/install"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

var errNoSource = errors.New("it names no template or other source that Pennant renders, so its manifests come from a program of its own")

// job is the add-on on one cluster, ready to render without the store.
type job struct {
	addon            *hub.AddOn
	cluster, hosting *hub.Cluster
	source           source.Source
	configs          config.Set
	// err is what would halt the deployer.
	err error
}

// rendering is what the deployer would make of a job.
type rendering struct {
	source.Output
	bundle *works.Bundle
}

// prepare fails only if the hub does. An add-on that the cluster lacks is taken
// as a selector would create it.
func (p *Preview) prepare(ctx context.Context, cluster *hub.Cluster) (j job, err error) {
	j = job{addon: p.addons[cluster.Name], cluster: cluster}
	if j.addon == nil {
		j.addon = install.NewAddOn(p.definition, cluster.Name)
		j.addon.Spec.InstallNamespace = source.DefaultNamespace
	}
	if host := j.addon.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]; host != "" {
		if j.hosting = p.clusters[host]; j.hosting == nil {
			if j.hosting, err = hub.Find(ctx, p.hub.Clusters.Get, host); err != nil {
				return j, err
			}
		}
	}
	var refs []config.Ref
	if j.source, refs, err = p.store.Resolve(ctx, p.definition, j.addon); j.source == nil {
		j.err = errNoSource
		return j, err
	}
	if err := p.connect(ctx, j.source); err != nil {
		return j, err
	}
	for _, ref := range refs {
		delete(p.unused, ref.Key())
		if !j.source.Describe().Supports(ref.Kind()) {
			j.err = fmt.Errorf("its source does not read %s", ref)
		} else if c, err := p.store.Config(ctx, ref); err != nil {
			return j, err
		} else if c == nil {
			j.err = fmt.Errorf("%s is not found: create it, or pass its file with -f", ref)
		} else {
			j.configs = append(j.configs, *c)
		}
	}
	return j, nil
}

// connect readies a source, and hands it the files' objects that it can read.
func (p *Preview) connect(ctx context.Context, src source.Source) error {
	if err := p.store.Connect(ctx, src); err != nil {
		return err
	}
	for key, object := range p.unused {
		if taken, err := p.store.PutValues(object.Unstructured); err != nil {
			return fmt.Errorf("%s: %w", object, err)
		} else if taken {
			delete(p.unused, key)
		}
	}
	return nil
}

func (p *Preview) render(ctx context.Context, j job, deployed []*hub.Work) (r rendering, err error) {
	if j.err != nil {
		return r, j.err
	}
	in := source.NewInput(j.addon, j.cluster, j.hosting, j.configs)
	in.Deployed = func(context.Context) ([]*hub.Work, error) { return deployed, nil }
	if r.Output, err = j.source.Render(ctx, in); err != nil {
		return r, err
	}
	r.bundle, err = works.NewBundle(in, r.Output, works.Options{
		SizeLimit: p.sizeLimit, Health: j.source.Describe().Health, RolloutFeedback: !hub.Stock(j.cluster),
	})
	return r, err
}

// deployed returns the add-on's works, without others that bear its label.
func (p *Preview) deployed(ctx context.Context, j job) ([]*hub.Work, error) {
	found, err := p.hub.WorksOf(ctx, j.addon)
	return slices.DeleteFunc(found, func(work *hub.Work) bool {
		_, ours := works.Summarize(work)
		return !ours
	}), err
}

// Render returns the objects for the cluster in scope, hooks included, in their
// source's order and with the values of Secrets hidden.
func (p *Preview) Render(ctx context.Context) (objects []*unstructured.Unstructured, warnings []string, err error) {
	j, err := p.prepare(ctx, p.clusters[p.scope.Cluster])
	if err != nil {
		return nil, nil, err
	}
	if warnings, err = p.ignored(); err != nil {
		return nil, nil, err
	}
	deployed, err := p.deployed(ctx, j)
	if err != nil {
		return nil, nil, err
	}
	r, err := p.render(ctx, j, deployed)
	if err != nil {
		return nil, nil, fmt.Errorf("%s/%s cannot be rendered: %w", p.scope.Cluster, p.scope.AddOn, err)
	}
	all := []*hub.Work{r.bundle.HookWork(works.Managed), r.bundle.HookWork(works.Hosting)}
	for _, write := range r.bundle.Plan(nil, true).Writes {
		all = append(all, write.Work)
	}
	order := map[works.ID]int{}
	for i, object := range r.Objects {
		order[works.IDOf(object)] = i
	}
	for _, work := range all {
		for _, object := range manifests(work) {
			hideSecrets(nil, object)
			objects = append(objects, object)
		}
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return order[works.IDOf(a)] - order[works.IDOf(b)] })
	return append(objects, r.stepObjects()...), append(warnings, r.Warnings...), nil
}

// stepObjects returns the objects that only the source's steps have, as they run.
func (r rendering) stepObjects() (objects []*unstructured.Unstructured) {
	seen := map[works.ID]bool{}
	for _, object := range r.Objects {
		seen[works.IDOf(object)] = true
	}
	for _, step := range r.Hooks.Steps {
		for _, object := range step.Objects {
			if id := works.IDOf(object); !seen[id] {
				seen[id] = true
				object = object.DeepCopy()
				hideSecrets(nil, object)
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// hookWarning names the Jobs and Pods that a new revision would run.
func (r rendering) hookWarning(addon *hub.AddOn) []string {
	if _, begun := r.bundle.Sequence(false).Find(addon.Annotations[api.HookStepAnnotation]); begun {
		return nil
	}
	var names []string
	for _, step := range r.Hooks.Steps {
		for _, object := range step.Objects {
			if id := works.IDOf(object); step.Phase != source.PreDelete && works.Runs(id) {
				names = append(names, id.String())
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"These hooks would run: " + strings.Join(names, ", ") + "."}
}

// manifests leaves out any that does not parse, as the deployer prunes it.
func manifests(work *hub.Work) (objects []*unstructured.Unstructured) {
	for _, manifest := range work.Spec.Workload.Manifests {
		object := &unstructured.Unstructured{}
		if utiljson.Unmarshal(manifest.Raw, &object.Object) == nil && object.Object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}
