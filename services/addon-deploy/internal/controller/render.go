package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

var renders = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "pennant_addon_renders_total", Help: "Times that an add-on was rendered for a cluster.",
}, []string{"addon", "result"})

// rendering is the outcome of rendering one input: a halt, or what was rendered.
// The last one of each add-on is remembered without its manifests, which is
// enough to see that its works need no write.
type rendering struct {
	input    string
	halt     *status.Halt
	rendered *status.Rendered
}

// render sets Rendered if the add-on can be rendered, and Halt if its deploy
// works must stay as they are. Hooks run despite some halts, so both may be set.
func (p *pass) render(ctx context.Context) error {
	deleting := p.AddOn.DeletionTimestamp != nil
	unusable := p.loadConfigs()
	switch {
	case deleting && len(p.hookSides()) == 0:
		p.Halt = &status.Halt{Reason: status.Deleting}
	case !deleting && p.definition == nil:
		p.Halt = &status.Halt{Reason: status.DefinitionNotFound, Message: fmt.Sprintf("ClusterManagementAddOn %s is not found", p.AddOn.Name)}
	case unusable != nil:
		p.Halt = unusable
	default:
		if p.Halt = p.freeze(); p.Halt != nil && !deleting {
			return nil
		}
		in := p.input()
		outcome := p.renders.get(keyOf(p.AddOn))
		// Only a rendering with its manifests can be written.
		if outcome == nil || outcome.input != p.fingerprint(in) || outcome.halt == nil && p.needsManifests(outcome.rendered.Bundle) {
			// A source may record what it renders, as the chart source does.
			if err := p.inputsErr(); err != nil {
				return err
			}
			outcome = p.renderAfresh(ctx, in)
		}
		p.rendering, p.Rendered = outcome, outcome.rendered
		if outcome.halt != nil {
			p.Halt = outcome.halt
		}
	}
	return nil
}

// loadConfigs finds the configs that exist, and returns a halt if any does not.
func (p *pass) loadConfigs() (halt *status.Halt) {
	for _, ref := range slices.Backward(p.Refs) {
		if !p.Source.Supports(ref.Kind()) {
			halt = &status.Halt{Reason: status.ConfigUnsupported, Message: fmt.Sprintf(
				"Configuration with gvr %s/%s is not supported for this addon", ref.Group, ref.Resource)}
		} else if c, err := p.configs.get(ref); err != nil {
			halt = &status.Halt{Reason: status.ConfigNotFound, Message: err.Error()}
		} else {
			p.Configs = slices.Insert(p.Configs, 0, c)
		}
	}
	return halt
}

// freeze returns the reason, if any, not to bring the deploy works up to date.
func (p *pass) freeze() *status.Halt {
	switch {
	case p.Cluster == nil:
		return &status.Halt{Reason: status.ClusterNotFound, Message: fmt.Sprintf("%s is not a managed cluster of the hub", p.AddOn.Namespace)}
	case p.Pause != "":
		return &status.Halt{Reason: status.Paused, Message: p.Pause}
	case p.Cluster.DeletionTimestamp != nil && !p.holds(hookFinalizers[works.Managed]):
		// Hooks that have yet to run may need what the deploy works hold.
		return &status.Halt{Reason: status.Deleting, Message: fmt.Sprintf("cluster %s is being deleted", p.Cluster.Name)}
	case !p.Core && !p.Released():
		return &status.Halt{Reason: status.AwaitingRollout}
	case p.AddOn.DeletionTimestamp != nil && p.collecting():
		return &status.Halt{Reason: status.Deleting}
	}
	return nil
}

// collecting reports whether the garbage collector has been told to delete the
// add-on's works first, or to orphan them. A repair would undo either.
func (p *pass) collecting() bool {
	return p.foreground() || slices.ContainsFunc(p.existing.all, (*works.Work).Orphaned)
}

func (p *pass) foreground() bool {
	return slices.Contains(p.AddOn.Finalizers, metav1.FinalizerDeleteDependents)
}

// pauseOf says what pauses an add-on, or returns "". cma may be nil.
func pauseOf(addon *addOn, cma *definition) string {
	switch {
	case paused(addon):
		return "the add-on has the annotation " + api.PausedAnnotation
	case cma != nil && paused(cma):
		return "the ClusterManagementAddOn has the annotation " + api.PausedAnnotation
	}
	return ""
}

func paused(object metav1.Object) bool {
	return object.GetAnnotations()[api.PausedAnnotation] == "true"
}

func (p *pass) input() source.Input {
	cluster := p.Cluster
	if cluster == nil {
		// A hook on the hosting cluster still runs once the managed cluster is gone.
		cluster = &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: p.AddOn.Namespace}}
	}
	in := source.NewInput(p.AddOn, cluster, p.Hosting, p.Configs)
	existing, client := p.existing.all, p.hub.Work.WorkV1()
	in.Deployed = func(ctx context.Context) ([]*workv1.ManifestWork, error) {
		var deployed []*workv1.ManifestWork
		for _, work := range existing {
			if live, err := client.ManifestWorks(work.Namespace).Get(ctx, work.Name, metav1.GetOptions{}); err == nil {
				deployed = append(deployed, live)
			} else if !apierrors.IsNotFound(err) {
				return nil, fmt.Errorf("reading work %s/%s: %w", work.Namespace, work.Name, err)
			}
		}
		return deployed, nil
	}
	return in
}

// fingerprint is equal for two inputs that render alike.
func (p *pass) fingerprint(in source.Input) string {
	parts := []any{in.AddOn, p.configs.touched.get(config.Ref{}.Key()), p.configs.touched.get(config.Ref{Namespace: in.AddOn.Namespace}.Key())}
	for _, cluster := range []*clusterv1.ManagedCluster{in.Cluster, in.HostingCluster} {
		if cluster != nil && p.Source.ClusterKey != nil {
			parts = append(parts, p.Source.ClusterKey(cluster))
		} else {
			parts = append(parts, cluster)
		}
	}
	for _, c := range in.Configs {
		parts = append(parts, c.Ref, c.Hash, p.configs.touched.get(c.Key()))
	}
	return hash(parts)
}

// needsManifests reports whether a later step will write a work. They all decide
// on the same works, so none writes where this says no. Nor do hooks begin on a
// remembered rendering, whose revision another replica may have replaced.
func (p *pass) needsManifests(outline *works.Bundle) bool {
	step, _ := p.nextStep(outline)
	return step.write != nil || step.begins() ||
		p.Halt == nil && !step.Hold && len(outline.Plan(p.existing.all, p.CanHost()).Writes) > 0 ||
		slices.ContainsFunc(p.hookSides(), func(side works.Side) bool { return outline.HasHooks(side) && p.hookWork(side) == nil })
}

func (p *pass) renderAfresh(ctx context.Context, in source.Input) *rendering {
	key, outcome := keyOf(p.AddOn), &rendering{input: p.fingerprint(in)}
	p.renders.delete(key)
	out, err := p.source.Render(ctx, in)
	if errors.Is(err, source.ErrPending) {
		renders.WithLabelValues(key.Name, "pending").Inc()
		outcome.halt = &status.Halt{Reason: status.SourcePending, Message: err.Error()}
		p.renders.set(key, outcome)
		return outcome
	}
	reason, permanent := status.RenderFailed, source.IsPermanent(err)
	var bundle *works.Bundle
	if err == nil {
		reason, permanent = status.BuildFailed, true
		bundle, err = works.NewBundle(in, out, works.Options{SizeLimit: p.options.WorkSizeLimit, Health: p.Source.Health, RolloutFeedback: p.Core})
	}
	if err != nil {
		renders.WithLabelValues(key.Name, "error").Inc()
		outcome.halt = &status.Halt{Reason: reason, Message: err.Error()}
		if permanent {
			p.renders.set(key, outcome)
		} else {
			p.setbacks = append(p.setbacks, fmt.Errorf("rendering %s: %w", key, err))
		}
		return outcome
	}
	renders.WithLabelValues(key.Name, "success").Inc()
	outcome.rendered = &status.Rendered{Bundle: bundle, Namespace: out.Namespace, Registration: out.Registration, Warnings: out.Warnings}
	light := *outcome.rendered
	light.Bundle = bundle.Outline()
	p.renders.set(key, &rendering{input: outcome.input, rendered: &light})
	return outcome
}
