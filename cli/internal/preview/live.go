package preview

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/chart"
)

// Against makes the preview render on a managed cluster, which it only reads.
func (p *Preview) Against(managed *rest.Config) error {
	if p.managed = managed; p.scope.Cluster == "" {
		return errors.New("--managed-context is for one cluster: name it, as CLUSTER/ADDON")
	}
	return nil
}

// site is a managed cluster, and what chart-release would make of a chart there.
type site struct {
	*helmrelease.Survey
	forecast
	in helmrelease.Input
}

// visit takes chart-release's own steps, up to its first write. The forecast's objects
// are manifests.
func (p *Preview) visit(ctx context.Context, next *chart.Remote) (s site, err error) {
	client, err := rest.HTTPClientFor(p.managed)
	if err != nil {
		return s, err
	}
	cluster, err := helmrelease.Connect(p.managed, client, next.Spec)
	if err != nil {
		return s, err
	}
	if s.Survey, err = cluster.Survey(ctx); err != nil {
		return s, err
	}
	s.in = next.Input
	history, past := cluster.History(next.Release()), helmrelease.Past{Offer: next.Offer}
	if past.History, err = history.List(ctx); err != nil {
		return s, err
	}
	running, err := history.Standing(ctx, 0)
	if err != nil {
		return s, err
	}
	for _, revision := range running {
		s.before = append(s.before, revision.Objects...)
		if origin := revision.Record.Origin; origin.AddOn == next.AddOn {
			past.Last = max(past.Last, revision.Record.Number)
			past.Installed = past.Installed || origin.Upgrade || revision.Record.Info.Status == helmrelease.Deployed
		}
	}
	if next.Offer != nil {
		for _, q := range next.Offer.Objects {
			s.before = append(s.before, q.Stub())
		}
	}
	if len(running) > 0 && running[0].Record.Origin.Inputs == next.Digest() {
		s.after, s.hooks = objectsOf(running[0], next.Spec), running[0].Hooks
	} else if err := s.render(ctx, past); err != nil {
		return s, err
	}
	for _, object := range slices.Concat(s.before, s.after, s.hooks) {
		if client, namespaced := s.Client(render.QueryFor(object)); client != nil && !namespaced || render.IsCRD(object) {
			object.SetNamespace("")
		}
	}
	return s, nil
}

func (s *site) render(ctx context.Context, past helmrelease.Past) error {
	as, err := past.Next(s.in)
	if err != nil {
		return err
	}
	revision, err := helmrelease.Render(ctx, s.in, as, s.Cluster, s.Lookup)
	if err != nil {
		return err
	}
	if s.after, s.hooks = objectsOf(revision, s.in.Spec), revision.Hooks; !as.HooksRan {
		s.runs = hooksRun(revision, s.in.Spec)
	}
	return nil
}

// rehearse returns the live objects, and what the cluster says that applying would make
// of them. An object that it would refuse gets a warning.
func (s site) rehearse(ctx context.Context) (live, applied []*unstructured.Unstructured, warnings []string, err error) {
	read := func(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		found, err := s.Lookup(ctx, render.QueryFor(object))
		if found == nil {
			return nil, err
		}
		return &unstructured.Unstructured{Object: found}, nil
	}
	for _, object := range slices.Concat(s.before, s.after) {
		current, err := read(object)
		if err != nil {
			return nil, nil, nil, err
		}
		wanted := slices.Contains(s.after, object)
		if current != nil {
			if wanted {
				if object, err = s.dryRun(ctx, object, current); apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
					warnings = append(warnings, "The cluster would refuse this: "+manifest.New(object, "").Redact(err.Error()))
				} else if err != nil {
					return nil, nil, nil, fmt.Errorf("rehearsing on the cluster: %s", manifest.New(object, "").Redact(err.Error()))
				}
			}
			live = append(live, essence(current))
		}
		if wanted {
			applied = append(applied, essence(object))
		}
	}
	return live, applied, warnings, nil
}

// dryRun returns the manifest itself beside an error.
func (s site) dryRun(ctx context.Context, wanted, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object := wanted.DeepCopy()
	if !render.IsCRD(live) || live.GetAnnotations()[render.ReleaseNameAnnotation] != "" {
		render.Mark(object, render.Release{Name: s.in.Spec.ReleaseName, Namespace: s.in.Spec.Namespace})
	}
	yieldToControllers(object, live)
	client, _ := s.Client(render.QueryFor(object))
	applied, err := client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "helm", Force: true, DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return wanted, err
	}
	return applied, nil
}

// yieldToControllers leaves out the fields that the applier leaves to controllers unasked.
func yieldToControllers(object, live *unstructured.Unstructured) {
	if object.Object["aggregationRule"] != nil {
		delete(object.Object, "rules")
	}
	if slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "scale" && entry.Manager == "kube-controller-manager"
	}) {
		unstructured.RemoveNestedField(object.Object, "spec", "replicas")
	}
	webhooks, _ := object.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		webhook, _ := webhook.(map[string]any)
		if bundle, _, _ := unstructured.NestedString(webhook, "clientConfig", "caBundle"); bundle == "" {
			unstructured.RemoveNestedField(webhook, "clientConfig", "caBundle")
		}
	}
}

// essence drops what the server and Pennant keep on an object for themselves.
func essence(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "ownerReferences"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	for _, mark := range []string{api.HeldByAnnotation, api.LeftByAnnotation} {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", mark)
	}
	if len(object.GetAnnotations()) == 0 {
		object.SetAnnotations(nil)
	}
	return object
}
