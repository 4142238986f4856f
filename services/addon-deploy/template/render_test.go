package template_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/template"
)

func parse(t testing.TB, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// render renders the add-on "a" for the cluster "c", from the specs of a template
// and an AddOnDeploymentConfig.
func render(t testing.TB, spec, settings map[string]any, registries string, deployed ...*workv1.ManifestWork) (source.Output, error) {
	t.Helper()
	configs := config.Set{
		{Ref: config.Ref{Group: config.Templates.Group, Resource: config.Templates.Resource, Name: "t"}},
		{Ref: config.Ref{Group: config.Templates.Group, Resource: config.DeploymentConfigs.Resource, Name: "s"}},
	}
	configs[0].Object = &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	configs[1].Object = &unstructured.Unstructured{Object: map[string]any{"spec": settings}}
	before := configs[0].Object.DeepCopy()
	in := source.NewInput(
		fixtures.MakeAddOn("c", "a").Obj(),
		fixtures.MakeCluster("c").Annotation("open-cluster-management.io/image-registries", registries).Obj(),
		nil, configs)
	in.Deployed = func(context.Context) ([]*workv1.ManifestWork, error) { return deployed, nil }
	out, err := template.Source{}.Render(t.Context(), in)
	if diff := cmp.Diff(before, configs[0].Object); diff != "" {
		t.Errorf("rendering changed the template:\n%s", diff)
	}
	if err != nil && !source.IsPermanent(err) {
		t.Errorf("%v would be retried in vain", err)
	}
	return out, err
}

const workload = `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: ns, name: web}, spec: {template: {spec: {%s}}}}`

func TestPods(t *testing.T) {
	const clusterName = `{name: CLUSTER_NAME, value: c}`
	for name, test := range map[string]struct{ pod, registration, settings, registries, want string }{
		"the cluster's name goes last, and unknown fields stay": {
			pod:  `future: 1, initContainers: [{name: i}], containers: [{name: x, env: [{name: OWN}]}]`,
			want: `future: 1, initContainers: [{name: i}], containers: [{name: x, env: [{name: OWN}, ` + clusterName + `]}]`,
		},
		"variables and volumes come in stock's order": {
			pod:          `containers: [{name: x}], volumes: [{name: own}]`,
			registration: `{type: CustomSigner, customSigner: {signerName: example.com/s}}, {type: KubeClient}`,
			settings:     `agentInstallNamespace: in, proxyConfig: {httpProxy: h, httpsProxy: s, noProxy: none, caBundle: Y2E=}`,
			want: `containers: [{name: x,
  env: [{name: HUB_KUBECONFIG, value: /managed/hub-kubeconfig/kubeconfig}, ` + clusterName + `, {name: INSTALL_NAMESPACE, value: in},
    {name: HTTP_PROXY, value: h}, {name: http_proxy, value: h}, {name: HTTPS_PROXY, value: s}, {name: https_proxy, value: s},
    {name: NO_PROXY, value: none}, {name: no_proxy, value: none}, {name: CA_BUNDLE_FILE_PATH, value: /managed/proxy-ca/ca-bundle.crt}],
  volumeMounts: [{name: hub-kubeconfig, mountPath: /managed/hub-kubeconfig}, {name: cert-example-com-s, mountPath: /managed/example.com-s},
    {name: proxy-ca-bundle, mountPath: /managed/proxy-ca}]}],
  volumes: [{name: own}, {name: hub-kubeconfig, secret: {secretName: a-hub-kubeconfig}},
    {name: cert-example-com-s, secret: {secretName: a-example.com-s-client-cert}}, {name: proxy-ca-bundle, configMap: {name: a-proxy-ca}}]`,
		},
		"tolerations need no node selector": {
			pod:      `nodeSelector: {a: b}, tolerations: [{key: old}]`,
			settings: `nodePlacement: {tolerations: [{key: new}]}`,
			want:     `nodeSelector: {a: b}, tolerations: [{key: new}]`,
		},
		"a node selector replaces the whole placement": {
			pod:      `nodeSelector: {a: b}, tolerations: [{key: old}]`,
			settings: `nodePlacement: {nodeSelector: {c: d}}`,
			want:     `nodeSelector: {c: d}`,
		},
		"the last matching mirror wins, for init containers too": {
			pod:        `initContainers: [{image: quay.io/a/b:1}, {image: quay.io/x/y}, {image: other/z}]`,
			settings:   `registries: [{source: quay.io/, mirror: one/}, {source: quay.io/a, mirror: two}]`,
			registries: `{"registries": [{"source": "other", "mirror": "unused"}]}`,
			want:       `initContainers: [{image: two/b:1}, {image: one/x/y}, {image: other/z}]`,
		},
		"the cluster's mirror with no source keeps the last segment": {
			pod:        `initContainers: [{image: quay.io/a/b:1}, {image: busybox}]`,
			registries: `{"registries": [{"mirror": "m"}]}`,
			want:       `initContainers: [{image: m/b:1}, {image: m/busybox}]`,
		},
		"the last matching resources win": {
			pod: `containers: [{name: x, resources: {limits: {cpu: "9"}}}, {name: xy}]`,
			settings: `resourceRequirements: [{containerID: "*:*:*", resources: {requests: {cpu: "1"}}},
  {containerID: "deployments:w.b:x|z", resources: {requests: {cpu: "2"}}}, {containerID: "daemonsets:*:*", resources: {}}]`,
			want: `containers: [{name: x, env: [` + clusterName + `], resources: {requests: {cpu: "2"}}},
  {name: xy, env: [` + clusterName + `], resources: {requests: {cpu: "1"}}}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := parse(t, fmt.Sprintf(`{registration: [%s], agentSpec: {workload: {manifests: [`+workload+`]}}}`, test.registration, test.pod))
			if test.registration == "" {
				delete(spec, "registration")
			}
			out, err := render(t, spec, parse(t, "{"+test.settings+"}"), test.registries)
			if err != nil {
				t.Fatal(err)
			}
			got, _, _ := unstructured.NestedMap(out.Objects[0].Object, "spec", "template", "spec")
			if diff := cmp.Diff(parse(t, "{"+test.want+"}"), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestNamespaces(t *testing.T) {
	spec := parse(t, `
agentSpec:
  manifestConfigs: [{resourceIdentifier: {resource: secrets, namespace: ns, name: s}}]
  deleteOption: {propagationPolicy: SelectivelyOrphan, selectivelyOrphans: {orphaningRules: [{resource: namespaces, name: ns}]}}
  workload:
    manifests:
    - {apiVersion: v1, kind: Namespace, metadata: {name: ns}}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, subjects: [{name: sa, namespace: ns}]}
    - {apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: nodes, name: d}, spec: {template: {spec: {}}}}
    - `+fmt.Sprintf(workload, ""))
	for install, want := range map[string]string{
		"":   "agent ns, subject ns, rules ns ns, objects /ns /b nodes/d ns/web ns/a-proxy-ca nodes/a-proxy-ca",
		"in": "agent in, subject in, rules in in, objects /in /b in/d in/web in/a-proxy-ca",
	} {
		out, err := render(t, spec, parse(t, fmt.Sprintf(`{agentInstallNamespace: %q, proxyConfig: {caBundle: Y2E=}}`, install)), "")
		if err != nil {
			t.Fatal(err)
		}
		subjects, _, _ := unstructured.NestedSlice(out.Objects[1].Object, "subjects")
		got := fmt.Sprintf("agent %s, subject %s, rules %s %s, objects", out.Namespace, subjects[0].(map[string]any)["namespace"],
			out.ManifestConfigs[0].ResourceIdentifier.Namespace, out.DeleteOption.SelectivelyOrphan.OrphaningRules[0].Name)
		words := []string{got}
		for _, object := range out.Objects {
			words = append(words, object.GetNamespace()+"/"+object.GetName())
		}
		if got = strings.Join(words, " "); got != want {
			t.Errorf("with %q:\n got %s\nwant %s", install, got, want)
		}
	}
}

func TestAnEmptyRegistrationRendersAsInStock(t *testing.T) {
	for registration, want := range map[string]bool{"": false, "registration: null,": false, "registration: [],": true} {
		spec := parse(t, `{`+registration+` agentSpec: {workload: {manifests: [`+fmt.Sprintf(workload, "containers: [{name: x}]")+`]}}}`)
		out, err := render(t, spec, nil, "")
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(out.Objects[0]); strings.Contains(got, "HUB_KUBECONFIG") != want || strings.Contains(got, "volumes") {
			t.Errorf("%q gives %s", registration, got)
		}
	}
}

func TestPodsOfAnEmptyRegistrationGetTheVariableWithTheirNextChange(t *testing.T) {
	const pod = "containers: [{name: x, image: %s, env: [%s]}]"
	running := fixtures.MakeWork("c", "w", fixtures.FromYAML(workload, fmt.Sprintf(pod, "one", "{name: CLUSTER_NAME, value: c}"))).Obj()
	for image, want := range map[string]bool{"one": false, "two": true} {
		spec := parse(t, `{registration: [], agentSpec: {workload: {manifests: [`+fmt.Sprintf(workload, fmt.Sprintf(pod, image, ""))+`]}}}`)
		if out, err := render(t, spec, nil, "", running); err != nil || strings.Contains(fmt.Sprint(out.Objects[0]), "HUB_KUBECONFIG") != want {
			t.Errorf("image %s gives %v and %v", image, out.Objects, err)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for want, test := range map[string]struct{ manifest, settings, registries string }{
		"Deployment web: it has no spec.template.spec": {manifest: `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}`},
		`containerID "deployments:(:x"`:                {settings: `resourceRequirements: [{containerID: "deployments:(:x"}]`},
		"image-registries of cluster c":                {registries: "not JSON"},
		"nested more than 100 levels":                  {manifest: strings.Repeat("{a: ", 101) + "1" + strings.Repeat("}", 101)},
		"expand to more than": {
			manifest: `{a: "` + strings.Repeat("{{V}}", 20_000) + `"}`,
			settings: `customizedVariables: [{name: V, value: ` + strings.Repeat("x", 1024) + `}]`,
		},
		"the same as another": {manifest: `{c: 1, "{{CLUSTER_NAME}}": 2}`},
	} {
		_, err := render(t, parse(t, `{agentSpec: {workload: {manifests: [`+test.manifest+`]}}}`), parse(t, "{"+test.settings+"}"), test.registries)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
