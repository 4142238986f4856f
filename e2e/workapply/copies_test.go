package workapply_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// copyOf names the Secret in which a work's copy is kept.
func (w work) copyOf() ref.Object {
	w.t.Helper()
	return ref.To("v1", "Secret", w.AgentNamespace, "pennant-work."+string(w.get(w.record()).GetUID()))
}

// restartWithoutHub starts the agent again behind a fault, and returns what heals that.
func (c *cluster) restartWithoutHub(fault func() func(), meanwhile func()) (heal func()) {
	c.t.Helper()
	c.agent.Stop(c.t)
	heal = fault()
	meanwhile()
	harness.Check(c.t, c.agent.Service.Start())
	return heal
}

func TestAgentThatStartsWithoutTheHubRepairs(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*proxy.Proxy) func(){
		"cut":  (*proxy.Proxy).Cut,
		"hang": func(p *proxy.Proxy) func() { return p.Hang() },
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			const login = "{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: login}, stringData: {word: hunter2}}"
			w := c.work("w").apply("", configMap("a", "k: v1"), login).apply("", configMap("a", "k: v2"), login)
			secret := c.object("v1", "Secret", "login")

			heal := c.restartWithoutHub(func() func() { return fault(c.agent.HubProxy) }, func() { c.Managed.Delete(t, secret) })
			c.gets(secret, "{.data.word}", base64.StdEncoding.EncodeToString([]byte("hunter2")))
			c.edit(c.configMap("a"), "data: {k: edited}")
			c.gets(c.configMap("a"), "{.data.k}", "v2")

			if shown := fmt.Sprint(c.get(w.record()), c.get(w.copyOf()).GetAnnotations(), c.agent.Logs()); strings.Contains(shown, "hunter2") {
				t.Errorf("a Secret's value is outside a Secret: %s", shown)
			}
			heal()
			w.apply("", configMap("a", "k: v3"))
			c.Managed.WaitGone(t, secret)
		})
	}
}

// No garbage collector runs here.
func TestACopyGoesWithItsWorkOrElseLater(t *testing.T) {
	c := start(t)
	install := func(name string) (work, ref.Object) {
		w := c.work(name).apply("", configMap("a", ""))
		c.Managed.WaitExists(t, w.copyOf())
		return w, w.copyOf()
	}
	w, kept := install("first")
	w.delete()
	c.Managed.WaitGone(t, kept)

	w, kept = install("second")
	heal := c.agent.ManagedProxy.Inject(proxy.Fail(500), proxy.Verb("delete"), proxy.Resource("secrets"))
	w.delete()
	c.agent.Stop(t)
	heal()
	c.agent.Start(t)
	c.Managed.WaitGone(t, kept)
}

func TestNothingIsRepairedFromACopyThatIsOutdatedOrGivenUp(t *testing.T) {
	c := start(t)
	lost := c.work("lost").apply("", configMap("lost", ""))
	lost.lose()
	c.agent.Start(t)
	c.gets(lost.copyOf(), `{.metadata.ownerReferences[0].name}`, lost.record().Name)
	harness.Eventually(t, func() error {
		if header := c.get(lost.copyOf()).GetAnnotations()["pennant.dev/copy"]; !strings.Contains(header, `"shelved":true`) {
			return fmt.Errorf("the copy has the header %s", header)
		}
		return nil
	})

	sound, outdated := c.work("sound").apply("", configMap("sound", "")), c.work("outdated").apply("", configMap("outdated", "k: v1"))
	c.Managed.WaitExists(t, sound.copyOf())
	c.Managed.WaitExists(t, outdated.copyOf())
	c.agent.ManagedProxy.Inject(proxy.Fail(500), proxy.Verb("update"), proxy.Resource("secrets"))
	outdated.apply("", configMap("outdated", "k: v2"))

	c.restartWithoutHub(c.agent.HubProxy.Cut, func() {
		c.Managed.Delete(t, c.configMap("lost"))
		c.Managed.Delete(t, c.configMap("sound"))
	})
	c.Managed.WaitExists(t, c.configMap("sound"))
	c.staysAbsent(c.configMap("lost"))
	c.has(c.configMap("outdated"), "{.data.k}", "v2")
}

func TestCopyIsKeptAgainWhenDeletedAndGoesWithItsWork(t *testing.T) {
	t.Parallel()
	c := (&cluster{Cluster: harness.Hub(t).Join(t, harness.CollectedManaged(t)), t: t}).run()
	w := c.work("w").apply("", configMap("a", ""))
	kept := w.copyOf()
	c.Managed.WaitExists(t, kept)
	c.Managed.Delete(t, kept)
	c.Managed.WaitExists(t, kept)
	w.delete()
	c.Managed.WaitGone(t, kept)
}
