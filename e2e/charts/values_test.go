package charts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/e2e/harness"
)

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ chart, values, want string }{
		{"addon-deploy", "", "set mode to standalone"},
		{"addon-deploy", "mode=hub", "/mode"},
		{"addon-deploy", agent, "remove the value clusterName"},
		{"addon-deploy", standalone + ",replicaCount=2", "replicaCount"},
		{"addon-deploy", standalone + ",image.tga=v2", "tga"},
		{"addon-deploy", standalone + ",resources.limits.memory=512m", "/resources/limits/memory"},
		{"addon-deploy", standalone + ",otlp.sampleRatio=1.5", "/otlp/sampleRatio"},
		{"addon-deploy", standalone + ",autoscaling.enabled=true,autoscaling.minReplicas=9", "minReplicas is above"},
		{"cluster-register", "mode=beside-ocm", "do not install it"},
		{"clusterset-member", standalone, "remove the value mode"},
		{"work-status", standalone, "set clusterName to"},
		{"work-status", standalone + ",clusterName=East_1", "/clusterName"},
		{"work-status", agent + ",readableResources[0].apiGroups={apps},readableResources[0].resources={*},readableResources[0].verbs={patch}", "verbs"},
		{"work-apply", "mode=beside-ocm,clusterName=c1", "do not install it with mode=beside-ocm"},
		{"pennant-crds", "antrea=false", "antrea"},
		{"pennant-hub", "", "set global.mode to"},
		{"pennant-hub", hubValues + ",work-status.enabled=false", "work-status"},
		{"pennant-hub", hubValues + ",addon-deploy.replica=2", "replica"},
		{"pennant-agent", hubValues, "set global.clusterName to"},
		{"pennant-agent", siteValues + ",global.cluster=c1", "'cluster'"},
	} {
		_, err := offline(t).Try(t, "template", chart(t, tc.chart), "--set", tc.values)
		if err == nil {
			t.Errorf("%s takes %q", tc.chart, tc.values)
		} else if _, said, _ := strings.Cut(err.Error(), "Error:"); !strings.Contains(said, tc.want) {
			t.Errorf("%s with %q: want an error with %q, got %s", tc.chart, tc.values, tc.want, said)
		}
	}
}

func TestRegistrationsFlagAndRightsComeTogether(t *testing.T) {
	t.Parallel()
	for _, enabled := range []bool{false, true} {
		rendered, err := offline(t).Try(t, "template", chart(t, "addon-deploy"), "--set", fmt.Sprintf("mode=beside-ocm,registration.enabled=%t", enabled))
		harness.Check(t, err)
		for _, text := range []string{"--registration", "certificatesigningrequests/approval", "[rolebindings]"} {
			if strings.Contains(rendered, text) != enabled {
				t.Errorf("with registration.enabled=%t, the chart renders %q: %t", enabled, text, !enabled)
			}
		}
	}
}

func TestGoMemoryLimitFollowsTheLimit(t *testing.T) {
	t.Parallel()
	for values, want := range map[string][]string{
		"resources.limits.memory=1.5Gi":                       {"1449551462"},
		"resources.limits.memory=200M":                        {"180000000"},
		"resources.limits.memory=100000000":                   {"90000000"},
		"resources.limits.memory=null":                        nil,
		"extraEnv[0].name=GOMEMLIMIT,extraEnv[0].value=50MiB": {"50MiB"},
	} {
		var got []string
		for _, env := range render(t, "work-status", "--set", values).deployment(t, "work-status").Spec.Template.Spec.Containers[0].Env {
			if env.Name == "GOMEMLIMIT" {
				got = append(got, env.Value)
			}
		}
		if !cmp.Equal(want, got) {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}

type valuesSchema struct {
	Properties map[string]valuesSchema `json:"properties"`
}

// keys returns the path of every value that holds no others.
func (s valuesSchema) keys(prefix string) (keys []string) {
	for name, property := range s.Properties {
		if len(property.Properties) == 0 {
			keys = append(keys, prefix+name)
		}
		keys = append(keys, property.keys(prefix+name+".")...)
	}
	return keys
}

func TestEveryValueIsDocumented(t *testing.T) {
	t.Parallel()
	root := harness.Fleet(t).Root
	docs, err := os.ReadFile(filepath.Join(root, "docs", "reference", "values.md"))
	harness.Check(t, err)
	files, _ := filepath.Glob(filepath.Join(root, "charts", "pennant-*", "*.schema.json"))
	if len(files) == 0 {
		t.Fatal("found no schema")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		harness.Check(t, err)
		var s valuesSchema
		harness.Check(t, json.Unmarshal(content, &s))
		delete(s.Properties, "pennant-library") // Helm's own section for the dependency.
		for _, key := range s.keys("") {
			if !strings.Contains(string(docs), "`"+key+"`") {
				t.Errorf("docs/reference/values.md lacks `%s`, of %s", key, file)
			}
		}
	}
}
