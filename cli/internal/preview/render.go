package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/chart"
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
	warnings         []string
	// err is what would halt the deployer.
	err error
}

// rendering is what the deployer would make of a job.
type rendering struct {
	source.Output
	bundle *works.Bundle
	// remote is set for a chart that is rendered on the cluster.
	remote *chart.Remote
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
	if j.source, refs, err = p.store.Resolve(ctx, p.definition, j.addon, cluster); j.source == nil {
		j.err = errNoSource
		return j, err
	}
	if err := p.connect(ctx, j); err != nil {
		return j, err
	}
	j.warnings, j.err = j.source.Describe().Surplus(refs)
	if _, err := config.ChoosesByLabel(p.definition); err != nil {
		j.err = err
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
func (p *Preview) connect(ctx context.Context, j job) error {
	if err := p.store.Connect(ctx, j.source, hub.Stock(j.cluster)); err != nil {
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
	in.TakeOver, in.Recreate = p.definition.Annotations[api.TakeOverAnnotation] == "true", p.definition.Annotations[api.RecreateAnnotation] == "true"
	if in.WorkSizeLimit = p.sizeLimit; hub.Stock(j.cluster) {
		in.ClusterScoped = works.ClusterScoped(summaries(deployed))
	}
	if r.Output, err = j.source.Render(ctx, in); err != nil {
		return r, err
	}
	r.Warnings = slices.Concat(j.warnings, r.Ignored, r.Warnings)
	if charts, ok := j.source.(*chart.Source); ok {
		if r.remote, err = charts.OnCluster(ctx, in); err != nil {
			return r, err
		}
	}
	if p.managed != nil && r.remote == nil {
		return r, errors.New("--managed-context is only for a chart with renderOn: Cluster")
	}
	r.bundle, err = works.NewBundle(in, r.Output, works.Options{
		SizeLimit: p.sizeLimit, Health: j.source.Describe().Health, RolloutFeedback: true,
	})
	return r, err
}

func summaries(deployed []*hub.Work) []*works.Work {
	existing := make([]*works.Work, len(deployed))
	for i, work := range deployed {
		existing[i], _ = works.Summarize(work)
	}
	return existing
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
	r, err := p.objects(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := p.check(r); err != nil {
		return nil, nil, fmt.Errorf("%s would refuse %s: %w", p.scope.Cluster, p.scope.AddOn, err)
	}
	for _, object := range r.objects {
		hideSecrets(nil, object)
	}
	return r.objects, r.warnings, nil
}

// Values returns the values that the cluster in scope gives its chart, and their origins.
func (p *Preview) Values(ctx context.Context) ([]chart.Origin, error) {
	j, err := p.prepare(ctx, p.clusters[p.scope.Cluster])
	if err := cmp.Or(err, j.err); err != nil {
		return nil, err
	}
	charts, ok := j.source.(*chart.Source)
	if !ok {
		return nil, fmt.Errorf("%s is not a chart, so it has no values", p.scope.AddOn)
	}
	return charts.Origins(ctx, source.NewInput(j.addon, j.cluster, j.hosting, j.configs))
}

func (p *Preview) objects(ctx context.Context) (result, error) {
	j, err := p.prepare(ctx, p.clusters[p.scope.Cluster])
	if err != nil {
		return result{}, err
	}
	warnings, err := p.ignored()
	if err != nil {
		return result{}, err
	}
	deployed, err := p.deployed(ctx, j)
	if err != nil {
		return result{}, err
	}
	r, err := p.render(ctx, j, deployed)
	var f forecast
	if err == nil && r.remote != nil {
		f, err = p.foresee(ctx, j, r.remote)
	}
	switch warnings = append(warnings, r.Warnings...); {
	case err != nil:
		return result{}, fmt.Errorf("%s/%s cannot be rendered: %w", p.scope.Cluster, p.scope.AddOn, err)
	case r.remote == nil:
		return result{j, r.objects(), warnings, r.Files}, nil
	case !p.offline:
		f.runs = nil
		warnings = append(warnings, f.warnings()...)
	}
	return result{j, slices.Concat(f.after, f.hooks), warnings, f.files.Of}, nil
}

// objects returns copies of what the works and the steps would hold.
func (r rendering) objects() (objects []*unstructured.Unstructured) {
	all := []*hub.Work{r.bundle.HookWork(works.Managed), r.bundle.HookWork(works.Hosting)}
	for _, write := range r.bundle.Plan(nil, true).AllWrites() {
		all = append(all, write.Work)
	}
	order := map[works.ID]int{}
	for i, object := range r.Objects {
		order[works.IDOf(object)] = i
	}
	for _, work := range all {
		objects = append(objects, hub.Manifests(work)...)
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return order[works.IDOf(a)] - order[works.IDOf(b)] })
	return append(objects, r.stepObjects()...)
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
				objects = append(objects, object.DeepCopy())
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
	return wouldRun(names)
}

func wouldRun(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{"These hooks would run: " + strings.Join(names, ", ") + "."}
}
