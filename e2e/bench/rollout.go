package main

import (
	"context"
	"fmt"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/fixtures"
)

// rollout is a template add-on that every cluster has asked for. Each release
// is a new template, to which the add-on's definition is then pointed.
type rollout struct {
	*rig
	addon    string
	clusters int
	payload  string
	seen     *observer
	releases int
	// selector, if set, installs the add-on.
	selector *string
}

var imageTag = regexp.MustCompile(`localhost/agent:([^"\\]+)`)

// releaseIn returns the release that a work delivers.
func releaseIn(work *workv1.ManifestWork) string {
	for _, manifest := range work.Spec.Workload.Manifests {
		if match := imageTag.FindSubmatch(manifest.Raw); match != nil {
			return string(match[1])
		}
	}
	return ""
}

func (r *rig) createClusters(ctx context.Context, from, to int) error {
	return each(to-from, func(i int) error { return r.createCluster(ctx, clusterName(from+i), true) })
}

// newRollout creates a ManagedClusterAddOn on each cluster, and watches until ctx ends.
func newRollout(ctx context.Context, r *rig, addon string, clusters int, payload string) (*rollout, error) {
	if err := each(clusters, func(i int) error { return r.createAddon(ctx, clusterName(i), addon) }); err != nil {
		return nil, err
	}
	seen, err := observe(ctx, r.hub.Works.WorkV1().ManifestWorks(""), releaseIn)
	return &rollout{rig: r, addon: addon, clusters: clusters, payload: payload, seen: seen}, err
}

// release times one release, until every cluster's work has it.
func (o *rollout) release(ctx context.Context, phase string) (time.Duration, requests, error) {
	return o.releaseUntil(ctx, phase, o.seen)
}

// releaseUntil times one release, until an observer has seen it on every cluster.
func (o *rollout) releaseUntil(ctx context.Context, phase string, seen *observer) (time.Duration, requests, error) {
	name, err := o.prepare(ctx)
	if err != nil {
		return 0, nil, err
	}
	return o.timed(ctx, phase, func() (time.Time, error) {
		if err := o.point(ctx, name); err != nil {
			return time.Time{}, err
		}
		return seen.last(ctx, name, o.clusters)
	})
}

// prepare creates the template of the next release, and returns its name.
func (o *rollout) prepare(ctx context.Context) (string, error) {
	o.releases++
	name := fmt.Sprintf("%s-%d", o.addon, o.releases)
	template := &addonv1alpha1.AddOnTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: addonv1alpha1.AddOnTemplateSpec{
		AddonName: o.addon,
		AgentSpec: workv1.ManifestWorkSpec{Workload: workv1.ManifestsTemplate{Manifests: manifests(o.addon, name, "{{CLUSTER_NAME}} "+o.payload)}},
	}}
	_, err := o.hub.Addons.AddonV1alpha1().AddOnTemplates().Create(ctx, template, metav1.CreateOptions{})
	if err == nil && o.releases == 1 {
		_, err = o.settle(ctx)
	}
	return name, err
}

// point makes a template the add-on's.
func (o *rollout) point(ctx context.Context, template string) error {
	definition := fixtures.MakeDefinition(o.addon).Template(template)
	if o.selector != nil {
		definition = definition.Selector(*o.selector)
	}
	return o.hub.Apply(ctx, definition.Unstructured())
}
