package object

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

var pods = corev1.SchemeGroupVersion.WithResource("pods")

// unblock deletes the pod that an add-on's StatefulSet would wait for without end. An ordered
// update replaces no pod until it is ready, not even one of a version that has been undone.
// It reports whether it is too early to tell.
func (r Request) unblock(ctx context.Context, written *unstructured.Unstructured) (early bool, _ error) {
	if r.Owner.AddOn == "" || r.Entry.Group != appsv1.GroupName || r.Entry.Resource != "statefulsets" {
		return false, nil
	}
	switch set, err := typed[appsv1.StatefulSet](written); {
	case err != nil, !mayBeBlocked(set):
		return false, err
	case set.Status.ObservedGeneration < set.Generation:
		return true, nil // The controller would only make the same pod again.
	case set.Status.UpdatedReplicas < set.Status.Replicas:
		// Without the right to its pods it is applied all the same, and its readiness tells if it is stuck.
		if err := r.deleteBlockers(ctx, set); err != nil && !apierrors.IsForbidden(err) {
			return false, fmt.Errorf("looking for a pod that blocks its update: %w", err)
		}
	}
	return false, nil
}

func (r Request) deleteBlockers(ctx context.Context, set *appsv1.StatefulSet) error {
	client := r.Client.Resource(pods).Namespace(set.Namespace)
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)})
	if err != nil {
		return err
	}
	for i := range list.Items {
		pod, err := typed[corev1.Pod](&list.Items[i])
		if err != nil {
			return err
		}
		if !blocks(set, pod) {
			continue
		}
		if err := remove(ctx, client, &list.Items[i], metav1.DeletePropagationBackground); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		slog.InfoContext(ctx, "deleted an outdated pod that was not ready, as its StatefulSet would wait for it", "namespace", pod.Namespace, "pod", pod.Name)
	}
	return nil
}

// mayBeBlocked is false where a partition or OnDelete says that somebody steers the update.
func mayBeBlocked(set *appsv1.StatefulSet) bool {
	strategy := set.Spec.UpdateStrategy
	return set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType &&
		(strategy.RollingUpdate == nil || ptr.Deref(strategy.RollingUpdate.Partition, 0) == 0) && set.Status.ReadyReplicas < set.Status.Replicas
}

// blocks spares a pod of the version that last ran in full, which may be recovering, unless it
// is the only one. A first version that never started counts as that version too.
func blocks(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
	revision := pod.Labels[appsv1.StatefulSetRevisionLabel]
	outdated := revision != set.Status.UpdateRevision && (revision != set.Status.CurrentRevision || set.Status.Replicas == 1)
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	return metav1.IsControlledBy(pod, set) && revision != "" && outdated && !ready && pod.DeletionTimestamp == nil && !Paused(pod)
}

func typed[T any](object *unstructured.Unstructured) (*T, error) {
	converted := new(T)
	return converted, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, converted)
}
