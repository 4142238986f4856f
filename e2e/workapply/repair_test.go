package workapply_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestRepairsEditsAndDeletions(t *testing.T) {
	c := start(t)
	a, app := c.configMap("a"), ref.Deployment(c.Name, "app")
	w := c.work("w").apply("", configMap("a", "k: v"), deployment("", "image: v1, env: [{name: E, value: v}]"))

	c.edit(a, "data: {k: edited, added: x}")
	c.gets(a, "{.data}", `{"added":"x","k":"v"}`)
	c.edit(app, "spec: {template: {metadata: {annotations: {restartedAt: now}}, spec: {containers: [{name: app, image: edited}]}}}")
	c.gets(app, "{..image} {..env[*].value} {..annotations.restartedAt}", "v1 v now")
	// Laid over this, the manifest would give both value and valueFrom.
	c.edit(app, "spec: {template: {spec: {containers: [{name: app, image: v1, env: [{name: E, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}}}")
	c.gets(app, "{..env[*].value}", "v")

	c.Managed.Delete(t, a)
	c.gets(a, "{.data}", `{"k":"v"}`)
	c.gets(w.record(), "{.status.appliedResources[0].uid}", string(c.get(a).GetUID()))
	equal(t, "repairs", c.agent.Metric(t, "pennant_work_repairs_total"), 4)
}

func TestRepairsWhatChangedWhileItWasDownOrBlind(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	c.work("w").apply("", configMap("a", "k: v"))

	c.agent.Stop(t)
	c.edit(a, "data: {k: edited}")
	c.agent.Start(t)
	c.gets(a, "{.data.k}", "v")

	heal := c.agent.ManagedProxy.Cut()
	c.Managed.Delete(t, a)
	heal()
	c.gets(a, "{.data.k}", "v")
}

// loseDuringFirstRead restarts the agent, and deletes an object so that the agent's watch says
// so before its first read is answered. The witness is of the same kind, and labelled k=v.
func (c *cluster) loseDuringFirstRead(object, witness ref.Object) {
	c.t.Helper()
	tamper := func() { c.edit(witness, "metadata: {labels: {k: edited}}") }
	c.agent.Stop(c.t)
	tamper()
	answered := make(chan struct{})
	released, release := context.WithCancel(c.t.Context())
	defer release()
	c.agent.ManagedProxy.Inject(proxy.After(func(proxy.Request) {
		close(answered)
		<-released.Done()
	}), proxy.Verb("get"), proxy.Name(object.Name), proxy.Times(1))
	c.agent.Start(c.t)
	c.gets(witness, "{.metadata.labels.k}", "v")
	harness.Receive(c.t, answered, "the first read")

	harness.Check(c.t, c.client(object).Delete(c.t.Context(), object.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
	tamper() // One watch tells of both, in order.
	c.gets(witness, "{.metadata.labels.k}", "v")
}

func TestRepairsWhatGoesWhileItsFirstReadIsAnswered(t *testing.T) {
	c := start(t)
	c.work("w").apply("", configMap("a", "k: v"))
	c.work("other").apply("", "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: witness, labels: {k: v}}}")
	c.loseDuringFirstRead(c.configMap("a"), c.configMap("witness"))
	c.gets(c.configMap("a"), "{.data.k}", "v")
}

func TestARepairedObjectIsNotLaterTakenForAChangedManifest(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	w := c.work("w").apply("", configMap("a", "k: v"))
	c.edit(a, "{metadata: {annotations: null}, data: {k: edited, added: x}}") // As "kubectl replace" would.
	c.gets(a, "{.data}", `{"added":"x","k":"v"}`)

	c.agent.Stop(t)
	w.put("", configMap("a", "k: v"), configMap("b", ""))
	c.agent.Start(t)
	w.reports("True", "AppliedManifestWorkComplete", "")
	c.has(a, "{.data}", `{"added":"x","k":"v"}`)
}

func TestInjectedCABundleOutlastsRepairAndUpdate(t *testing.T) {
	c := start(t)
	webhook := func(timeout int, fields string) string {
		return fmt.Sprintf(`webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: %d,
			clientConfig: {service: {namespace: $NS, name: hook}, %s}}]`, timeout, fields)
	}
	manifest := `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, %s}`
	config := ref.To("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", c.Name)
	w := c.work("w").apply("", fmt.Sprintf(manifest, webhook(5, "")))

	c.edit(config, "{"+webhook(9, "caBundle: Y2E=")+"}")
	c.gets(config, "{..timeoutSeconds} {..caBundle}", "5 Y2E=")
	w.apply("", fmt.Sprintf(manifest, webhook(6, `caBundle: ""`)))
	c.has(config, "{..timeoutSeconds} {..caBundle}", "6 Y2E=")
}

func TestBacksOffFromAScriptThatFights(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	w := c.work("w").apply("", configMap("a", "k: ours"))

	harness.Consistently(t, 4*time.Second, func() error { return c.patchAs("kubectl-patch", a, "data: {k: theirs}") })
	// Three at once, and then after one and two seconds.
	if n := c.agent.ManagedProxy.Count(proxy.Verb("update"), proxy.Resource("configmaps"), proxy.Code(200)); n < 1 || n > 6 {
		t.Fatalf("made %d repairs", n)
	}
	c.gets(a, "{.data.k}", "ours")
	harness.Eventually(t, func() error {
		c.editAs("kubectl-patch", a, "data: {k: theirs}")
		events, err := c.Hub.Kube.EventsV1().Events(c.Name).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=RepairsSlowed"})
		if err == nil && len(events.Items) == 0 {
			err = fmt.Errorf("no Event for %s", w.ref)
		}
		return err
	})

	w.apply("", configMap("a", "k: newer"))
	c.has(a, "{.data.k}", "newer")
}
