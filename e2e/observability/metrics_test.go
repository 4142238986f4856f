package observability

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

const monitoring = "../../charts/pennant-monitoring/files"

type rule struct {
	Record string `json:"record,omitempty"`
	Expr   string `json:"expr"`
}

type ruleGroup struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	install := exec.CommandContext(t.Context(), "../../hack/tool", "promtool")
	install.Stderr = os.Stderr
	path, err := install.Output()
	harness.Check(t, err)
	if out, err := exec.CommandContext(t.Context(), strings.TrimSpace(string(path)), args...).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
}

func read(t *testing.T, file string, into any) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(monitoring, file))
	harness.Check(t, err)
	harness.Check(t, yaml.Unmarshal(data, into))
}

// queries returns the PromQL of the dashboard and of the alerts.
func queries(t *testing.T) (all []rule) {
	t.Helper()
	var dashboard struct{ Panels []struct{ Targets []rule } }
	read(t, "dashboard.json", &dashboard)
	for _, panel := range dashboard.Panels {
		all = append(all, panel.Targets...)
	}
	var alerts ruleFile
	read(t, "alerts.yaml", &alerts)
	for _, group := range alerts.Groups {
		all = append(all, group.Rules...)
	}
	if len(all) < len(dashboard.Panels) {
		t.Fatalf("found only %d queries", len(all))
	}
	return all
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool(t, "test", "rules", "testdata/alerts.yaml")
}

func TestQueriesParse(t *testing.T) {
	t.Parallel()
	rules := queries(t)
	for i := range rules {
		rules[i] = rule{Record: fmt.Sprint("query", i), Expr: strings.ReplaceAll(rules[i].Expr, "$__rate_interval", "5m")}
	}
	data, err := json.Marshal(ruleFile{[]ruleGroup{{"queries", rules}}})
	harness.Check(t, err)
	file := filepath.Join(t.TempDir(), "rules.json")
	harness.Check(t, os.WriteFile(file, data, 0o600))
	promtool(t, "check", "rules", file)
}

var (
	metricName = regexp.MustCompile(`\b(?:pennant|workqueue|rest_client|process|go)_\w+`)
	labelList  = regexp.MustCompile(`\b(?:by|on|group_left) \(([^)]*)\)|\{([^}]*)\}`)
	labelName  = regexp.MustCompile(`(?:^|, )(\w+)`)
)

func TestQueriesUseMetricsThatExist(t *testing.T) {
	f := startFleet(t, harness.NewHub(t), nil, nil)
	// Some series exist only once there is something to count.
	f.services["work-apply"].Proxy.Inject(proxy.Fail(http.StatusForbidden), proxy.Watches, proxy.Resource("deployments"))
	f.services["addon-deploy"].Proxy.Inject(proxy.Fail(http.StatusConflict), proxy.Resource("managedclusteraddons/status"), proxy.Times(1))
	f.install(t)
	f.Hub.Put(t, fixtures.MakeTemplate("elsewhere", fixtures.MakeConfigMap("apps", "settings")), fixtures.MakeDefinition("elsewhere").Template("elsewhere"),
		fixtures.MakeRollout("elsewhere", "{waves: [{name: all}]}"))
	f.awaitMetric(t, "addon-rollout", "pennant_rollout_revision", "revision=newest")
	f.services["clusterset-member"] = f.Managed.Start(t, "clusterset-member", harness.Namespace(f.AgentNamespace))
	f.Managed.Apply(t, `{apiVersion: multicluster.crd.antrea.io/v1alpha2, kind: ClusterSet, metadata: {name: set, namespace: %s}, spec: {}}`, f.AgentNamespace)
	f.Managed.WaitCondition(t, ref.ClusterSet(f.AgentNamespace, "set"), "Ready", "False", "")
	kubeconfig, err := clientcmd.Write(f.Identity.Kubeconfig())
	harness.Check(t, err)
	f.Managed.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {name: pennant-hub-kubeconfig, namespace: %s}, stringData: {kubeconfig: %q}}`, f.AgentNamespace, kubeconfig)
	f.services["cluster-register"] = f.Hub.Start(t, "cluster-register")
	f.services["cluster-identity"] = f.Managed.Start(t, "cluster-identity",
		harness.Namespace(f.AgentNamespace), harness.Values("clusterName=any"), harness.Args("--cluster-name="+f.Name))
	f.Hub.WaitCondition(t, ref.Cluster(f.Name), "pennant.dev/CredentialRenewed", "True", "")
	harness.Eventually(t, func() error {
		if f.services["cluster-identity"].Metric(t, "pennant_credential_renewal_due_timestamp_seconds") == 0 {
			return errors.New("cluster-identity has yet to store the hub's answer")
		}
		return nil
	})

	var scraped strings.Builder
	for name, service := range f.services {
		for _, metric := range []string{
			"pennant_reconciles_total", "workqueue_depth", "workqueue_queue_duration_seconds_count", "rest_client_requests_total",
			"pennant_open_watches", "pennant_shard_owned_keys", `pennant_build_info{go_version=`,
		} {
			harness.Eventually(t, func() error {
				page, err := service.Fetch(t.Context(), "/metrics")
				if err == nil && !strings.Contains(page, "\n"+metric) {
					err = fmt.Errorf("%s does not export %s", name, metric)
				}
				return err
			})
		}
		page, err := service.Fetch(t.Context(), "/metrics")
		harness.Check(t, err)
		if strings.Contains(page, f.Name) {
			t.Errorf("a series of %s names a cluster, so series grow with the fleet", name)
		}
		scraped.WriteString(page)
	}

	for _, query := range queries(t) {
		used := []string{"{job=,instance="} // Prometheus adds these.
		for _, metric := range metricName.FindAllString(query.Expr, -1) {
			lines := regexp.MustCompile(`(?m)^`+metric+`[{ ].*`).FindAllString(scraped.String(), -1)
			if len(lines) == 0 {
				t.Errorf("no service exports %s, which is used in: %s", metric, query.Expr)
			}
			used = append(used, lines...)
		}
		series := strings.Join(used, "\n")
		for _, list := range labelList.FindAllStringSubmatch(query.Expr, -1) {
			for _, label := range labelName.FindAllStringSubmatch(list[1]+list[2], -1) {
				// Prometheus adds the namespace too, in Kubernetes.
				if name := label[1]; name != "namespace" && !strings.Contains(series, "{"+name+"=") && !strings.Contains(series, ","+name+"=") {
					t.Errorf("no series has the label %s, which is used in: %s", name, query.Expr)
				}
			}
		}
	}
}

// checkExemplar scrapes as Prometheus does when it stores exemplars.
func checkExemplar(t *testing.T, service *harness.Service, traceID string) error {
	t.Helper()
	address, err := service.Address()
	harness.Check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	harness.Check(t, err)
	request.Header.Set("Accept", "application/openmetrics-text; version=1.0.0")
	response, err := http.DefaultClient.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	if !regexp.MustCompile(`pennant_event_to_write_seconds_bucket.* # \{trace_id="` + traceID).Match(page) {
		return fmt.Errorf("no exemplar leads to the trace %s", traceID)
	}
	return nil
}
