package simulator

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func playDaemonSet(d *appsv1.DaemonSet, g *group) children {
	g.revise(&d.Spec.Template)
	g.settle(g.nodes, func() bool { return stepDaemonSet(d, g) })

	d.Status = appsv1.DaemonSetStatus{ObservedGeneration: d.Generation, DesiredNumberScheduled: int32(g.nodes)}
	for node := range g.nodes {
		// A node is counted by its oldest pod.
		i := slices.IndexFunc(g.pods, func(p *pod) bool { return p.slot == node && admitted(p) })
		if i < 0 {
			continue
		}
		d.Status.CurrentNumberScheduled++
		if g.updated(g.pods[i]) {
			d.Status.UpdatedNumberScheduled++
		}
		if g.ready(g.pods[i]) {
			d.Status.NumberReady++
		}
	}
	d.Status.NumberAvailable = d.Status.NumberReady
	d.Status.NumberUnavailable = d.Status.DesiredNumberScheduled - d.Status.NumberReady
	return g.children(controller(d, "apps/v1", "DaemonSet"), func(p *pod) child {
		c := g.child(p, labels.Set{appsv1.ControllerRevisionHashLabelKey: p.revision.hash, "pod-template-generation": strconv.Itoa(p.revision.number)})
		if c.Spec.NodeName != "" {
			c.Spec.NodeName = nodeName(p.slot)
		}
		return c
	})
}

func stepDaemonSet(d *appsv1.DaemonSet, g *group) bool {
	if g.remove(len(g.pods), func(p *pod) bool { return p.slot >= g.nodes || g.outdated(p) && refused(p) }) {
		return true
	}
	for node := range g.nodes {
		if g.count(in(node)) == 0 {
			g.add(generateName(d.Name), g.latest(), node)
			return true
		}
	}
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		return false
	}
	replaced := func(p *pod) bool { return g.count(in(p.slot), g.updated, g.ready) > 0 }
	if g.remove(len(g.pods), g.outdated, g.unready) || g.remove(len(g.pods), g.outdated, replaced) {
		return true
	}
	rolling := d.Spec.UpdateStrategy.RollingUpdate
	surge := scaled(rolling.MaxSurge, g.nodes, true)
	if surge == 0 {
		return g.remove(scaled(rolling.MaxUnavailable, g.nodes, true)-g.count(g.unready), g.outdated)
	}
	for node := range g.nodes {
		if len(g.pods) < g.nodes+surge && g.count(in(node), g.updated) == 0 {
			g.add(generateName(d.Name), g.latest(), node)
			return true
		}
	}
	return false
}
