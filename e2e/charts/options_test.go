package charts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// prometheusCRD stands in for one of the Prometheus Operator's.
const prometheusCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`

func TestEveryOptionTakesEffect(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	server.Apply(t, prometheusCRD, "ServiceMonitor", "servicemonitors")
	h := online(t, server)
	deploy(t, h, "work-status", "--values", "testdata/options.yaml")

	const selector = "{app.kubernetes.io/name: work-status, app.kubernetes.io/part-of: pennant}"
	for kind, want := range map[string]string{
		"apps/v1 Deployment": `
spec:
  template:
    metadata:
      annotations: {note: "yes"}
      labels: {team: fleet, app.kubernetes.io/name: work-status}
    spec:
      imagePullSecrets: [{name: mirror}]
      priorityClassName: system-cluster-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      affinity: {podAntiAffinity: {}}
      hostAliases: [{ip: 192.0.2.1, hostnames: [hub.example]}]
      topologySpreadConstraints: [{topologyKey: zone, labelSelector: {matchLabels: ` + selector + `}}]
      volumes: [{name: ca}, {secret: {secretName: pennant-hub-kubeconfig}}, {secret: {secretName: c1-admin}}]
      containers:
        - image: mirror.example/work-status:1.10@sha256:` + strings.Repeat("0", 64) + `
          imagePullPolicy: Always
          args:
            - --mode=standalone
            - --cluster-name=c1
            - --hub-kubeconfig=/etc/pennant/hub-kubeconfig/kubeconfig
            - --managed-kubeconfig=/etc/pennant/managed-kubeconfig/kubeconfig
            - --log-level=debug
            - "{{ not a template }}: #"
          volumeMounts: [{mountPath: /etc/ssl/certs}, {mountPath: /etc/pennant/hub-kubeconfig}, {mountPath: /etc/pennant/managed-kubeconfig}]
          env:
            - {name: NO_PROXY, value: "*.example, 10.0.0.0/8"}
            - {name: GOMEMLIMIT}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "https://collector.example:4318"}
            - {name: OTEL_EXPORTER_OTLP_HEADERS, valueFrom: {secretKeyRef: {name: otlp, key: headers}}}
            - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: grpc}
            - {name: OTEL_TRACES_SAMPLER, value: traceidratio}
            - {name: OTEL_TRACES_SAMPLER_ARG, value: "0.25"}`,
		"policy/v1 PodDisruptionBudget":          `spec: {maxUnavailable: 50%, selector: {matchLabels: ` + selector + `}}`,
		"autoscaling/v2 HorizontalPodAutoscaler": `spec: {minReplicas: 2, maxReplicas: 6, scaleTargetRef: {kind: Deployment, name: work-status}}`,
		"networking.k8s.io/v1 NetworkPolicy": `
spec:
  podSelector: {matchLabels: ` + selector + `}
  policyTypes: [Ingress, Egress]
  ingress: [{ports: [{port: http}], from: [{namespaceSelector: {matchLabels: {team: monitoring}}}]}]
  egress: [{ports: [{port: 443}]}]`,
		"v1 Service": `{metadata: {labels: ` + selector + `}, spec: {selector: ` + selector + `, ports: [{name: http, targetPort: http}]}}`,
		"monitoring.coreos.com/v1 ServiceMonitor": `
metadata: {labels: {release: prometheus}}
spec: {selector: {matchLabels: ` + selector + `}, endpoints: [{port: http, interval: 30s}]}`,
	} {
		apiVersion, kind, _ := strings.Cut(kind, " ")
		holds(t, harness.Get[unstructured.Unstructured](t, server, ref.To(apiVersion, kind, h.Namespace, "work-status")), want)
	}
}

func TestAHubServiceCanScaleOnQueueDepth(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	h := online(t, server)
	deploy(t, h, "addon-rollout", "--set", "autoscaling.enabled=true,autoscaling.targetQueueDepth=1000000")
	scaler := harness.Get[unstructured.Unstructured](t, server, ref.To("autoscaling/v2", "HorizontalPodAutoscaler", h.Namespace, "addon-rollout"))
	holds(t, scaler, `spec: {metrics: [{type: Pods, pods: {metric: {name: workqueue_depth}, target: {type: AverageValue, averageValue: 1M}}}]}`)
}

func TestAlertsAndDashboardArriveUnchanged(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	server.Apply(t, prometheusCRD, "PrometheusRule", "prometheusrules")
	h := online(t, server)
	deploy(t, h, "pennant-monitoring", "--set", "alerts.labels.release=prometheus")
	source := func(name string) string {
		content, err := os.ReadFile(filepath.Join(harness.Fleet(t).Root, "charts", "pennant-monitoring", "files", name))
		harness.Check(t, err)
		return string(content)
	}

	rule := harness.Get[unstructured.Unstructured](t, server, ref.To("monitoring.coreos.com/v1", "PrometheusRule", h.Namespace, "pennant-monitoring"))
	holds(t, rule, `metadata: {labels: {release: prometheus}}`)
	holds(t, &unstructured.Unstructured{Object: rule.Object["spec"].(map[string]any)}, source("alerts.yaml"))

	dashboard := harness.Get[unstructured.Unstructured](t, server, ref.ConfigMap(h.Namespace, "pennant-monitoring"))
	holds(t, dashboard, `metadata: {labels: {grafana_dashboard: "1"}}`)
	if got, _, _ := unstructured.NestedString(dashboard.Object, "data", "pennant.json"); got != source("dashboard.json") {
		t.Errorf("the dashboard arrived as %.200q", got)
	}
}

// holds fails unless the object has every field of want, which is YAML.
func holds(t *testing.T, object *unstructured.Unstructured, want string) {
	t.Helper()
	var wanted, got any
	content, err := yaml.Marshal(object.Object) // So that both sides have the same number types.
	harness.Check(t, err)
	harness.Check(t, yaml.Unmarshal(content, &got))
	harness.Check(t, yaml.Unmarshal([]byte(want), &wanted))
	if diff := cmp.Diff(wanted, project(got, wanted)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", object.GetKind(), diff)
	}
}

// project drops from value the fields that shape lacks.
func project(value, shape any) any {
	switch value := value.(type) {
	case map[string]any:
		fields, _ := shape.(map[string]any)
		kept := map[string]any{}
		for name, field := range fields {
			kept[name] = project(value[name], field)
		}
		return kept
	case []any:
		items, _ := shape.([]any)
		for i := range min(len(value), len(items)) {
			value[i] = project(value[i], items[i])
		}
	}
	return value
}
