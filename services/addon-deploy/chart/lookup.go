package chart

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// lookups answers a chart's calls of lookup from the release's own objects, which is all
// that the hub knows of a cluster. A revision gets the same answers each time.
type lookups struct {
	release *store.Release
	name    render.Release
	// running are the objects of the revision before. They are set only the first time
	// that new inputs are rendered.
	running []*unstructured.Unstructured
	fresh   bool

	answers map[render.Query]map[string]any
}

func (l *lookups) answer(_ context.Context, q render.Query) (map[string]any, error) {
	found, known := l.release.Generated.Answer(q)
	if !known && l.fresh {
		if object := q.Find(l.running); object != nil {
			found = l.asStored(object)
		} else {
			found, _ = l.release.Standing.Answer(q)
		}
	}
	l.answers[q] = found
	return found, nil
}

// asStored gives an object what a chart would find in it on the cluster, as far as that
// is known.
func (l *lookups) asStored(manifest *unstructured.Unstructured) map[string]any {
	object := manifest.DeepCopy()
	render.Mark(object, l.name)
	if texts, ok := object.Object["stringData"].(map[string]any); ok && object.GetKind() == "Secret" {
		data, _ := object.Object["data"].(map[string]any)
		data = merge(data)
		for key, text := range texts {
			text, _ := text.(string)
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
		object.Object["data"] = data
		delete(object.Object, "stringData")
	}
	return object.Object
}

// settle records the answers about the release's own objects, and returns the queries
// that were about anything else. rendered has the hooks that do not run too.
func (l *lookups) settle(rendered []*unstructured.Unstructured, out source.Output) (unanswered []string) {
	var staying []*unstructured.Unstructured
	for _, step := range out.Hooks.Steps {
		staying = append(staying, slices.DeleteFunc(slices.Clone(step.Objects), func(o *unstructured.Unstructured) bool { return !out.Orphan(o) })...)
	}
	standing := map[render.Query]map[string]any{}
	for q, found := range l.answers {
		if found == nil && q.Find(rendered) == nil {
			unanswered = append(unanswered, q.String())
			delete(l.answers, q)
		} else if hook := q.Find(staying); hook != nil {
			standing[q] = l.asStored(hook)
		} else if found != nil && q.Find(out.Objects) == nil {
			standing[q] = found // It is a hook of an earlier revision, or is kept.
		}
	}
	l.release.Generated, l.release.Standing = l.release.Generated.Remember(l.answers), render.Generated(nil).Remember(standing)
	slices.Sort(unanswered)
	return unanswered
}

// spare keeps a release that is taken over from losing its passwords. A Secret that the
// chart looks up may be on the cluster with other content than we rendered, and so is
// never written if it exists.
func (l *lookups) spare(out *source.Output, takeOver bool) {
	for q, found := range l.answers {
		if takeOver && found == nil && q.Kind == "Secret" {
			l.release.Unseen = append(slices.Clone(l.release.Unseen), q)
		}
	}
	slices.SortFunc(l.release.Unseen, func(a, b render.Query) int { return strings.Compare(a.String(), b.String()) })
	l.release.Unseen = slices.Compact(l.release.Unseen)
	for _, q := range l.release.Unseen {
		config := workv1.ManifestConfigOption{
			ResourceIdentifier: workv1.ResourceIdentifier{Resource: "secrets", Namespace: q.Namespace, Name: q.Name},
			UpdateStrategy:     &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeCreateOnly},
		}
		out.ManifestConfigs, out.Hooks.ManifestConfigs = append(out.ManifestConfigs, config), append(out.Hooks.ManifestConfigs, config)
		out.Warnings = append(out.Warnings, fmt.Sprintf("the chart looks up Secret %s/%s, which may be from before the take-over, so it is never updated: "+
			"set renderOn: Cluster", q.Namespace, q.Name))
	}
}

// guesses warns of what a chart asked about its cluster, and was told is not there.
func guesses(unanswered, apis []string) (warnings []string) {
	if len(unanswered) > 0 {
		warnings = append(warnings, fmt.Sprintf("the chart looks up %s, which the hub cannot see, and found nothing: set renderOn: Cluster", some(unanswered)))
	}
	if len(apis) > 0 {
		warnings = append(warnings, fmt.Sprintf("the chart asks whether the cluster has %s, which the hub cannot see, and was told no: "+
			"set renderOn: Cluster, or list it in spec.apiVersions", some(apis)))
	}
	return warnings
}

func some(items []string) string {
	const most = 3
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
