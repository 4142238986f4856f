package helmrelease

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/render"
)

// Revision is a rendered revision. Every object has a namespace, whether or not its
// kind has a use for one.
type Revision struct {
	Record *Record
	// CRDs are from crds/. Helm does not record them.
	CRDs, Objects, Hooks []*unstructured.Unstructured
	// Guessed and Files are as in [render.Result].
	Guessed []string
	Files   render.Files
}

// Record is Helm's record of a revision, in Helm's format.
type Record struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Number      int               `json:"version"`
	Info        releasev1.Info    `json:"info"`
	Chart       json.RawMessage   `json:"chart,omitempty"`
	Values      map[string]any    `json:"config,omitempty"`
	Manifest    string            `json:"manifest,omitempty"`
	Hooks       []*releasev1.Hook `json:"hooks,omitempty"`
	ApplyMethod string            `json:"apply_method,omitempty"`

	// Origin is empty in a record that Helm wrote, which ignores the field and drops it.
	Origin Origin `json:"pennant,omitzero"`
}

// Origin is what lets Pennant continue a revision.
type Origin struct {
	AddOn string `json:"addOn"`
	// Inputs is from [Input.Digest].
	Inputs  string `json:"inputs"`
	Upgrade bool   `json:"upgrade,omitempty"`
	// Generated also has the answers to Asked, the chart's lookups of its own objects.
	Generated render.Generated `json:"generated,omitempty"`
	Asked     []render.Query   `json:"asked,omitempty"`
}

// Render renders a revision for a cluster. With a nil lookup, nothing is found.
func Render(ctx context.Context, in Input, next Next, cluster render.Cluster, lookup func(context.Context, render.Query) (map[string]any, error)) (*Revision, error) {
	cluster.APIs = slices.Concat(cluster.APIs, in.Spec.APIVersions)
	answers := map[render.Query]map[string]any{}
	result, err := render.Render(ctx, render.Request{
		Archive: in.Archive, Values: in.judged(), Final: in.Values, Cluster: cluster, Generated: next.Generated,
		Release:      render.Release{Name: in.Spec.ReleaseName, Namespace: in.Spec.Namespace, Revision: next.Number, Upgrade: next.Upgrade},
		Confidential: in.Spec.ValuesSecret != nil && !in.Spec.ValuesSecret.Plain, WithRecord: true, Pods: in.Spec.Pods, Patches: in.Spec.Patches,
		Lookup: func(ctx context.Context, q render.Query) (found map[string]any, err error) {
			found, known := next.Generated.Answer(q)
			if !known && lookup != nil {
				found, err = lookup(ctx, q)
			}
			if q.Name != "" {
				answers[q] = found
			}
			return found, err
		},
	})
	if err != nil {
		return nil, err
	}
	revision := newRevision(&Record{
		Name: in.Spec.ReleaseName, Namespace: in.Spec.Namespace, Number: next.Number, Info: releasev1.Info{Notes: result.Record.Notes},
		Chart: result.Record.Chart, Values: in.Values, Manifest: result.Record.Manifest, Hooks: result.Record.Hooks,
		ApplyMethod: string(releasev1.ApplyMethodServerSideApply),
		Origin:      Origin{AddOn: in.AddOn, Inputs: in.Digest(), Upgrade: next.Upgrade},
	}, result.CRDs, result.Objects)
	revision.Guessed, revision.Files = result.Guessed, result.Files
	origin := &revision.Record.Origin
	for q, found := range answers {
		if q.Find(result.Objects) == nil {
			delete(answers, q)
			continue
		}
		unstructured.RemoveNestedField(found, "metadata", "managedFields")
		origin.Asked = append(origin.Asked, q)
	}
	origin.Generated = result.Generated.Remember(answers)
	return revision, nil
}

// Revision reads the objects and hooks of a record.
func (r *Record) Revision() (*Revision, error) {
	texts := []string{r.Manifest}
	for _, hook := range r.Hooks {
		texts = append(texts, hook.Manifest)
	}
	var objects []*unstructured.Unstructured
	for _, text := range texts {
		found, err := render.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("reading revision %d of the Helm release %s/%s: %w", r.Number, r.Namespace, r.Name, err)
		}
		objects = append(objects, found...)
	}
	return newRevision(r, nil, objects), nil
}

func newRevision(record *Record, crds, objects []*unstructured.Unstructured) *Revision {
	revision := &Revision{Record: record, CRDs: crds}
	for _, object := range slices.Concat(crds, objects) {
		if object.GetNamespace() == "" {
			object.SetNamespace(record.Namespace)
		}
	}
	for _, object := range objects {
		if render.IsHook(object) {
			revision.Hooks = append(revision.Hooks, object)
		} else {
			revision.Objects = append(revision.Objects, object)
		}
	}
	return revision
}
