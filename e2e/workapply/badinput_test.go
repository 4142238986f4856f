package workapply_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
)

const failed = "AppliedManifestFailed"

func TestBadManifestsStopNothingElse(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("old", ""))
	w.put("",
		`{apiVersion: none.example.com/v1, kind: Nothing, metadata: {namespace: $NS, name: x}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: $NS}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: nowhere}}`,
		configMap("good", "k: first"),
		configMap("good", "k: second"),
		deployment("replicas: -1,", "image: v1"))

	w.refuses(0, failed, `Failed to apply manifest: the server doesn't have a resource type "Nothing"`)
	w.refuses(1, failed, "metadata.name")
	w.refuses(2, failed, "metadata.namespace")
	w.refuses(5, failed, "spec.replicas")
	w.reports("False", "AppliedManifestWorkFailed", "configmaps $NS/old is kept for now, because part of the new version is not applied")
	c.gets(c.configMap("good"), "{.data.k}", "second")
	c.survives(c.configMap("old"))

	w.apply("", configMap("good", "k: first"), configMap("good", "k: second"))
	c.Managed.WaitGone(t, c.configMap("old"))

	w.delete()
	c.Managed.WaitGone(t, c.configMap("good"))
}

func TestMistypedManifestKeepsItsObject(t *testing.T) {
	c := start(t)
	good := deployment("", "image: v1")
	w := c.work("w").apply("", good)
	for _, typo := range []string{"apps/v2", "app/v1"} {
		w.put("", strings.Replace(good, "apps/v1", typo, 1)).refuses(0, failed, "doesn't have a resource type")
		c.survives(ref.Deployment(c.Name, "app"))
	}
}

func TestOverlongWorkNameIsReported(t *testing.T) {
	c := start(t)
	c.work(strings.Repeat("y", 187-len(c.Name))).apply("", configMap("fits", ""))
	w := c.work(strings.Repeat("x", 188-len(c.Name))).put("", configMap("a", ""))
	w.reports("False", "AppliedManifestWorkFailed", "189 characters, and the limit is 188")
	w.delete()
}

func TestSecretValuesStayOutOfStatusAndLog(t *testing.T) {
	c := start(t)
	secret := `{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: s}, stringData: {pin: 86753091}}`
	got := c.work("w").
		put(`manifestConfigs: [{resourceIdentifier: {resource: secrets, namespace: $NS, name: s}, updateStrategy: {type: ServerSideApply}}]`, secret).
		refuses(0, failed, "[redacted]")
	status, _ := json.Marshal(got.Status)
	c.agent.WaitLog(t, "not applied")
	if text := string(status) + c.agent.Logs(); strings.Contains(text, "86753091") {
		t.Fatalf("the value shows in:\n%s", text)
	}
}

func TestFailureIsRetried(t *testing.T) {
	c := start(t)
	heal := c.agent.ManagedProxy.Inject(proxy.Fail(500), proxy.Verb("create"), proxy.Resource("appliedmanifestworks"))
	healObjects := c.agent.ManagedProxy.Inject(proxy.Fail(500), proxy.Verb("create"), proxy.Resource("configmaps"))
	w := c.work("w").put("", configMap("a", ""))
	w.reports("False", "AppliedManifestWorkFailed", "Failed to apply manifest work: creating")
	heal()
	w.refuses(0, failed, "")
	healObjects()
	w.reports("True", "AppliedManifestWorkComplete", "")
}
