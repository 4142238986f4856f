package workapply_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

func TestObjectRemovedWhileTheFirstStatusWriteConflictsIsDeleted(t *testing.T) {
	c := start(t)
	reached, release := harness.Stall(t, c.agent.HubProxy, proxy.Resource("manifestworks/status"), proxy.Times(1))

	w := c.work("w").put("", configMap("a", ""), configMap("b", ""))
	<-reached
	c.get(c.configMap("a"))
	w.put("", configMap("b", ""))
	release()

	w.reports("True", "AppliedManifestWorkComplete", "")
	equal(t, "first status write", c.agent.HubProxy.Requests(proxy.Resource("manifestworks/status"))[0].Code, 409)
	c.Managed.WaitGone(t, c.configMap("a"))
	c.gets(w.record(), recorded, "b")
}

func TestObjectCreatedJustBeforeACrashIsNotLost(t *testing.T) {
	c := start(t)
	a, w := c.configMap("a"), c.work("w")
	crashAfter := func(cause func()) {
		killed := make(chan struct{})
		c.agent.ManagedProxy.Inject(proxy.After(func(proxy.Request) { c.agent.Kill(); close(killed) }),
			proxy.Verb("create"), proxy.Resource("configmaps"), proxy.Times(1))
		cause()
		<-killed
		c.get(a)
		w.put("", deployment("", "image: v1"))
		// The dead replica's Lease would hold the work for some seconds.
		harness.Check(t, c.Managed.Kube.CoordinationV1().Leases(c.AgentNamespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		c.agent.Start(t)
		c.Managed.WaitGone(t, a)
	}
	crashAfter(func() { w.put("", configMap("a", "")) })

	w.apply("", configMap("a", ""))
	crashAfter(func() { c.Managed.Delete(t, a) })

	w.apply("", deployment("", "image: v1"))
	crashAfter(func() { w.put("", deployment("", "image: v1"), configMap("a", "")) })
}

func TestFailedDeleteStaysOnRecord(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""), configMap("b", ""))
	heal := c.agent.ManagedProxy.Inject(proxy.Fail(403), proxy.Verb("delete"), proxy.Resource("configmaps"))
	w.put("", configMap("b", "")).reports("True", "AppliedManifestWorkComplete", "configmaps $NS/a is not removed")
	c.keeps(w.record(), recorded, "a b")
	heal()
	c.Managed.WaitGone(t, c.configMap("a"))
	c.gets(w.record(), recorded, "b")
}

func TestRecordMissingFromTheCacheIsReadBeforeTheWorkIsLetGo(t *testing.T) {
	c := start(t)
	heal := c.agent.ManagedProxy.Hang(proxy.Watches, proxy.Resource("appliedmanifestworks"))
	defer heal()
	c.agent.ManagedProxy.Inject(proxy.LoseReply(), proxy.Verb("create"), proxy.Resource("appliedmanifestworks"), proxy.Times(1))
	w := c.work("w").put("", configMap("a", ""))
	w.reports("False", "AppliedManifestWorkFailed", "")
	w.record()

	w.delete()
	equal(t, "records left", len(w.records()), 0)
}

func TestReplacedObjectIsNotDeleted(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	w := c.work("w").apply("", configMap("a", ""))
	c.agent.Stop(t)
	c.Managed.Delete(t, a)
	c.Managed.Apply(t, c.expand("---\n"+configMap("a", "k: theirs")))
	c.Hub.Delete(t, w.ref)
	c.agent.Start(t)
	c.Hub.WaitGone(t, w.ref)
	c.has(a, "{.data.k}", "theirs")
}

func TestSharedObjectGoesWithItsLastWork(t *testing.T) {
	for name, options := range map[string]string{"Update": "", "ServerSideApply": serverSide("")} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.agent.Replica(t)
			shared := c.configMap("shared")
			var works []work
			for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
				works = append(works, c.work(name).put(options, configMap("shared", "k: v")))
			}
			for _, w := range works {
				w.reports("True", "AppliedManifestWorkComplete", "")
			}
			harness.Settle(t, window, c.agent.ManagedProxy, proxy.Work)
			equal(t, "owners", len(c.get(shared).GetOwnerReferences()), len(works))

			uid := string(c.get(shared).GetUID())
			works[0].delete()
			c.has(shared, "{.metadata.uid}", uid)
			for _, w := range works[1:] {
				c.Hub.Delete(t, w.ref)
			}
			for _, w := range works {
				c.Hub.WaitGone(t, w.ref)
			}
			harness.Check(t, c.Managed.CheckGone(t.Context(), shared))
		})
	}
}

func TestAnObjectThatWasNeverAllowedDoesNotHoldItsWork(t *testing.T) {
	c := start(t)
	c.agent.ManagedProxy.Inject(proxy.Fail(403), proxy.Resource("configmaps"))
	w := c.work("w").put("", configMap("a", ""))
	w.refuses(0, failed, "")
	w.delete()
}
