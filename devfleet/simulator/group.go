package simulator

import (
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
)

// revision is one version of a workload's pod template.
type revision struct {
	hash     string
	number   int
	template *corev1.PodTemplateSpec
}

// pod is a pod in memory.
type pod struct {
	name     string
	revision *revision
	// slot is its ordinal in a StatefulSet, or its node in a DaemonSet.
	slot          int
	born, readyAt time.Time
	fault         fault
	// written is set once it is on the cluster, where somebody may delete it.
	written bool
}

// group is what the simulator remembers of one workload.
type group struct {
	namespace string
	uid       types.UID
	// pods and revisions are in order of age.
	pods      []*pod
	revisions []*revision
	// settled is the revision that a StatefulSet last rolled out in full.
	settled *revision
	// shown is set, for good, once the pods are to be on the cluster.
	shown bool

	// The rest holds for one turn.
	steering
	now, recheckAt time.Time
}

// begin starts a turn.
func (g *group) begin(object workload, now time.Time) (err error) {
	g.now, g.recheckAt = now, time.Time{}
	g.steering, err = steeringOf(object)
	return err
}

func (g *group) recheck(at time.Time) {
	if at.After(g.now) && (g.recheckAt.IsZero() || at.Before(g.recheckAt)) {
		g.recheckAt = at
	}
}

func hashOf(template *corev1.PodTemplateSpec) string {
	encoded, _ := template.Marshal() // Its encoding is stable, and cannot fail.
	sum := fnv.New32a()
	_, _ = sum.Write(encoded)
	return rand.SafeEncodeString(strconv.FormatUint(uint64(sum.Sum32()), 10))
}

// revise makes a template the latest revision.
func (g *group) revise(template *corev1.PodTemplateSpec) {
	next := &revision{hash: hashOf(template), number: 1, template: template}
	if last := g.latest(); last != nil {
		if last.hash == next.hash {
			return
		}
		if i := slices.IndexFunc(g.revisions, func(r *revision) bool { return r.hash == next.hash }); i >= 0 {
			next = g.revisions[i]
		}
		next.number = last.number + 1
	}
	g.revisions = append(slices.DeleteFunc(g.revisions, func(r *revision) bool {
		return r == next || !g.shown && r != g.settled && g.count(of(r)) == 0
	}), next)
}

func (g *group) latest() *revision {
	if len(g.revisions) == 0 {
		return nil
	}
	return g.revisions[len(g.revisions)-1]
}

// settle takes steps, each of which adds or removes pods, until there is none to
// take. A broken workload has lost its old pods too.
func (g *group) settle(replicas int, step func() (moved bool)) {
	if g.broken {
		g.remove(len(g.pods), g.outdated)
	}
	for g.afflict(replicas); step(); {
		g.afflict(replicas)
	}
	for _, p := range g.pods {
		g.shown = g.shown || !g.broken && (!g.ready(p) || g.outdated(p))
		g.recheck(g.nextChange(p))
	}
}

// afflict gives the fault to the newest pods of the latest revision.
func (g *group) afflict(replicas int) {
	spared := replicas - g.faultyPods
	for _, p := range g.pods {
		if g.updated(p) {
			if p.fault = g.fault; spared > 0 {
				p.fault = fault{}
			}
			spared--
		}
	}
}

func (g *group) add(name string, r *revision, slot int) {
	g.pods = append(g.pods, &pod{name: name, revision: r, slot: slot, born: g.now, readyAt: g.now.Add(g.startTime)})
}

// generateName ends a name as the API server would.
func generateName(prefix string) string { return prefix[:min(len(prefix), 57)] + "-" + rand.String(5) }

// remove removes up to limit pods that pass all tests, newest first, and reports
// whether there were any.
func (g *group) remove(limit int, tests ...podTest) bool {
	before := len(g.pods)
	for i := before - 1; i >= 0 && before-len(g.pods) < limit; i-- {
		if passes(g.pods[i], tests) {
			g.pods = slices.Delete(g.pods, i, i+1)
		}
	}
	return len(g.pods) < before
}

// count returns the number of pods that pass all tests.
func (g *group) count(tests ...podTest) (n int) {
	for _, p := range g.pods {
		if passes(p, tests) {
			n++
		}
	}
	return n
}

// runs reports whether an agent in the workload would be at work.
func (g *group) runs() bool {
	return !g.broken && (g.count(g.ready) > 0 || len(g.pods) == 0 && g.fault == fault{})
}

type podTest func(*pod) bool

func passes(p *pod, tests []podTest) bool {
	return !slices.ContainsFunc(tests, func(test podTest) bool { return !test(p) })
}

func (g *group) ready(p *pod) bool {
	return !g.broken && p.fault == fault{} && !g.now.Before(p.readyAt)
}
func (g *group) unready(p *pod) bool  { return !g.ready(p) }
func (g *group) updated(p *pod) bool  { return p.revision == g.latest() }
func (g *group) outdated(p *pod) bool { return !g.updated(p) }

// admitted pods exist. The others are wanted, and a quota refuses them.
func admitted(p *pod) bool { return !refused(p) }
func refused(p *pod) bool  { return p.fault.kind == Quota }

func of(r *revision) podTest { return func(p *pod) bool { return p.revision == r } }
func in(slot int) podTest    { return func(p *pod) bool { return p.slot == slot } }
