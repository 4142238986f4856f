package observability

import (
	"fmt"
	"net"
	"net/http"
	"path"
	"testing"

	"github.com/google/go-cmp/cmp"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/traces"
	"pennant.dev/pennant/e2e/harness"
)

// countWrites breaks, mends and upgrades an add-on, and counts the writes on that
// path. work-apply sits out the upgrade: how its report and work-status's merge
// on the hub is a matter of chance.
func (f *fleet) countWrites(t *testing.T) map[string]int {
	t.Helper()
	f.install(t)
	f.settle(t)
	f.services["work-apply"].Stop(t)
	f.setReady(t, 0)
	f.setReady(t, 1)
	f.applyTemplate(t, "hello:2", "")
	harness.WaitFor(t, f.Hub, ref.Work(f.Name, "addon-hello-deploy-0"), func(work *workv1.ManifestWork) error {
		if work.Generation != 2 {
			return fmt.Errorf("the work is at generation %d", work.Generation)
		}
		return nil
	})
	f.Hub.WaitCondition(t, f.addon, "Progressing", "True", "")

	counts := map[string]int{}
	for name, p := range map[string]*proxy.Proxy{"addon-deploy": f.services["addon-deploy"].Proxy, "work-status": f.services["work-status"].HubProxy} {
		f.services[name].Stop(t)
		for _, r := range p.Requests(proxy.Writes, proxy.Work, proxy.Namespace(f.Name), proxy.Not(proxy.Code(http.StatusConflict))) {
			counts[name+" "+path.Join(r.Resource, r.Subresource)]++
		}
	}
	return counts
}

// Each case also ends with a clean stop of the services.
func TestTracingAddsNoWrite(t *testing.T) {
	// The kernel accepts connections here, and nothing ever answers them.
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { mute.Close() })
	dead := startCollector(t)
	dead.Close()
	live := startCollector(t)
	slow := append(live.Env(traces.GRPC), "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+mute.Addr().String())

	want := map[string]int{
		"work-status manifestworks/status":         2,
		"addon-deploy managedclusteraddons/status": 3,
		"addon-deploy manifestworks":               1,
	}
	for name, env := range map[string][2][]string{
		"tracing is off":            {},
		"tracing is on":             {live.Env(traces.GRPC), live.Env(traces.HTTP)},
		"collectors hang or refuse": {slow, dead.Env(traces.HTTP)},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, startFleet(t, harness.Hub(t), env[0], env[1]).countWrites(t)); diff != "" {
				t.Errorf("writes (-want +got):\n%s", diff)
			}
		})
	}
}
