package simulator

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"pennant.dev/pennant/libs/fixtures"
)

// turn is a merge patch, the time that passes before it is played, and the
// status that results.
type turn struct {
	patch string
	after time.Duration
	want  string
}

const (
	upgrade    = `spec: {template: {metadata: {labels: {version: two}}}}`
	badUpgrade = `spec: {template: {metadata: {annotations: {simulator.pennant.dev/fault: CrashLoop}}}}`
	undo       = `spec: {template: {metadata: {annotations: null}}}`
	slow       = `metadata: {annotations: {simulator.pennant.dev/start-time: 5s}}`
	heal       = `metadata: {annotations: {simulator.pennant.dev/fault: None}}`
	breakIt    = `metadata: {annotations: {simulator.pennant.dev/state: broken}}`
)

// playTurns keeps the status from turn to turn, as an API server would.
func playTurns[T any, P interface {
	*T
	workload
}](t *testing.T, spec *fixtures.Workload[T], play func(P, *group) children, keepStatus func(from, to P), describe func(P) string, turns []turn) {
	t.Helper()
	g, now, last := &group{}, time.Unix(1e9, 0), P(new(T))
	for i, turn := range turns {
		if turn.patch != "" {
			spec.Merge(turn.patch)
		}
		object := P(spec.Obj())
		keepStatus(last, object)
		now = now.Add(turn.after)
		if err := g.begin(object, now); err != nil {
			t.Fatal(err)
		}
		play(object, g)
		if got := describe(object); got != turn.want {
			t.Fatalf("turn %d: got %q, want %q", i, got, turn.want)
		}
		last = object
	}
}

// A Deployment is described as its pods, updated pods and ready pods, and its conditions.
func TestDeployment(t *testing.T) {
	const done = "4 4 4 True NewReplicaSetAvailable"
	for name, turns := range map[string][]turn{
		"a healthy upgrade is done at once": {{upgrade, 0, done}},
		"a slow upgrade stays available": {
			{slow, 0, done},
			{upgrade, 0, "5 2 3 True ReplicaSetUpdated"},
			{"", 5 * time.Second, "5 4 3 True ReplicaSetUpdated"},
			{"", 5 * time.Second, done},
		},
		"a bad upgrade times out, and recovers": {
			{badUpgrade, 0, "5 2 3 True ReplicaSetUpdated"},
			{"", 9 * time.Second, "5 2 3 True ReplicaSetUpdated"},
			{"", 2 * time.Second, "5 2 3 True ProgressDeadlineExceeded"},
			{heal, 0, done},
		},
		"a bad upgrade is undone": {{badUpgrade, 0, "5 2 3 True ReplicaSetUpdated"}, {undo, 0, done}},
		"Recreate keeps no old pod": {
			{`spec: {strategy: {type: Recreate, rollingUpdate: null}}`, 0, done},
			{badUpgrade, 0, "4 4 0 False ReplicaSetUpdated"},
		},
		"pods that fail later pass no deadline": {
			{`metadata: {annotations: {simulator.pennant.dev/fault: OOMKilled, simulator.pennant.dev/faulty-pods: "3"}}`, 0, "4 4 1 False NewReplicaSetAvailable"},
			{"", time.Hour, "4 4 1 False NewReplicaSetAvailable"},
		},
		"a quota refuses the new pods": {
			{`spec: {template: {metadata: {annotations: {simulator.pennant.dev/fault: Quota}}}}`, 0, "3 0 3 True ReplicaSetUpdated"},
		},
		"a pause holds an upgrade": {
			{`spec: {paused: true}`, 0, "4 4 4 True DeploymentPaused"},
			{upgrade, 0, "4 0 4 True DeploymentPaused"},
			{`spec: {paused: false}`, 0, done},
		},
		"scaled to zero": {{`spec: {replicas: 0}`, 0, "0 0 0 True NewReplicaSetAvailable"}},
		"broken":         {{breakIt, 0, "4 4 0 False NewReplicaSetAvailable"}, {upgrade, time.Hour, "4 4 0 False NewReplicaSetAvailable"}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := fixtures.MakeDeployment("n", "web").Replicas(4).
				Merge(`spec: {progressDeadlineSeconds: 10, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}}`)
			playTurns(t, spec, playDeployment, func(from, to *appsv1.Deployment) { to.Status = from.Status }, func(d *appsv1.Deployment) string {
				s := d.Status
				return fmt.Sprint(s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, " ", s.Conditions[0].Status, " ", s.Conditions[1].Reason)
			}, append([]turn{{want: done}}, turns...))
		})
	}
}

// A StatefulSet is described as its pods, updated pods and ready pods, and
// whether its two revisions agree.
func TestStatefulSet(t *testing.T) {
	const done = "3 3 3 true"
	for name, turns := range map[string][]turn{
		"a healthy upgrade is done at once": {{upgrade, 0, done}},
		"a slow upgrade takes one pod at a time": {
			{slow, 0, done}, {upgrade, 0, "3 1 2 false"}, {"", 5 * time.Second, "3 2 2 false"}, {"", 5 * time.Second, "3 3 2 false"}, {"", 5 * time.Second, done},
		},
		"a partition holds pods back": {
			{`spec: {updateStrategy: {rollingUpdate: {partition: 2}}}`, 0, done},
			{upgrade, 0, "3 1 3 false"},
			{`spec: {updateStrategy: {rollingUpdate: {partition: 0}}}`, 0, done},
		},
		"OnDelete replaces nothing":      {{`spec: {updateStrategy: {type: OnDelete}}`, 0, done}, {upgrade, 0, "3 0 3 false"}},
		"a bad upgrade stops at one pod": {{badUpgrade, 0, "3 1 2 false"}, {heal, 0, done}},
		"an ordered set is not undone":   {{badUpgrade, 0, "3 1 2 false"}, {undo, 0, "3 2 2 true"}},
		"a parallel set is undone":       {{`spec: {podManagementPolicy: Parallel}`, 0, done}, {badUpgrade, 0, "3 1 2 false"}, {undo, 0, done}},
		"ordinals need not start at 0":   {{`spec: {replicas: 2, ordinals: {start: 5}}`, 0, "2 2 2 true"}},
		"broken":                         {{breakIt, 0, "3 3 0 true"}, {upgrade, 0, "3 3 0 true"}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := fixtures.MakeStatefulSet("n", "db").Replicas(3).Merge(`spec: {podManagementPolicy: OrderedReady, updateStrategy: {type: RollingUpdate}}`)
			playTurns(t, spec, playStatefulSet, func(from, to *appsv1.StatefulSet) { to.Status = from.Status }, func(set *appsv1.StatefulSet) string {
				s := set.Status
				return fmt.Sprint(s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, s.CurrentRevision == s.UpdateRevision)
			}, append([]turn{{want: done}}, turns...))
		})
	}
}

// A DaemonSet is described as its nodes with a pod, an updated pod and a ready pod.
func TestDaemonSet(t *testing.T) {
	const done, surge = "3 3 3", `spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}`
	for name, turns := range map[string][]turn{
		"a healthy upgrade is done at once": {{upgrade, 0, done}},
		"a bad upgrade costs one node":      {{badUpgrade, 0, "3 1 2"}, {undo, 0, done}},
		"a surge costs none":                {{surge, 0, done}, {badUpgrade, 0, "3 0 3"}, {heal, 0, done}},
		"OnDelete replaces nothing":         {{`spec: {updateStrategy: {type: OnDelete}}`, 0, done}, {upgrade, 0, "3 0 3"}},
		"broken":                            {{breakIt, 0, "3 3 0"}, {upgrade, 0, "3 3 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := fixtures.MakeDaemonSet("n", "agent").Annotation(NodesAnnotation, "3").
				Merge(`spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}`)
			playTurns(t, spec, playDaemonSet, func(from, to *appsv1.DaemonSet) { to.Status = from.Status }, func(d *appsv1.DaemonSet) string {
				return fmt.Sprint(d.Status.CurrentNumberScheduled, d.Status.UpdatedNumberScheduled, d.Status.NumberReady)
			}, append([]turn{{want: done}}, turns...))
		})
	}
}

func TestAnnotationThatMakesNoSenseIsAnError(t *testing.T) {
	for _, pair := range [][2]string{{FaultAnnotation, "Gremlins"}, {FaultAnnotation, "CrashLoop=300"}, {StartTimeAnnotation, "2"}, {NodesAnnotation, "many"}} {
		if _, err := steeringOf(fixtures.MakeDaemonSet("n", "d").Annotation(pair[0], pair[1]).Obj()); err == nil {
			t.Errorf("%s was accepted", pair)
		}
	}
}
