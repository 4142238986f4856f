package besidestock_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestPennantFollowsStocksPlacementsAndRollouts(t *testing.T) {
	t.Parallel()
	a := newAddOn(t)
	first, second := a.newCluster(t), a.newCluster(t)
	if first > second { // Stock goes by name.
		first, second = second, first
	}
	a.setTemplate("agent:1")
	a.define(true, false)
	a.place(first, second)
	for _, cluster := range []string{first, second} {
		harness.Eventually(t, a.hasImage(cluster, "agent:1"))
		a.confirm(cluster)
		a.hub.WaitCondition(t, ref.Addon(cluster, a.name), "Progressing", "False", "Completed")
	}

	a.setTemplate("agent:2")
	harness.Eventually(t, a.hasImage(first, "agent:2"))
	harness.Consistently(t, window, a.hasImage(second, "agent:1"))
	a.confirm(first)
	harness.Eventually(t, a.hasImage(second, "agent:2"))
	a.confirm(second)
	a.hub.WaitCondition(t, ref.Addon(second, a.name), "Progressing", "False", "Completed")
	a.settle(t, a.name)

	a.place(first)
	a.hub.WaitGone(t, ref.Addon(second, a.name))
	a.hub.WaitGone(t, a.work(second))
	harness.Check(t, a.hasImage(first, "agent:2")())
}
