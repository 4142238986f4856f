package workapply_test

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// hangingWebhook installs a webhook that accepts connections and never answers.
func (c *cluster) hangingWebhook(timeoutSeconds int) {
	c.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(c.t, err)
	c.t.Cleanup(func() { _ = listener.Close() })
	config := c.createAs("kubectl-create", webhooks("hangs", fmt.Sprintf(`timeoutSeconds: 1, clientConfig: {url: "https://%s"}`, listener.Addr())))
	c.awaitWebhook()
	c.editWebhook("kubectl-edit", config, fmt.Sprint("timeoutSeconds: ", timeoutSeconds))
}

func TestAHangingWebhookIsReportedAtItsFirstTimeout(t *testing.T) {
	c := startCollected(t)
	c.hangingWebhook(5)
	var manifests []string
	for i := range 30 {
		manifests = append(manifests, guarded(fmt.Sprint("m", i)))
	}
	w := c.addOn("a", 0).put("", append(manifests, configMap("free", ""), deployment("", "image: v1"))...)

	// One after another, the last would time out only after 150 s.
	w.refuses(29, failed, `failed calling webhook "hangs.example.com"`)
	w.reports("False", "AppliedManifestWorkFailed", "")
	c.get(c.configMap("free"))
	c.get(ref.Deployment(c.Name, "app"))

	c.Managed.Delete(t, c.webhooks("hangs"))
	w.reports("True", "AppliedManifestWorkComplete", "")
}

func TestAHangingWebhookDelaysNoOtherWork(t *testing.T) {
	t.Parallel()
	// The requests that hang would starve other tests of a shared server.
	c := (&cluster{Cluster: harness.Hub(t).Join(t, harness.NewManaged(t)), t: t}).run()
	c.work("bystander").apply("", configMap("free", "k: v"))
	c.hangingWebhook(10)
	var works []work
	for i := range 17 {
		var manifests []string
		for j := range 10 {
			manifests = append(manifests, guarded(fmt.Sprint("m", i, "-", j)))
		}
		works = append(works, c.addOn(fmt.Sprint(i), 0).put("", manifests...))
	}
	harness.Eventually(t, func() error {
		if len(works[len(works)-1].records()) == 0 {
			return errors.New("the last work has had no worker")
		}
		return nil
	})

	// Were a worker held for each object in turn, none would be free for 100 s.
	c.edit(c.configMap("free"), "data: {k: edited}")
	c.gets(c.configMap("free"), "{.data.k}", "v")
	for _, w := range works {
		w.refuses(0, failed, "hangs.example.com")
	}
}
