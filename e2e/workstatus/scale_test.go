package workstatus

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

func TestIdleWorksCostNoRequests(t *testing.T) {
	t.Parallel()
	c := start(t, harness.Args("--poll-interval=1s"))
	works := make([]work, 500)
	for i := range works {
		name := fmt.Sprint("w", i)
		works[i] = c.deliver(name, reportsState, c.configMap(name, "{state: up}"))
	}
	for _, w := range works {
		w.wait(facts{"Available": "True*", w.ref.Name + ".state": "up"})
	}
	t.Logf("resident with 500 works: %d MB", c.agent.Process().ResidentBytes()>>20)

	// Each work cost one read and one write, and they all share one list.
	harness.Consistently(t, 3*quiet, func() error {
		if hub, managed := c.agent.HubProxy.Count(statusWrites), c.agent.ManagedProxy.Count(proxy.Work); hub != 500 || managed != 501 {
			return fmt.Errorf("%d writes and %d reads, want 500 and 501", hub, managed)
		}
		return nil
	})
	if requests := c.agent.HubProxy.Requests(proxy.Work, proxy.Not(statusWrites)); len(requests) > 1 {
		t.Errorf("want at most a first list from the hub, got %v", requests)
	}
}

func TestUnrelatedObjectsCostNoMemory(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.deliver("warm-up", "", c.object("", "Secret", "absent")).wait(facts{"Available": "False*"})
	before := c.agent.Process().ResidentBytes()

	// Half are there when the watch opens, and half pass through it.
	create := func(prefix string) {
		var group errgroup.Group
		group.SetLimit(4)
		for i := range 5000 {
			group.Go(func() error {
				_, err := c.Managed.Kube.CoreV1().ConfigMaps(c.Name).Create(t.Context(), &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(prefix, i)},
					Data:       map[string]string{"state": strings.Repeat("x", 10<<10)},
				}, metav1.CreateOptions{})
				return err
			})
		}
		harness.Check(t, group.Wait())
	}
	create("early-")
	w := c.deliver("w", reportsState, c.configMap("a", "{state: before}"))
	w.wait(facts{"a.state": "before"})
	create("late-")
	c.configMap("a", "{state: after}")
	w.wait(facts{"a.state": "after"})

	added := (c.agent.Process().ResidentBytes() - before) >> 20
	t.Logf("10,000 unrelated ConfigMaps added %d MB", added)
	if added >= 30 {
		t.Error("want under 30 MB")
	}
}

func TestSecretDataIsNotKeptUnlessARuleReadsIt(t *testing.T) {
	t.Parallel()
	c := start(t)
	spec := configs("", "secrets", `feedbackRules: [{type: JSONPaths, jsonPaths: [{name: type, path: .type}]}]`)
	before := 0
	for i := range 61 {
		name := fmt.Sprint("s", i)
		_, err := c.Managed.Kube.CoreV1().Secrets(c.Name).Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"key": make([]byte, 600<<10)},
		}, metav1.CreateOptions{})
		harness.Check(t, err)
		c.deliver(name, spec, c.object("", "Secret", name)).wait(facts{name + ".type": "Opaque"})
		if i == 0 {
			before = c.agent.Process().ResidentBytes()
		}
	}
	if added := (c.agent.Process().ResidentBytes() - before) >> 20; added >= 30 {
		t.Errorf("47 MB of encoded Secret data added %d MB", added)
	}
}

func TestReplicaReleasesTheWatchesOfWorksThatItLoses(t *testing.T) {
	t.Parallel()
	c := start(t)
	const count = 24
	works := make([]work, count)
	for i := range works {
		// A namespace each gives each work a watch of its own.
		id := c.object("", "ConfigMap", "a")
		id.Namespace = fmt.Sprint(c.Name, "-", i)
		works[i] = c.deliver(fmt.Sprint("w", i), reportsState, id, c.configMap("shared", "{state: one}"))
	}
	c.waitMetric(count+1, openWatches, "resource=configmaps")

	second := c.agent.Replica(t)
	harness.Eventually(t, func() error {
		a, b := c.agent.Metric(t, openWatches, "resource=configmaps"), second.Metric(t, openWatches, "resource=configmaps")
		if a == 0 || b == 0 || a+b != count+2 {
			return fmt.Errorf("the replicas have %v and %v watches, want %d between them", a, b, count+2)
		}
		return nil
	})
	harness.Settle(t, quiet, c.agent.HubProxy, statusWrites)
	c.configMap("shared", "{state: two}")
	for _, w := range works {
		w.wait(facts{"shared.state": "two"})
	}
	if n := c.agent.HubProxy.Count(statusWrites); n != count {
		t.Errorf("one change to %d works took %d writes", count, n)
	}

	second.Stop(t)
	c.waitMetric(count+1, openWatches, "resource=configmaps")
}
