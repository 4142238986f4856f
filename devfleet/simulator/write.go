package simulator

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (g *group) selector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: workloadLabel + "=" + string(g.uid)}
}

// readPods returns a workload's Pods by name, and forgets those that somebody
// has deleted.
func (s *simulator) readPods(ctx context.Context, g *group) (map[string]*corev1.Pod, error) {
	if !g.shown {
		return nil, nil
	}
	list, err := s.kube.CoreV1().Pods(g.namespace).List(ctx, g.selector())
	if err != nil {
		return nil, err
	}
	live := map[string]*corev1.Pod{}
	for i := range list.Items {
		live[list.Items[i].Name] = &list.Items[i]
	}
	g.remove(len(g.pods), func(p *pod) bool { return p.written && live[p.name] == nil })
	return live, nil
}

// writeChildren makes the cluster hold the wanted objects, and no other Pods.
func (s *simulator) writeChildren(ctx context.Context, g *group, want children, live map[string]*corev1.Pod) error {
	// A StatefulSet's new pod has the name of the one that it replaces.
	for _, p := range g.pods {
		p.written = p.written && admitted(p)
	}
	for name := range live {
		if g.count(func(p *pod) bool { return p.written && p.name == name }) == 0 {
			if err := s.kube.CoreV1().Pods(g.namespace).Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
				return err
			}
			delete(live, name)
		}
	}
	errs := []error{s.writePods(ctx, g, want.owner, want.pods, live)}
	for _, set := range want.replicaSets {
		stored, err := s.writeReplicaSet(ctx, set.ReplicaSet)
		if err == nil {
			err = s.writePods(ctx, g, controller(stored, "apps/v1", "ReplicaSet"), set.pods, live)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (s *simulator) writeReplicaSet(ctx context.Context, want *appsv1.ReplicaSet) (*appsv1.ReplicaSet, error) {
	client := s.kube.AppsV1().ReplicaSets(want.Namespace)
	stored, err := client.Get(ctx, want.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		stored, err = client.Create(ctx, want, metav1.CreateOptions{})
	case err == nil && (*stored.Spec.Replicas != *want.Spec.Replicas || !equality.Semantic.DeepEqual(stored.Annotations, want.Annotations)):
		stored.Spec.Replicas, stored.Annotations = want.Spec.Replicas, want.Annotations
		stored, err = client.Update(ctx, stored, metav1.UpdateOptions{})
	}
	if err != nil {
		return nil, err
	}
	if want.Status.ObservedGeneration = stored.Generation; equality.Semantic.DeepEqual(stored.Status, want.Status) {
		return stored, nil
	}
	stored.Status = want.Status
	return client.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
}

func (s *simulator) writePods(ctx context.Context, g *group, owner metav1.OwnerReference, pods []child, live map[string]*corev1.Pod) error {
	var errs []error
	for _, want := range pods {
		if refused(want.model) {
			errs = append(errs, s.warn(ctx, g, owner, reasonFailedCreate, "Error creating: "+g.refusal()))
			continue
		}
		want.OwnerReferences = []metav1.OwnerReference{owner}
		errs = append(errs, s.writePod(ctx, g, want, live[want.Name]))
	}
	return errors.Join(errs...)
}

func (s *simulator) writePod(ctx context.Context, g *group, want child, stored *corev1.Pod) (err error) {
	client := s.kube.CoreV1().Pods(g.namespace)
	if stored == nil {
		if stored, err = client.Create(ctx, want.Pod, metav1.CreateOptions{}); err != nil {
			return err
		}
		want.model.written = true
	}
	if f := want.model.fault; f.kind == MissingVolume {
		message := fmt.Sprintf("MountVolume.SetUp failed for volume %q : secret %[1]q not found", f.detail)
		if err := s.warn(ctx, g, controller(stored, "v1", "Pod"), "FailedMount", message); err != nil {
			return err
		}
	}
	if want.Status.QOSClass = stored.Status.QOSClass; equality.Semantic.DeepEqual(stored.Status, want.Status) {
		return nil
	}
	stored.Status = want.Status
	_, err = client.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
	return err
}

// warn records one Warning Event for an object and a reason.
func (s *simulator) warn(ctx context.Context, g *group, about metav1.OwnerReference, reason, message string) error {
	now := metav1.NewTime(g.now)
	_, err := s.kube.CoreV1().Events(g.namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     g.childMeta(fmt.Sprintf("%s.%.8s", about.Name, about.UID), nil),
		InvolvedObject: corev1.ObjectReference{APIVersion: about.APIVersion, Kind: about.Kind, Namespace: g.namespace, Name: about.Name, UID: about.UID},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message,
		Count: 1, FirstTimestamp: now, LastTimestamp: now,
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// removeChildren stands in for the garbage collector.
func (s *simulator) removeChildren(ctx context.Context, g *group) error {
	if !g.shown {
		return nil
	}
	s.wakers.Delete(string(g.uid))
	return errors.Join(
		s.kube.CoreV1().Pods(g.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, g.selector()),
		s.kube.AppsV1().ReplicaSets(g.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, g.selector()),
	)
}
