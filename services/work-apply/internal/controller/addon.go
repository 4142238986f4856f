package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/conditions"
)

// siblingGrace is how long after one work of an add-on the others are deleted,
// at most, if the whole add-on is being removed.
const siblingGrace = 30 * time.Second

// addOnOf returns the add-on that a work belongs to, or "". It takes both the
// label and the name of an add-on's work.
func (c *controller) addOnOf(work string, labels map[string]string) string {
	if !strings.HasPrefix(work, "addon-"+labels[addonv1alpha1.AddonLabelKey]+"-") {
		return ""
	}
	return c.applier.AddOnOfWork(work)
}

// deploys reports whether a work has the name of one that holds its add-on's objects.
func deploys(work *workv1.ManifestWork) bool {
	return strings.HasPrefix(work.Name, "addon-"+work.Labels[addonv1alpha1.AddonLabelKey]+"-deploy-")
}

func (c *controller) runsHooks(work *workv1.ManifestWork) bool {
	return c.addOnOf(work.Name, work.Labels) != "" && !deploys(work)
}

// siblingsOf returns the other works that hold the objects of a work's add-on.
func (c *controller) siblingsOf(work *workv1.ManifestWork) []*workv1.ManifestWork {
	addOn := c.addOnOf(work.Name, work.Labels)
	if addOn == "" || !deploys(work) {
		return nil
	}
	return slices.DeleteFunc(c.hub.works.ByIndex(byAddOn, work.Labels[addonv1alpha1.AddonLabelKey]), func(other *workv1.ManifestWork) bool {
		return other.Name == work.Name || !deploys(other) || c.addOnOf(other.Name, other.Labels) != addOn
	})
}

// siblings reads the rest of an add-on from the hub's cache, since another
// replica may be the one that applies it.
func (c *controller) siblings(ctx context.Context, work *workv1.ManifestWork) (siblings applier.Siblings) {
	others := slices.DeleteFunc(c.siblingsOf(work), func(other *workv1.ManifestWork) bool { return other.DeletionTimestamp != nil })
	slices.SortFunc(others, func(a, b *workv1.ManifestWork) int { return strings.Compare(a.Name, b.Name) })
	for _, other := range others {
		siblings.Manifests = append(siblings.Manifests, c.manifestsOf(ctx, other)...)
		for _, entry := range other.Status.ResourceStatus.Manifests {
			if applied := conditions.Get(entry.Conditions, workv1.ManifestApplied); applied.Status == metav1.ConditionFalse && applied.ObservedGeneration == other.Generation {
				named := manifest.Manifest{Meta: entry.ResourceMeta}
				siblings.Refusals = append(siblings.Refusals, applier.Refusal{Object: named.ID(), Message: applied.Message})
			}
		}
	}
	if work.DeletionTimestamp != nil && len(others) > 0 {
		siblings.Deadline = work.DeletionTimestamp.Add(siblingGrace)
	}
	return siblings
}

// awaitsLaterWorks returns until when a deleted work waits for those of its add-on whose objects
// are all applied after its own, or zero. So an operator outlasts its custom resources, as in one work.
func (c *controller) awaitsLaterWorks(ctx context.Context, work *workv1.ManifestWork) (time.Time, error) {
	until, own := work.DeletionTimestamp.Add(siblingGrace), stagesOf(work)
	later := slices.DeleteFunc(c.siblingsOf(work), func(other *workv1.ManifestWork) bool {
		stages := stagesOf(other)
		return len(own) == 0 || len(stages) == 0 || slices.Min(stages) <= slices.Min(own) || slices.Min(stages) < slices.Max(own)
	})
	for _, other := range later {
		// The grace counts from when the cluster began on the other, which may be long after the hub deleted it.
		if aw := c.agent.Pick(c.appliedWorks.ByIndex(byWork, other.Name)); aw != nil && other.DeletionTimestamp != nil {
			end := time.Now().Add(hookPoll)
			if aw.DeletionTimestamp != nil {
				end = aw.DeletionTimestamp.Add(siblingGrace)
			}
			if end.After(until) && slices.Contains(other.Finalizers, workv1.ManifestWorkFinalizer) {
				until = end
			}
		}
	}
	if len(later) == 0 || time.Now().After(until) {
		return time.Time{}, nil
	}
	if owner := ownerOf(work); !slices.ContainsFunc(later, func(other *workv1.ManifestWork) bool { return other.DeletionTimestamp != nil }) {
		if owner == nil {
			return time.Time{}, nil
		}
		// The garbage collector deletes the works of an add-on in any order.
		if addOn, err := c.hub.readOwner(ctx, owner); err != nil || addOn != nil && addOn.DeletionTimestamp == nil {
			return time.Time{}, err
		}
	}
	return until, nil
}

func stagesOf(work *workv1.ManifestWork) (stages []int) {
	for _, entry := range work.Status.ResourceStatus.Manifests {
		stages = append(stages, manifest.Stage(entry.ResourceMeta.Resource))
	}
	return stages
}

// ownerOf returns the reference of a deploy work to its add-on, or nil.
func ownerOf(work *workv1.ManifestWork) *metav1.OwnerReference {
	if owner := metav1.GetControllerOf(work); owner != nil && owner.Kind == "ManagedClusterAddOn" && deploys(work) {
		return owner
	}
	return nil
}

// readOwner returns nil for an add-on that is gone.
func (h *hub) readOwner(ctx context.Context, owner *metav1.OwnerReference) (*metav1.PartialObjectMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	addOn, err := h.cluster.Metadata.Resource(addOns).Namespace(h.namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && addOn.UID != owner.UID {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading add-on %s from the hub: %w", owner.Name, err)
	}
	return addOn, nil
}

var addOns = schema.GroupVersion(addonv1alpha1.GroupVersion).WithResource("managedclusteraddons")

// awaitsHooks reports whether a work was deleted ahead of its add-on's pre-delete
// hooks or dependents, as the garbage collector does in a foreground deletion.
func (h *hub) awaitsHooks(ctx context.Context, work *workv1.ManifestWork) (bool, error) {
	owner := ownerOf(work)
	if owner == nil {
		return false, nil
	}
	addOn, err := h.readOwner(ctx, owner)
	if addOn == nil {
		return false, err
	}
	hooks := addOn.Annotations[api.HooksFirstAnnotation] == "true" && slices.Contains(addOn.Finalizers, addonv1alpha1.AddonPreDeleteHookFinalizer)
	return addOn.DeletionTimestamp != nil && (hooks || slices.Contains(addOn.Finalizers, api.DependentsFinalizer)), nil
}

// closing reports whether the cluster's namespace on the hub is being deleted. A
// cluster may not read it, but the answer to a rehearsed create tells. Any other
// refusal is no sign of it: were our rights gone, the work could not be read either.
func (h *hub) closing(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	probe := &corev1.Event{ObjectMeta: metav1.ObjectMeta{Name: controllerName}, InvolvedObject: corev1.ObjectReference{Namespace: h.namespace}}
	_, err := h.cluster.Kube.CoreV1().Events(h.namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return true, nil
	case err == nil, apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsAlreadyExists(err):
		return false, nil
	}
	return false, fmt.Errorf("asking whether namespace %s is being deleted on the hub: %w", h.namespace, err)
}
