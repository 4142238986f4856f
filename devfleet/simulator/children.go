package simulator

import (
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// workloadLabel is on all that the simulator creates, with the workload's UID.
	workloadLabel = "simulator.pennant.dev/workload"

	reasonFailedCreate = "FailedCreate"
)

// children are the objects that a workload's controller would keep on the cluster.
type children struct {
	// owner is the workload, as the controller of pods.
	owner       metav1.OwnerReference
	pods        []child
	replicaSets []replicaSet
}

type replicaSet struct {
	*appsv1.ReplicaSet
	pods []child
}

// child is a pod in memory, and as an object that has no owner yet.
type child struct {
	*corev1.Pod
	model *pod
}

// children describes the pods of a workload that owns them itself.
func (g *group) children(owner metav1.OwnerReference, describe func(*pod) child) children {
	all := children{owner: owner}
	if g.shown {
		for _, p := range g.pods {
			all.pods = append(all.pods, describe(p))
		}
	}
	return all
}

// child describes a pod, with the labels that its controller adds.
func (g *group) child(p *pod, added labels.Set) child {
	template := p.revision.template.DeepCopy()
	object := &corev1.Pod{ObjectMeta: g.childMeta(p.name, labels.Merge(template.Labels, added)), Spec: template.Spec}
	object.Annotations = labels.Merge(template.Annotations, labels.Set{StateAnnotation: Ignored})
	// There is no kubelet to finish a graceful deletion.
	object.Spec.TerminationGracePeriodSeconds = new(int64(0))
	if p.fault.kind != Unschedulable {
		object.Spec.NodeName = nodeName(0)
	}
	object.Status = g.podStatus(p, &object.Spec)
	return child{Pod: object, model: p}
}

func nodeName(index int) string { return "node-" + strconv.Itoa(index) }

func (g *group) childMeta(name string, own labels.Set, owners ...metav1.OwnerReference) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: g.namespace, Name: name, OwnerReferences: owners,
		Labels: labels.Merge(own, labels.Set{workloadLabel: string(g.uid)}),
	}
}

func controller(owner metav1.Object, apiVersion, kind string) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, schema.FromAPIVersionAndKind(apiVersion, kind))
}

// refusal is what the API server says of the first pod that a quota refuses, if any.
func (g *group) refusal() string {
	i := slices.IndexFunc(g.pods, refused)
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("pods %q is forbidden: exceeded quota: %s, requested: pods=1, used: pods=%d, limited: pods=%[3]d",
		g.pods[i].name, g.pods[i].fault.detail, g.count(admitted))
}
