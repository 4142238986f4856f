package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/chart"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// forecast is what a chart that is rendered on its cluster gives there, before and after
// a change. Either may be empty.
type forecast struct {
	before, after []*unstructured.Unstructured
	hooks         []*unstructured.Unstructured
	files         render.Files
	// runs names the Jobs and Pods among the hooks that the change would run.
	runs []string
	// unknown lists what only the cluster could have told.
	unknown []string
}

// foresee returns the objects of a chart that is rendered on its cluster.
func (p *Preview) foresee(ctx context.Context, j job, next *chart.Remote) (forecast, error) {
	if p.managed == nil {
		return p.guess(ctx, j, nil, next)
	}
	s, err := p.visit(ctx, next)
	return s.forecast, err
}

// compareRelease fills in the outcome for an add-on that has a ChartRelease before or
// after the change. next is nil if it has none afterwards.
func (p *Preview) compareRelease(ctx context.Context, o *Outcome, j job, next *chart.Remote, deployed, wanted []*hub.Work) (err error) {
	old, before, after := hub.ReleaseIn(deployed), index(deployed), index(wanted)
	var f forecast
	if p.managed == nil {
		if f, err = p.guess(ctx, j, old, next); err == nil {
			err = p.check(result{job: j, objects: slices.Concat(f.after, f.hooks), templates: f.files.Of})
		}
	} else {
		var s site
		var refusals []string
		if s, err = p.visit(ctx, next); err == nil {
			f = s.forecast
			f.before, f.after, refusals, err = s.rehearse(ctx)
		}
		o.Warnings = append(o.Warnings, refusals...)
		maps.DeleteFunc(before, func(at place, _ placed) bool { return at.GroupKind != v1alpha1.ChartReleaseKind.GroupKind() })
	}
	if err != nil {
		return err
	}
	var spec v1alpha1.ChartReleaseSpec
	if next != nil {
		spec = next.Spec
	}
	lay(before, o.Cluster, f.before, spec)
	lay(after, o.Cluster, f.after, spec)
	o.Warnings, o.Unknown = append(o.Warnings, f.warnings()...), f.unknown
	changes, err := differences(o.Cluster, before, after)
	o.Changes = append(o.Changes, changes...)
	return err
}

// guess renders what was sent and what would be as if for one and the same revision, so
// that they differ only by the change. Either may be nil.
func (p *Preview) guess(ctx context.Context, j job, old *v1alpha1.ChartRelease, next *chart.Remote) (f forecast, err error) {
	cluster := render.Cluster{Version: j.cluster.Status.Version.Kubernetes}
	if cluster.Version == "" {
		return f, fmt.Errorf("%w: cluster %s has yet to report its Kubernetes version: pass --managed-context", source.ErrPending, j.cluster.Name)
	}
	var unseen []string
	blind := func(_ context.Context, q render.Query) (map[string]any, error) {
		unseen = append(unseen, q.String())
		return nil, nil
	}
	as, changed := helmrelease.Next{Number: 1}, true
	if old != nil {
		as = helmrelease.Next{Number: int(old.Status.Revision) + 1, Upgrade: old.Status.Revision > 0}
		in := helmrelease.Input{AddOn: old.Name, Spec: old.Spec}
		in.Spec.HubNamespace = p.store.Namespace() // The cluster can edit its works.
		if in.Values, err = helmrelease.FetchValues(ctx, p.hub.Core, in.Spec); err != nil {
			return f, err
		}
		if changed = next == nil || in.Digest() != next.Digest(); next != nil && next.Spec.Chart.Digest == in.Spec.Chart.Digest {
			in.Archive = next.Archive
		} else if in.Archive, err = helmrelease.FetchArchive(ctx, p.hub.Core, in.Spec); err != nil {
			return f, err
		}
		// What was sent may be what the change is to mend.
		if before, err := helmrelease.Render(ctx, in, as, cluster, blind); err == nil {
			f.before, as.Generated = placeByGuess(before, in.Spec), before.Record.Origin.Generated
		} else if changed {
			f.unknown = append(f.unknown, "what runs now, as the chart that was sent does not render here")
		}
	} else if next.Offer != nil {
		if as, err = (helmrelease.Past{Offer: next.Offer}).Next(next.Input); err != nil {
			return f, err
		}
	}
	if next == nil {
		f.unknown = append(f.unknown, "what the chart generated on the cluster, which the move keeps")
		return f, nil
	}
	after, err := helmrelease.Render(ctx, next.Input, as, cluster, blind)
	if err != nil {
		return f, err
	}
	f.after, f.hooks, f.files = placeByGuess(after, next.Spec), after.Hooks, after.Files
	if changed && !as.HooksRan {
		f.runs = hooksRun(after, next.Spec)
		if old != nil && len(after.Record.Origin.Generated) > len(after.Record.Origin.Asked) {
			f.unknown = append(f.unknown, "which generated values the chart draws again, which may restart pods")
		}
	}
	if slices.Sort(unseen); len(unseen) > 0 {
		f.unknown = append(f.unknown, "what lookup finds for "+strings.Join(slices.Compact(unseen), ", "))
	}
	if len(after.Guessed) > 0 {
		f.unknown = append(f.unknown, "whether the cluster has "+strings.Join(after.Guessed, ", "))
	}
	f.unknown = append(f.unknown, "how the live objects stand")
	return f, nil
}

func placeByGuess(revision *helmrelease.Revision, spec v1alpha1.ChartReleaseSpec) []*unstructured.Unstructured {
	render.Place(slices.Concat(revision.CRDs, revision.Objects, revision.Hooks), spec.Namespace)
	return objectsOf(revision, spec)
}

func objectsOf(revision *helmrelease.Revision, spec v1alpha1.ChartReleaseSpec) []*unstructured.Unstructured {
	objects := slices.Concat(revision.CRDs, revision.Objects)
	for _, object := range objects {
		if spec.StripCRDDescriptions {
			render.StripDescriptions(object)
		}
	}
	return objects
}

func hooksRun(revision *helmrelease.Revision, spec v1alpha1.ChartReleaseSpec) (names []string) {
	before, after := helmrelease.Events(revision.Record.Origin.Upgrade)
	for _, event := range []helmrelease.Event{before, after} {
		for _, h := range helmrelease.HooksAt(event, revision.Hooks) {
			if id := works.IDOf(h.Object); helmrelease.Runs(h) && !helmrelease.Skipped(h, event, spec.SkipHooks) {
				id.Name = cmp.Or(id.Name, h.Object.GetGenerateName())
				names = append(names, id.String())
			}
		}
	}
	return names
}

func (f forecast) warnings() (warnings []string) {
	if len(f.unknown) > 0 {
		warnings = append(warnings, "The chart is rendered on the cluster, so the hub cannot know "+strings.Join(f.unknown, "; ")+
			". For an exact answer, name one cluster and pass --managed-context.")
	}
	return append(warnings, wouldRun(f.runs)...)
}

// lay adds a release's objects to an index of what works hold.
func lay(index map[place]placed, cluster string, objects []*unstructured.Unstructured, spec v1alpha1.ChartReleaseSpec) {
	for _, object := range objects {
		works.Normalize(object)
		index[place{cluster, works.IDOf(object)}] = placed{
			manifest: object, orphaned: render.Kept(object) || render.Outlives(object.GroupVersionKind().GroupKind(), spec.DeleteKinds),
		}
	}
}
