package rollout_test

import (
	"bytes"
	"net/http"
	"sync/atomic"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

// The canary's API server answers as one does that is restarted in the middle of an upgrade.
func TestAClustersPassingErrorsUndoNothing(t *testing.T) {
	t.Parallel()
	for side, applier := range map[string]string{"Hub": "work-apply", "Cluster": "chart-release"} {
		t.Run(side, func(t *testing.T) {
			f := newFleet(t)
			canary := f.join("c1", harness.Managed(t))
			proxies := map[string]*proxy.Proxy{}
			for _, agent := range []string{"work-apply", "work-status", "chart-release"} {
				proxies[agent] = canary.Start(t, agent, harness.Proxied()).ManagedProxy
			}
			f.join("p1", nil)
			f.setWord("a")
			chart := f.chart(f.name, f.upload("1")).ReleaseNamespace(canary.Name).Merge("spec: {renderOn: " + side + "}")
			f.hub.Put(t, chart, fixtures.MakeDefinition(f.name).Chart(f.name))
			f.adopt(twoWaves)

			proxies["work-apply"].Inject(proxy.Fail(http.StatusInternalServerError), proxy.Writes, proxy.Resource("appliedmanifestworks", "secrets"), proxy.Times(2))
			proxies[applier].Inject(proxy.Fail(http.StatusInternalServerError), proxy.Writes, proxy.Resource("configmaps"), proxy.Times(2))
			f.setWord("b")
			f.await(2, v1alpha1.PhaseComplete)

			var lost atomic.Bool
			proxies[applier].Inject(proxy.Fail(http.StatusForbidden), proxy.Work, proxy.Resource("configmaps"), func(proxy.Request) bool { return lost.Load() }, proxy.Times(2))
			proxies[applier].Inject(proxy.LoseReply(), proxy.Writes, proxy.Resource("configmaps"), func(proxy.Request) bool { return !lost.Swap(true) })
			f.setWord("c")
			f.await(3, v1alpha1.PhaseComplete)
			if proxies[applier].Count(proxy.Code(http.StatusForbidden), proxy.Resource("configmaps")) == 0 {
				t.Error("the agent met no refusal")
			}

			// What lasts is a failure all the same.
			proxies[applier].Inject(proxy.Fail(http.StatusInternalServerError), proxy.Resource("configmaps"), func(r proxy.Request) bool {
				return bytes.Contains(r.Body, []byte("release-d"))
			})
			f.setWord("d")
			f.await(4, v1alpha1.PhaseUndone, "ConfigMap")
		})
	}
}
