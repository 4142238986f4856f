package workapply_test

import (
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

// The StatefulSet's controller is the real one, and the test plays the kubelet.
func TestAStatefulSetDoesNotWaitForAPodOfAVersionThatIsGone(t *testing.T) {
	t.Parallel()
	managed := harness.NewServer(t, devfleet.ServerOptions{CRDs: devfleet.ManagedCRDs()})
	managed.CollectGarbage(t, "statefulset-controller")
	c := (&cluster{Cluster: harness.Hub(t).Join(t, managed), t: t}).run()
	w := c.addOn("a", 0)
	deliver := func(image string) {
		w.apply("", core("ServiceAccount", "default", "", ""), strings.Replace(statefulSet("db", "replicas: 2,"), "image: app", "image: "+image, 1))
	}
	runs := func(ordinal int, image, ready string) {
		t.Helper()
		pod := c.object("v1", "Pod", fmt.Sprint("db-", ordinal))
		c.gets(pod, "{.spec.containers[0].image}", image)
		managed.PatchStatus(t, pod, "status: {phase: Running, conditions: [{type: Ready, status: %q}]}", ready)
	}
	counts := func(want string) {
		t.Helper()
		c.gets(c.object("apps/v1", "StatefulSet", "db"), "{.status.replicas} {.status.readyReplicas}", want)
	}

	deliver("typo")
	runs(0, "typo", "False")
	counts("1 ")
	deliver("good")
	runs(0, "good", "True")
	runs(1, "good", "True")
	counts("2 2")

	first := c.object("v1", "Pod", "db-0")
	untouched := c.untouched(first)
	deliver("bad")
	runs(1, "bad", "False")
	counts("2 1")
	deliver("good")
	runs(1, "good", "True")
	counts("2 2")
	untouched()

	// One of several pods that has run may be recovering, so the update waits for it.
	runs(0, "good", "False")
	counts("2 1")
	deliver("next")
	c.keeps(first, "{.spec.containers[0].image}", "good")
}
