package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/cli/internal/files"
	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/inputs"
	"pennant.dev/pennant/cli/internal/offline"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/install"
)

// Offline is a fleet of which files say all that is known.
type Offline struct {
	Objects []files.Object
	// KubeVersion is that of the clusters that name none.
	KubeVersion string
	SizeLimit   int
}

// Load returns one add-on on one cluster, which need not be in the files.
func (o Offline) Load(ctx context.Context, scope fleet.Scope) (*Preview, error) {
	h, err := offline.Hub()
	if err != nil {
		return nil, err
	}
	p := newPreview(h, scope, o.SizeLimit)
	p.store.Assume(o.deployerNamespace())
	objects := make([]files.Object, len(o.Objects))
	for i, object := range o.Objects {
		objects[i] = files.Object{Unstructured: object.DeepCopy(), File: object.File}
	}
	if err := p.lay(objects, offline.Admit); err != nil {
		return nil, err
	}
	if p.clusters[scope.Cluster] == nil {
		p.clusters[scope.Cluster] = &hub.Cluster{ObjectMeta: metav1.ObjectMeta{Name: scope.Cluster}}
	}
	version := &p.clusters[scope.Cluster].Status.Version
	version.Kubernetes = cmp.Or(version.Kubernetes, o.KubeVersion)
	p.offline = true
	return p, ctx.Err()
}

// deployerNamespace goes by the Secrets and ConfigMaps, which a chart reads nowhere else.
func (o Offline) deployerNamespace() string {
	for _, object := range o.Objects {
		if kind := object.GetKind(); (kind == "Secret" || kind == "ConfigMap") && object.GetNamespace() == inputs.UsualNamespace {
			return inputs.UsualNamespace
		}
	}
	for _, object := range o.Objects {
		if kind := object.GetKind(); (kind == "Secret" || kind == "ConfigMap") && object.GetNamespace() != "" {
			return object.GetNamespace()
		}
	}
	return inputs.UsualNamespace
}

// Checked is the outcome for one add-on on one cluster.
type Checked struct {
	Cluster  string   `json:"cluster"`
	AddOn    string   `json:"addon"`
	Objects  int      `json:"objects"`
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Check renders every add-on for every cluster that gets it.
func (o Offline) Check(ctx context.Context) ([]Checked, error) {
	clusters, addons := o.names("ManagedCluster"), o.names("ClusterManagementAddOn")
	if len(clusters) == 0 || len(addons) == 0 {
		return nil, errors.New("the files need a ManagedCluster and a ClusterManagementAddOn at least, or name a CLUSTER/ADDON to render")
	}
	var all []Checked
	for _, cluster := range clusters {
		checked, err := o.checkCluster(ctx, cluster, addons)
		if err != nil {
			return nil, err
		}
		all = append(all, checked...)
	}
	for _, addon := range addons {
		if !slices.ContainsFunc(all, func(c Checked) bool { return c.AddOn == addon }) {
			all = append(all, Checked{AddOn: addon, Error: "no cluster in the files gets it, so it is not checked: add a ManagedCluster that its selector matches"})
		}
	}
	return all, nil
}

func (o Offline) checkCluster(ctx context.Context, cluster string, addons []string) (all []Checked, err error) {
	installed := map[string]*Preview{}
	for _, addon := range addons {
		p, err := o.Load(ctx, fleet.Scope{Cluster: cluster, AddOn: addon})
		if err != nil {
			return nil, err
		}
		selector, err := install.SelectorOf(p.definition)
		if err != nil {
			return nil, fmt.Errorf("ClusterManagementAddOn %s: %w", addon, err)
		}
		if p.addons[cluster] != nil || selector != nil && selector.Installs(p.clusters[cluster]) {
			installed[addon], all = p, append(all, Checked{Cluster: cluster, AddOn: addon})
		}
	}
	// One add-on's resources are checked against another's CRDs.
	var everything []*unstructured.Unstructured
	results := make([]result, len(all))
	errs := make([]error, len(all))
	for i, c := range all {
		results[i], errs[i] = installed[c.AddOn].objects(ctx)
		everything = append(everything, results[i].objects...)
	}
	for i := range all {
		c, r := &all[i], results[i]
		c.Objects, c.Warnings = len(r.objects), r.warnings
		if err := cmp.Or(errs[i], unmet(c.AddOn, installed), installed[c.AddOn].check(r, everything...)); err != nil {
			c.Error = err.Error()
		}
	}
	return all, ctx.Err()
}

// unmet says why an add-on's dependencies can never be met among those of its cluster.
func unmet(addon string, installed map[string]*Preview) error {
	names, err := api.DependsOn(installed[addon].definition)
	for _, name := range names {
		if installed[name] == nil {
			return fmt.Errorf("it depends on %s, which this cluster does not get", name)
		}
	}
	if cycle := api.DependencyCycle(addon, func(name string) (next []string) {
		if installed[name] != nil {
			next, _ = api.DependsOn(installed[name].definition) // Its own check reports that.
		}
		return next
	}); cycle != nil {
		return fmt.Errorf("it depends on itself: %s", strings.Join(cycle, " needs "))
	}
	return err
}

func (o Offline) names(kind string) (names []string) {
	for _, object := range o.Objects {
		if object.GetKind() == kind {
			names = append(names, object.GetName())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
