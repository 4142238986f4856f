package decide_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// world is a hub in memory, with the add-on "a" on the cluster "c".
type world struct {
	t   *testing.T
	now time.Time
	// seen lacks the works.
	seen  decide.Seen
	works map[string]*workv1.ManifestWork
	// output is what the source gives, unless failure is set.
	output  source.Output
	failure *status.Halt

	edits, renders int
}

func newWorld(t *testing.T, output source.Output) *world {
	ref := config.Ref{Group: config.Templates.Group, Resource: config.Templates.Resource, Name: "a"}
	w := &world{t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), works: map[string]*workv1.ManifestWork{}}
	w.seen = decide.Seen{
		Mode:       mode.Standalone{},
		AddOn:      fixtures.MakeAddOn("c", "a").UID("a").Obj(),
		Definition: fixtures.MakeDefinition("a").Template("a").UID("d").Obj(),
		Cluster:    fixtures.MakeCluster("c").Obj(),
		Source:     source.Description{Configs: []schema.GroupVersionResource{config.Templates}, FirstOnly: true, Health: source.Prober{Type: source.ProbeWork}},
		Refs:       []config.Ref{ref},
		Configs:    config.Set{{Ref: ref, Object: &unstructured.Unstructured{}}},
		Vouched:    true, HooksKept: true,
	}
	w.edit(output)
	return w
}

// holding is an output of ConfigMaps, two of which fit into a work.
func holding(names ...string) source.Output {
	var out source.Output
	for _, name := range names {
		out.Objects = append(out.Objects, fixtures.MakeConfigMap("ns", name).Data("pad", strings.Repeat("x", 600)).Unstructured())
	}
	return out
}

func withHook(out source.Output) source.Output {
	out.Objects = append(slices.Clone(out.Objects), fixtures.MakeJob("ns", "goodbye").PreDelete().Unstructured())
	return out
}

func withSteps(out source.Output, phases ...source.Phase) source.Output {
	for i, phase := range phases {
		job := fixtures.MakeJob("ns", fmt.Sprint("step", i)).Unstructured()
		out.Hooks.Steps = append(out.Hooks.Steps, source.Step{Phase: phase, Objects: []*unstructured.Unstructured{job}})
	}
	return out
}

// edit changes the input, so that what was rendered no longer counts.
func (w *world) edit(output source.Output) {
	w.edits++
	output.Hooks.Revision = fmt.Sprint("r", w.edits)
	w.output, w.failure = output, nil
	w.seen.Input, w.seen.Version, w.seen.Rendering = output.Hooks.Revision, output.Hooks.Revision, nil
}

func (w *world) restart() { w.seen.Rendering = nil }

func (w *world) deleteAddOn() {
	w.seen.AddOn.DeletionTimestamp, w.seen.Rendering = &metav1.Time{Time: w.now}, nil
}

func (w *world) annotate(name, value string) {
	metav1.SetMetaDataAnnotation(&w.seen.AddOn.ObjectMeta, name, value)
}

func (w *world) render() {
	w.renders++
	w.seen.Rendering = &decide.Rendering{Fingerprint: w.seen.Version, Halt: w.failure, Whole: true}
	if w.failure != nil {
		return
	}
	bundle, err := works.NewBundle(source.NewInput(w.seen.AddOn, w.seen.Cluster, nil, w.seen.Configs), w.output, works.Options{SizeLimit: 2000})
	if err != nil {
		w.t.Fatal(err)
	}
	w.seen.Rendering.Rendered = &status.Rendered{Bundle: bundle}
}

func (w *world) summaries() (all []*works.Work) {
	for _, name := range slices.Sorted(maps.Keys(w.works)) {
		summary, _ := works.Summarize(w.works[name].DeepCopy())
		all = append(all, summary)
	}
	return all
}

func (w *world) decide() decide.Plan {
	seen := w.seen
	seen.Works = w.summaries()
	return decide.AddOn(seen, w.now)
}

// step is one reconcile, followed by the rendering that it asks for.
func (w *world) step() decide.Plan {
	plan, addon := w.decide(), w.seen.AddOn.DeepCopy()
	if plan.Metadata != nil {
		addon.ObjectMeta = *plan.Metadata
	}
	for _, work := range plan.StopRepairs {
		conditions.Set(&w.works[work.Name].Status.Conditions, conditions.True(workv1.WorkComplete, "Stopped", ""))
	}
	for _, write := range plan.Writes {
		w.write(write.Work)
	}
	for _, work := range slices.Concat(plan.Clears, plan.Prunes) {
		delete(w.works, work.Name)
	}
	addon.Status = *plan.Status(decide.Outcome{AddOn: addon, Works: w.summaries()})
	if plan.Departure != nil {
		addon.Finalizers = nil
	}
	w.seen.AddOn = addon

	if last := w.seen.Rendering; plan.Render {
		w.render()
	} else if last != nil && last.Rendered != nil {
		w.seen.Rendering = &decide.Rendering{Fingerprint: last.Fingerprint, Rendered: &status.Rendered{Bundle: last.Rendered.Bundle.Outline()}}
	}
	return plan
}

func (w *world) write(built *workv1.ManifestWork) {
	if len(built.Spec.Workload.Manifests) > 0 && built.Spec.Workload.Manifests[0].Raw == nil {
		w.t.Fatalf("work %s is written without its manifests", built.Name)
	}
	work := w.works[built.Name]
	if work == nil {
		work = &workv1.ManifestWork{ObjectMeta: *built.ObjectMeta.DeepCopy()}
		work.UID, work.CreationTimestamp = types.UID(fmt.Sprint(built.Name, w.renders)), metav1.Time{Time: w.now}
		w.works[built.Name] = work
	}
	work.ObjectMeta, work.Spec = works.MergeMeta(work.ObjectMeta, built.ObjectMeta), *built.Spec.DeepCopy()
	work.Generation++
}

// answer is the cluster: it applies every work, and its Jobs report the given
// feedback value as "True".
func (w *world) answer(job string) {
	for _, work := range w.works {
		summary, _ := works.Summarize(work)
		work.Status.ResourceStatus.Manifests = nil
		good := []metav1.Condition{conditions.True("Applied", "R", ""), conditions.True("Available", "R", "")}
		for _, condition := range good {
			conditions.Set(&work.Status.Conditions, conditions.For(work.Generation, condition))
		}
		for _, object := range summary.Objects {
			work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests, workv1.ManifestCondition{
				ResourceMeta: workv1.ManifestResourceMeta{
					Group: object.Group, Kind: object.Kind, Resource: object.Identifier.Resource, Namespace: object.Namespace, Name: object.Name,
				},
				Conditions:      good,
				StatusFeedbacks: workv1.StatusFeedbackResult{Values: []workv1.FeedbackValue{{Name: job, Value: workv1.FieldValue{String: new("True")}}}},
			})
		}
	}
}

const succeeded, running, failed = "JobComplete", "JobRuns", works.FeedbackJobFailed

// settle reconciles, with a cluster that answers, until nothing is left to do.
func (w *world) settle(job string) {
	w.t.Helper()
	for range 100 {
		w.answer(job)
		if plan := w.step(); plan.Idle() && !plan.Render {
			return
		}
	}
	w.t.Fatalf("the add-on never settles: %s", describe(w.decide()))
}

func (w *world) condition(kind string) string {
	c := conditions.Get(w.seen.AddOn.Status.Conditions, kind)
	return strings.TrimSpace(fmt.Sprintf("%s %s", c.Status, c.Reason))
}

// deployed names the objects in the deploy works.
func (w *world) deployed() (names []string) {
	for _, work := range w.summaries() {
		for _, object := range work.Objects {
			if !work.Hook {
				names = append(names, object.Name)
			}
		}
	}
	return slices.Sorted(slices.Values(names))
}

// describe lists what a plan does, in order.
func describe(plan decide.Plan) string {
	var does []string
	add := func(applies bool, what string) {
		if applies {
			does = append(does, what)
		}
	}
	each := func(verb string, list []*works.Work) {
		for _, work := range list {
			add(true, verb+" "+strings.TrimPrefix(work.Name, "addon-a-"))
		}
	}
	add(plan.Render, "render")
	add(len(plan.AbsentClusters) > 0, "confirm no "+strings.Join(plan.AbsentClusters, " and "))
	add(plan.Metadata != nil, "metadata")
	each("stop", plan.StopRepairs)
	each("clear", plan.Clears)
	for _, write := range plan.Writes {
		add(true, "write "+strings.TrimPrefix(write.Work.Name, "addon-a-"))
	}
	each("prune", plan.Prunes)
	add(plan.Departure != nil, "release")
	add(!plan.RecheckAt.IsZero(), "recheck")
	return strings.Join(does, ", ")
}

const (
	available   = addonv1alpha1.ManagedClusterAddOnConditionAvailable
	progressing = addonv1alpha1.ManagedClusterAddOnConditionProgressing
)
