package workapply_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

func statefulSet(name, spec string) string {
	return strings.Replace(workload(name, spec, "", ""), "Deployment", "StatefulSet", 1)
}

func TestAnUpgradeArrivesWhole(t *testing.T) {
	service := func(name, spec string) string { return core("Service", name, "", "spec: {"+spec+"}") }
	// Each edit is made between the two versions, by its manager.
	cases := []struct{ before, manager, edit, after, template, want string }{
		{before: workload("strategy", "", "", ""), after: workload("strategy", "strategy: {type: Recreate},", "", ""), template: "{.spec.strategy}", want: `{"type":"Recreate"}`},
		{before: statefulSet("ondelete", ""), after: statefulSet("ondelete", "updateStrategy: {type: OnDelete},"), template: "{.spec.updateStrategy}", want: `{"type":"OnDelete"}`},
		{before: workload("account", "", "serviceAccountName: a,", ""), after: workload("account", "", "", ""), template: "{..serviceAccountName}{..serviceAccount}"},
		{before: workload("replicas", "replicas: 3,", "", ""), after: workload("replicas", "", "", ""), template: "{.spec.replicas}", want: "3"},
		{before: workload("volume", "", "volumes: [{name: v}],", ""), after: workload("volume", "", "volumes: [{name: v, hostPath: {path: /v}}],", ""), template: "{..emptyDir}{..hostPath.path}", want: "/v"},
		{
			before: workload("probe", "", "", "livenessProbe: {httpGet: {port: 80}}, readinessProbe: {httpGet: {port: 80}}"), after: workload("probe", "", "", "livenessProbe: {tcpSocket: {port: 80}}"),
			template: "{..httpGet}{..readinessProbe}{..tcpSocket.port}", want: "80",
		},
		{
			before: workload("twice", "", "", "env: [{name: A, value: a}, {name: A, value: b}, {name: B}]"), after: workload("twice", "", "", "env: [{name: A, value: a}, {name: A, value: c}]"),
			template: "{..env}", want: `[{"name":"A","value":"a"},{"name":"A","value":"c"}]`,
		},
		{
			before: workload("once", "", "", "args: [x], env: [{name: A, value: a}, {name: A, value: b}, {name: B}]"), after: workload("once", "", "", "env: [{name: A, value: c}]"),
			template: "{..args}{..env}", want: `[{"name":"A","value":"c"}]`,
		},
		{
			before: workload("source", "", "", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"), after: workload("source", "", "", "env: [{name: A, value: a}]"),
			template: "{..env}", want: `[{"name":"A","value":"a"}]`,
		},
		{before: workload("empty", "", "securityContext: {runAsUser: 1}, nodeSelector: {a: b},", ""), after: workload("empty", "", "securityContext: null, nodeSelector: {},", ""), template: "{..runAsUser}{..nodeSelector}"},
		{before: service("port", "ports: [{name: web, port: 80}]"), after: service("port", `clusterIP: "", ports: [{name: web, port: 81}]`), template: "{..port} {..targetPort}", want: "81 81"},
		{before: service("type", "type: LoadBalancer, ports: [{port: 80}]"), after: service("type", "ports: [{port: 80}]"), template: "{.spec.type}{..nodePort}", want: "ClusterIP"},
		{before: service("external", "ports: [{port: 80}]"), after: service("external", "type: ExternalName, externalName: example.com"), template: "{.spec.type}{.spec.clusterIP}", want: "ExternalName"},
		{before: core("Secret", "text", "", "stringData: {a: a, b: b}"), after: core("Secret", "text", "", "stringData: {a: a}"), template: "{.data}", want: `{"a":"YQ=="}`},
		{
			before: core("ConfigMap", "tags", ", labels: {a: a, b: b}, annotations: {a: a}", ""), manager: "kubectl-label", edit: "metadata: {labels: {theirs: x}}",
			after: core("ConfigMap", "tags", ", labels: {b: b}", ""), template: "{.metadata.labels}{.metadata.annotations.a}", want: `{"b":"b","theirs":"x"}`,
		},
		{
			before: configMap("injected", "a: a, b: b"), manager: "cluster-network-operator", edit: "data: {ca-bundle.crt: ca}",
			after: configMap("injected", "a: c"), template: "{.data}", want: `{"a":"c","ca-bundle.crt":"ca"}`,
		},
		{
			before: core("ServiceAccount", "pull", "", "automountServiceAccountToken: false, imagePullSecrets: [{name: a}]"), manager: "token-controller", edit: "secrets: [{name: token}]",
			after: core("ServiceAccount", "pull", "", "imagePullSecrets: [{name: b}]"), template: "{.automountServiceAccountToken}{.imagePullSecrets[*].name} {.secrets[*].name}", want: "b token",
		},
		{before: core("Pod", "image", "", "spec: {containers: [{name: a, image: v1}]}"), after: core("Pod", "image", "", "spec: {containers: [{name: a, image: v2}]}"), template: "{.spec..image}", want: "v2"},
	}
	bothWays(t, func(c *cluster, options string) {
		var before, after []string
		for _, tc := range cases {
			before, after = append(before, tc.before), append(after, tc.after)
		}
		w := c.addOn("a", 0).apply(options, before...)
		objects, uids := make([]ref.Object, len(cases)), make([]string, len(cases))
		for i, tc := range cases {
			objects[i] = harness.Ref(fixtures.FromYAML(c.expand(tc.before)))
			if uids[i] = c.uid(objects[i]); tc.edit != "" {
				c.editAs(tc.manager, objects[i], tc.edit)
			}
		}
		w.apply(options, after...)
		var specs []any
		for i, tc := range cases {
			if err := c.check(objects[i], "{.metadata.uid}"+tc.template, uids[i]+tc.want)(); err != nil {
				c.t.Error(err)
			}
			specs = append(specs, c.get(objects[i]).Object["spec"])
		}

		// A restart changes nothing, whichever way each object was written.
		c.agent.Restart(c.t)
		w.apply(options, append(after, configMap("last", ""))...)
		harness.Settle(c.t, window, c.agent.ManagedProxy, proxy.Work)
		for i, object := range objects {
			equal(c.t, object.String(), c.get(object).Object["spec"], specs[i])
		}
	})
}

func TestAFieldThatChangedHandsStillGoes(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		a := c.configMap("a")
		w := c.addOn("a", 0).apply(options, configMap("a", "k: v"))
		c.editAs("kubectl-edit", a, "data: {hotfix: x}")
		w.apply(options, configMap("a", "k: v, hotfix: x"))
		w.apply(options, configMap("a", "k: v"))
		c.has(a, "{.data}", `{"k":"v"}`)
	})
}

// Earlier versions sent stringData as it was, and took over releases without their fields.
func TestWhatAnEarlierVersionLeftGoesWithTheNextUpgrade(t *testing.T) {
	c := startCollected(t)
	w := c.addOn("a", 0).apply(forced, configMap("first", ""))
	owner := fmt.Sprintf(", ownerReferences: [{apiVersion: work.open-cluster-management.io/v1, kind: AppliedManifestWork, name: %s, uid: %s}]", w.record().Name, c.uid(w.record()))
	a, s := c.createAs("helm", core("ConfigMap", "a", byHelm, "data: {a: a, b: b, helm: x}")), c.object("v1", "Secret", "s")
	for _, manifest := range []string{core("ConfigMap", "a", owner, "data: {a: a, b: b}"), core("Secret", "s", owner, "stringData: {a: a, b: b}")} {
		object := fixtures.FromYAML(c.expand(manifest))
		_, err := c.client(harness.Ref(object)).Apply(t.Context(), harness.Ref(object).Name, object.Unstructured(), metav1.ApplyOptions{FieldManager: "work-agent", Force: true})
		harness.Check(t, err)
	}
	w.apply(forced, configMap("a", "a: a, b: b"), core("Secret", "s", "", "stringData: {a: a}"))
	c.has(s, "{.data}", `{"a":"YQ=="}`)
	c.has(a, "{.data}", `{"a":"a","b":"b","helm":"x"}`)
	w.apply(forced, configMap("a", "a: a"))
	c.has(a, "{.data}", `{"a":"a"}`)
}

func TestAnEditedListKeyIsRepaired(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		service := c.object("v1", "Service", "web")
		c.addOn("a", 0).apply(options, core("Service", "web", "", "spec: {ports: [{name: web, port: 80}]}"))
		for _, port := range []int{81, 82} {
			c.editAs("kubectl-edit", service, fmt.Sprintf("spec: {ports: [{name: web, port: %d, targetPort: 80}]}", port))
			c.gets(service, "{..port}", "80")
		}
	})
}

func TestAnImmutableFieldNeedsAnOptIn(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		objects := []ref.Object{ref.Deployment(c.Name, "app"), c.object("apps/v1", "StatefulSet", "db"), c.object("v1", "Pod", "pod")}
		version := func(v string) []string {
			return []string{
				strings.ReplaceAll(workload("app", "", "", ""), "{app: app}", "{app: "+v+"}"), statefulSet("db", "serviceName: "+v+","),
				core("Pod", "pod", "", "spec: {containers: [{name: a, image: a, args: ["+v+"]}]}"),
			}
		}
		w := c.addOn("a", 0).apply(options, version("v1")...)
		untouched := c.untouched(objects...)
		w.put(options, version("v2")...).refuses(0, failed, "spec.selector is immutable")
		w.refuses(1, failed, api.RecreateAnnotation)
		w.refuses(2, failed, "is immutable")
		w.with(api.RecreateAnnotation).put(options, version("not/valid")[0]).refuses(0, failed, "not/valid")
		untouched()

		w.with(api.RecreateAnnotation).apply(options, version("v2")...)
		for i, template := range []string{"{.spec.selector..app}", "{.spec.serviceName}", "{..args[0]}"} {
			c.has(objects[i], template, "v2")
		}
	})
}

func TestAServiceThatIsNoLongerHeadlessNeedsAnOptIn(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		service, plain := c.object("v1", "Service", "a"), core("Service", "a", "", "spec: {ports: [{port: 80}]}")
		w := c.addOn("a", 0).apply(options, core("Service", "a", "", "spec: {clusterIP: None, ports: [{port: 80}]}"))
		w.put(options, plain).refuses(0, failed, "spec.clusterIP is immutable")
		w.with(api.RecreateAnnotation).apply(options, plain)
		if c.check(service, "{.spec.clusterIP}", "None")() == nil {
			c.t.Error("it is still headless")
		}
	})
}

func TestNobodyIsToldToRecreateACRDThatNeedsAMigration(t *testing.T) {
	c := startCollected(t)
	w := c.addOn("a", 0).apply("", widgets(true), widget)
	renamed := strings.NewReplacer("name: v2", "name: v3", "metadata: {", `metadata: {annotations: {pennant.dev/recreate: "true"}, `).Replace(widgets(true))
	untouched := c.untouched(c.widget())
	got := w.put("", renamed, widget).refuses(0, failed, "status.storedVersions")
	if harness.Contains(fmt.Sprint(got.Status.ResourceStatus), "immutable") == nil {
		t.Errorf("it says: %v", got.Status.ResourceStatus)
	}
	untouched()
}
