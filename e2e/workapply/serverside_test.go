package workapply_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func serverSide(config string) string {
	return strategy("type: ServerSideApply, serverSideApply: {" + config + "}")
}

func TestServerSideApplyConflictsUnlessForced(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	w := c.work("w").apply(serverSide("fieldManager: work-agent-x"), configMap("a", "k: v1, old: x"))
	c.has(a, "{.metadata.managedFields[*].manager}", "work-agent-x")

	c.edit(a, "data: {k: theirs, extra: x}")
	w.refuses(0, failed, "conflict")
	c.has(a, "{.data.k}", "theirs")

	w.apply(serverSide("fieldManager: work-agent-x, force: true"), configMap("a", "k: v1"))
	c.has(a, "{.data}", `{"extra":"x","k":"v1"}`)
	c.edit(a, "data: {k: theirs}")
	c.gets(a, "{.data.k}", "v1")
}

func TestSwitchToServerSideApplyDoesNotConflictWithItself(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", "k: v1, old: x"))
	w.apply(serverSide(""), configMap("a", "k: v2"))
	c.has(c.configMap("a"), "{.data}{.metadata.annotations}", `{"k":"v2"}`)
	c.has(c.configMap("a"), owners, w.record().Name)
}

func TestOnSpokePresentKeepsLiveValuesAndRepairsTheRest(t *testing.T) {
	for name, rule := range map[string]string{
		"jsonPaths":    `jsonPaths: [.spec.replicas, '.spec.template.spec.containers[?(@.name=="app")].workingDir']`,
		"jsonPointers": `jsonPointers: [/spec/replicas, /spec/template/spec/containers/0/workingDir, /not/there]`,
		"jq":           `jqPathExpressions: [.spec.replicas, '.spec.template.spec.containers[] | select(.name == "app") | .workingDir']`,
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			app, fields := ref.Deployment(c.Name, "app"), "{.spec.replicas} {..workingDir} {..image}"
			options := serverSide("force: true, ignoreFields: [{condition: OnSpokePresent, " + rule + "}]")
			w := c.work("w").apply(options, deployment("replicas: 3,", "image: v1, workingDir: /one"))
			c.has(app, fields, "3 /one v1")

			w.apply(options, deployment("replicas: 4,", "image: v2, workingDir: /two"))
			c.has(app, fields, "3 /one v2")

			c.edit(app, "spec: {replicas: 9, template: {spec: {containers: [{name: app, image: theirs, workingDir: /theirs}]}}}")
			c.gets(app, fields, "9 /theirs v2")
			c.has(app, `{.metadata.managedFields[?(@.manager=="work-agent")].fieldsV1.f:spec.f:replicas}`, "")
			harness.Settle(t, window, c.agent.ManagedProxy, proxy.Work)
		})
	}
}

func TestOnSpokeChangeLastsUntilTheManifestChanges(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	options := serverSide("force: true, ignoreFields: [{condition: OnSpokeChange, jsonPaths: [.data.theirs]}]")
	w := c.work("w").apply(options, configMap("a", "theirs: v1, ours: v1"))

	c.edit(a, "data: {theirs: edited, ours: edited}")
	c.gets(a, "{.data.theirs} {.data.ours}", "edited v1")
	w.apply(options, configMap("a", "theirs: v1, ours: v1"), configMap("b", ""))
	c.agent.Restart(t)
	c.keeps(a, "{.data.theirs}", "edited")

	w.apply(options, configMap("a", "theirs: v2, ours: v1"))
	c.has(a, "{.data.theirs}", "v2")
}

func TestBadIgnoreRulesAreReported(t *testing.T) {
	c := start(t)
	w := c.work("w")
	for rule, message := range map[string]string{
		`jsonPointers: [data]`:                         "JSON Pointer error in 'data': ",
		`jqPathExpressions: [".data["]`:                "JQ expression error in '.data[': ",
		`jqPathExpressions: ["def f: f; f | .data.k"]`: "JQ expression error in 'def f: f; f | .data.k': it ran for more than 1s",
	} {
		w.put(serverSide("ignoreFields: [{condition: OnSpokePresent, "+rule+"}]"), configMap("a", "k: v"))
		w.refuses(0, "AppliedManifestSSAIgnoreFieldError", "Failed to process ignoreFields: "+message)
	}
	harness.Check(t, c.Managed.CheckGone(t.Context(), c.configMap("a")))
}
