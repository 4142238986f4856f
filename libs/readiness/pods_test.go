package readiness_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/libs/readiness"
)

func (h *history) withPods(texts ...string) *history {
	h.in.Evidence.Pods = nil
	for _, text := range texts {
		pod := parse[*corev1.Pod](h.t, "{"+text+"}")
		readiness.TrimPod(pod)
		h.in.Evidence.Pods = append(h.in.Evidence.Pods, pod)
	}
	return h
}

func container(fields string) string {
	return "metadata: {uid: p}, status: {phase: Pending, containerStatuses: [{name: app, image: 'r/app:2', " + fields + "}]}"
}

func waiting(reason, message string) string {
	return container(fmt.Sprintf("state: {waiting: {reason: %s, message: %q}}", reason, message))
}

const crashed = "lastState: {terminated: {exitCode: 42, reason: Error, message: hunter2}}"

func TestPodsGiveTheCause(t *testing.T) {
	event := func(uid, reason, message string) string {
		return fmt.Sprintf("{involvedObject: {uid: %s}, reason: %s, message: %q}", uid, reason, message)
	}
	creating := waiting("ContainerCreating", "")
	for _, test := range []struct{ pod, event, want string }{
		{waiting("ErrImagePull", `failed to pull "r/denied:2": https://r/?token=hunter2: not found`), "",
			`ImagePullFailed|container app cannot pull the image "r/app:2": the registry does not have it`},
		{waiting("ErrImagePull", "dial tcp 10.0.0.1:443: i/o timeout"), "", "ImagePullFailed|cannot be reached"},
		{waiting("ErrImageNeverPull", ""), "", "ImagePullFailed|pull policy is Never"},
		{container("state: {waiting: {reason: CrashLoopBackOff}}, " + crashed), "", "ContainerCrashing|container app crashes with exit code 42"},
		{container("state: {terminated: {exitCode: 137, reason: OOMKilled, message: hunter2}}"), "", "OOMKilled|container app runs out of memory"},
		{container("state: {terminated: {exitCode: 0}}"), "", "ContainerCrashing|exit code 0"},
		{container("state: {terminated: {exitCode: 128, reason: StartError, message: hunter2}}"), "", "ContainerCannotStart|its command"},
		{"status: {initContainerStatuses: [{name: init, state: {terminated: {exitCode: 1}}}]}", "", "ContainerCrashing|container init"},
		{"status: {initContainerStatuses: [{name: init, state: {terminated: {exitCode: 0}}}]}", "", "PodsNotReady"},
		{waiting("CreateContainerConfigError", `secret "db" not found`), "", `ConfigMissing|secret "db" not found`},
		{waiting("CreateContainerConfigError", "couldn't find key user in Secret ns/db"), "", "ConfigMissing|key user in Secret ns/db"},
		{waiting("CreateContainerError", "invalid argument hunter2"), "", "ContainerCannotStart|CreateContainerError"},
		{"status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/3 nodes are available: 3 Insufficient cpu. preemption: no'}]}", "",
			"Unschedulable|0/3 nodes are available: 3 Insufficient cpu}"},
		{creating, event("p", "FailedMount", `MountVolume.SetUp failed for volume "tls" : secret "cert" not found`), `ConfigMissing|"tls" cannot be mounted: secret "cert" not found`},
		{creating, event("p", "FailedMount", `MountVolume.SetUp failed for volume "data" : mount -o password=hunter2`), `VolumeFailed|"data"`},
		{creating, event("other", "FailedMount", `MountVolume.SetUp failed for volume "data" : no`), "PodsNotReady"},
		{creating, event("u", "FailedCreate", `create Pod web-1 in StatefulSet web failed error: pods "web-1" is forbidden: exceeded quota: q`), "PodsRefused|refused: exceeded quota: q"},
		{container("state: {running: {}}"), event("p", "Unhealthy", "hunter2"), "PodsWaiting|does not pass its readiness probe"},
		{"metadata: {ownerReferences: [{kind: Job, uid: other, controller: true}]}, status: {containerStatuses: [{state: {terminated: {exitCode: 1}}}]}", "", "PodsNotReady"},
	} {
		h := follow(t, statefulSet).withPods(test.pod)
		if test.event != "" {
			h.in.Evidence.Events = []*corev1.Event{parse[*corev1.Event](t, test.event)}
		}
		h.expect(pods(1, 2, 1, 1, 0, "", ""), "Unavailable UnderWay health={"+test.want)
		if got := describe(h.last); strings.Contains(got, "hunter2") {
			t.Errorf("a secret got out: %s", got)
		}
	}
}

func TestALoopSaysOneThing(t *testing.T) {
	down, up := pods(1, 1, 1, 1, 0, "", ""), pods(1, 1, 1, 1, 1, "", "")
	running := "state: {running: {startedAt: '2030-01-01T00:00:00Z'}}, " + crashed
	ready := "status: {conditions: [{type: Ready, status: 'True'}], containerStatuses: [{name: app, ready: true, " + running + "}]}"

	h := follow(t, deployment)
	first := h.withPods(container("state: {terminated: {exitCode: 42}}")).see(down)
	h.withPods(container("state: {waiting: {reason: CrashLoopBackOff, message: back-off 20s}}, "+crashed)).expect(down, first)
	h.withPods(container(running)).expect(down, first)
	h.withPods(ready).expect(up, first) // Without a readiness probe, it is ready between crashes.
	if readiness.Wants(h.in).Pods != "app=web" {
		t.Error("the pods are no longer wanted, so the next crash would be news")
	}
	h.after(30*time.Second).expect(up, "Serving Arrived")

	h = follow(t, deployment)
	first = h.withPods(waiting("ErrImagePull", "not found")).see(down)
	h.withPods(waiting("ImagePullBackOff", `Back-off pulling image "r/app:2"`)).expect(down, first)
}

func TestALongRolloutThatMovesHasNoDeadline(t *testing.T) {
	h := follow(t, daemonSet)
	for updated := 1; updated < 10; updated++ {
		h.withPods(fmt.Sprintf("metadata: {creationTimestamp: %q}, status: {conditions: [{type: Ready, status: 'True'}]}", h.in.Now.Format(time.RFC3339)))
		h.after(9*time.Minute).expect(nodes(2, 10, updated, 9, ""), "Serving UnderWay")
	}
	h.after(time.Minute).expect(nodes(2, 10, 9, 9, ""), "Degraded Failed")
}

func TestAPodThatBecomesReadyIsProgress(t *testing.T) {
	readyAt := func(minute string) string {
		return "metadata: {creationTimestamp: '2030-01-01T00:00:00Z'}, status: {conditions: [{type: Ready, status: 'True', lastTransitionTime: '2030-01-01T00:" + minute + ":00Z'}]}"
	}
	slow := nodes(2, 10, 2, 9, "")
	follow(t, daemonSet).expect(slow, "Serving UnderWay").
		withPods(readyAt("06")).after(15*time.Minute).expect(slow, "Serving UnderWay").after(time.Minute).expect(slow, "Degraded Failed").
		withPods(readyAt("16")).expect(slow, "Degraded Failed") // It was only ready again.
}

func TestAnAutoscalersPodMayWaitForANode(t *testing.T) {
	const homeless = "metadata: {creationTimestamp: '2030-01-01T01:00:00Z'}, status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}"
	sound := func() *history {
		return follow(t, deployment).expect(pods(1, 3, 3, 3, 3, "", finished), "Serving Arrived").after(time.Hour).withPods(homeless)
	}
	scaled := pods(2, 4, 4, 4, 3, "", finished)
	sound().expect(scaled, "Serving Arrived").after(59*time.Second).expect(scaled, "Serving Arrived").after(time.Second).expect(scaled, "Degraded Arrived|Unschedulable")
	sound().expect(pods(1, 3, 3, 3, 2, "", finished), "Degraded Arrived|Unschedulable")
}

func TestANewNodeDegradesNothing(t *testing.T) {
	follow(t, daemonSet).expect(nodes(1, 2, 2, 2, ""), "Serving Arrived").
		after(time.Hour).withPods("metadata: {creationTimestamp: '2030-01-01T01:00:00Z'}").expect(nodes(1, 3, 3, 2, ""), "Serving Arrived").
		after(time.Minute).expect(nodes(1, 3, 3, 2, ""), "Degraded Arrived")
}

func TestPodsAreWantedOnlyWhileUnwell(t *testing.T) {
	h := follow(t, deployment)
	wants := func(object string) bool {
		h.see(object)
		return readiness.Wants(h.in).Pods != ""
	}
	starting := pods(1, 2, 2, 2, 1, "", updating)
	if wants(starting) {
		t.Error("a rollout that has just begun is examined")
	}
	if h.after(5 * time.Second); !wants(starting) {
		t.Error("a rollout that lasts is not examined")
	}
	if wants(pods(1, 2, 2, 2, 2, "", finished)) {
		t.Error("a sound workload is examined")
	}
	if !wants(pods(1, 2, 2, 2, 1, "", finished)) {
		t.Error("a workload that lost a pod is not examined")
	}
}
