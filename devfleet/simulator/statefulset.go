package simulator

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func playStatefulSet(s *appsv1.StatefulSet, g *group) children {
	replicas := int(*s.Spec.Replicas)
	g.revise(&s.Spec.Template)
	if g.settled == nil || g.broken {
		g.settled = g.latest()
	}
	g.settle(replicas, func() bool { return stepStatefulSet(s, g) })
	// Under OnDelete, a real controller never moves currentRevision on.
	if s.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && g.count(g.updated, g.ready) == replicas {
		g.settled = g.latest()
	}

	name := func(r *revision) string { return s.Name + "-" + r.hash }
	s.Status = appsv1.StatefulSetStatus{
		ObservedGeneration: s.Generation,
		Replicas:           int32(g.count(admitted)),
		ReadyReplicas:      int32(g.count(g.ready)),
		AvailableReplicas:  int32(g.count(g.ready)),
		CurrentReplicas:    int32(g.count(admitted, of(g.settled))),
		UpdatedReplicas:    int32(g.count(admitted, g.updated)),
		CurrentRevision:    name(g.settled),
		UpdateRevision:     name(g.latest()),
		CollisionCount:     new(int32(0)),
	}
	return g.children(controller(s, "apps/v1", "StatefulSet"), func(p *pod) child {
		c := g.child(p, labels.Set{
			appsv1.ControllerRevisionHashLabelKey: name(p.revision),
			appsv1.StatefulSetPodNameLabel:        p.name,
			appsv1.PodIndexLabel:                  strconv.Itoa(p.slot),
		})
		for _, claim := range s.Spec.VolumeClaimTemplates {
			c.Spec.Volumes = append(c.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + p.name},
			}})
		}
		return c
	})
}

// stepStatefulSet creates pods from the lowest ordinal up, and updates them from
// the highest down. As on a real cluster, an OrderedReady set goes no further
// than a pod that is not ready, even to replace it.
func stepStatefulSet(s *appsv1.StatefulSet, g *group) bool {
	first := 0
	if s.Spec.Ordinals != nil {
		first = int(s.Spec.Ordinals.Start)
	}
	end, partition := first+int(*s.Spec.Replicas), first
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		partition += int(*rolling.Partition)
	}
	ordered := s.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && !g.broken

	for ordinal := first; ordinal < end; ordinal++ {
		if g.count(in(ordinal)) == 0 {
			r := g.latest()
			if ordinal < partition {
				r = g.settled
			}
			g.add(s.Name+"-"+strconv.Itoa(ordinal), r, ordinal)
			return true
		}
		// A pod that was never created is tried again with the latest template.
		if ordinal >= partition && g.remove(1, in(ordinal), g.outdated, refused) {
			return true
		}
		if ordered && g.count(in(ordinal), g.ready) == 0 {
			return false
		}
	}
	if g.remove(len(g.pods), func(p *pod) bool { return p.slot < first || p.slot >= end }) {
		return true
	}
	if s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return false
	}
	for ordinal := end - 1; ordinal >= partition; ordinal-- {
		if g.remove(1, in(ordinal), g.outdated) {
			return true
		}
		if g.count(in(ordinal), g.ready) == 0 {
			break
		}
	}
	return false
}
