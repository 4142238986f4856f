package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/parcel"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/layout"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// maxRetry bounds the text that asks for a retry, which the cluster stores with its state.
const maxRetry = 256

// maxInline bounds the values in a work, which the hub stores again for each change of the release's health.
const maxInline = 8 << 10

// storesValues reports whether a cluster gets its values in a Secret.
func (j *job) storesValues() bool {
	encoded, _ := json.Marshal(j.values.given()) // What fails here is refused later.
	return j.values.confidential || len(encoded) > maxInline
}

// Remote is what chart-release would be given for an add-on.
type Remote struct {
	helmrelease.Input
	// Offer is set if the add-on would move there from the hub.
	Offer *helmrelease.Handover
}

// OnCluster returns nil for an add-on whose chart is rendered on the hub. It writes
// nothing, and is for an input that [Source.Render] has accepted.
func (s *Source) OnCluster(ctx context.Context, in source.Input) (*Remote, error) {
	j, err := s.prepare(ctx, in)
	if err != nil || j.spec.RenderOn != v1alpha1.OnCluster {
		return nil, err
	}
	remote := &Remote{Input: s.input(j)}
	if j.storesValues() {
		remote.Spec.ValuesSecret = &v1alpha1.StoredValues{Name: store.ValuesName(j.addon()), Plain: !j.values.confidential}
	}
	now, err := j.deployed(ctx)
	if err != nil || len(now.objects) == 0 {
		return remote, err
	}
	last, err := s.store().Release(ctx, j.addon())
	remote.Offer = new(s.offer(j, last, now))
	return remote, err
}

// input has a spec that lacks the values and any hand-over.
func (s *Source) input(j *job) helmrelease.Input {
	annotations := j.in.AddOn.Annotations
	var requires []string
	if j.appliedPods() != nil || len(j.tailored.Patches) > 0 {
		requires = []string{v1alpha1.FeaturePatches}
	}
	return helmrelease.Input{AddOn: j.in.AddOn.Name, Archive: j.archive.Content, Values: j.values.given(), Spec: v1alpha1.ChartReleaseSpec{
		ReleaseName: j.release.Name, Namespace: j.release.Namespace, HubNamespace: s.hub.Namespace,
		Chart: v1alpha1.StoredChart{Name: j.archive.Chart, Version: j.archive.Version, Digest: j.archive.Digest, Secret: j.archive.Name},

		ServiceAccountName: j.spec.ServiceAccountName, APIVersions: j.spec.APIVersions, SkipHooks: j.spec.SkipHooks,
		DeleteKinds: j.spec.DeleteKinds, StripCRDDescriptions: j.spec.StripCRDDescriptions, ManifestConfigs: layout.Strategies(j.spec.ManifestConfigs),

		Configured: j.values.onlyConfigured(), Pods: j.appliedPods(), Patches: j.tailored.Patches, Requires: requires,
		TakeOver: j.in.TakeOver, Recreate: j.in.Recreate,
		Retry: annotations[v1alpha1.RetryAnnotation], SkipDeleteHooks: annotations[api.SkipPreDeleteAnnotation] == "true",
	}}
}

// remote returns the ChartRelease for a job, and notes in the record what the cluster
// must be able to read for it. Values that have to be in a Secret are there by then.
func (s *Source) remote(ctx context.Context, j *job, record *store.OnCluster) (source.Output, error) {
	if j.hosted() {
		return source.Output{}, source.Permanent(errors.New("an add-on that names a hosting cluster needs renderOn: Hub"))
	}
	input := s.input(j)
	if size := len(input.Spec.Retry); size > maxRetry {
		return source.Output{}, source.Permanent(fmt.Errorf("the annotation %s has %d bytes, and the limit is %d", v1alpha1.RetryAnnotation, size, maxRetry))
	}
	release := &v1alpha1.ChartRelease{
		ObjectMeta: metav1.ObjectMeta{Name: input.AddOn, Labels: map[string]string{v1alpha1.ReleaseClusterLabel: j.in.AddOn.Namespace}},
		Spec:       input.Spec,
	}
	release.SetGroupVersionKind(v1alpha1.ChartReleaseKind)
	release.Spec.Handover, record.Readable = record.Handover, parcel.Names(j.archive.Name, len(j.archive.Content))
	values, err := json.Marshal(input.Values)
	switch {
	case err != nil:
		return source.Output{}, source.Permanent(errors.New("the values cannot be encoded as JSON"))
	case j.storesValues():
		if release.Spec.ValuesSecret, err = s.store().PutValues(ctx, j.addon(), values, s.previews()); err != nil {
			return source.Output{}, err
		}
		release.Spec.ValuesSecret.Plain = !j.values.confidential
		record.Readable = append(record.Readable, release.Spec.ValuesSecret.Name)
	case len(input.Values) > 0:
		release.Spec.Values = string(values)
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(release)
	if err != nil {
		return source.Output{}, err
	}
	return source.Output{
		Objects: []*unstructured.Unstructured{{Object: object}},
		ManifestConfigs: []workv1.ManifestConfigOption{{
			ResourceIdentifier: workv1.ResourceIdentifier{Group: api.Group, Resource: v1alpha1.ChartReleases.Resource, Name: release.Name},
			UpdateStrategy:     layout.ServerSide(),
			FeedbackRules:      []workv1.FeedbackRule{v1alpha1.ReleaseFeedback()},
		}},
		Namespace: j.release.Namespace,
		Ignored:   j.ignoredOnCluster(),
		Warnings:  j.placementWarning(),
	}, nil
}

// ignoredOnCluster names the settings that count only on the hub.
func (j *job) ignoredOnCluster() []string {
	ignored := j.values.ignored
	if len(j.mirrors) > 0 && !j.spec.ApplyPodSettings {
		ignored = append(ignored, "image mirrors are not applied to the chart's pods: "+applyPodSettings)
	}
	for _, config := range j.spec.ManifestConfigs {
		if len(config.FeedbackRules)+len(config.ConditionRules) > 0 {
			return append(ignored, "of spec.manifestConfigs, only updateStrategy counts with renderOn: Cluster")
		}
	}
	return ignored
}
