package template_test

import (
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/template"
)

func inputOn(t *testing.T, cluster *fixtures.Cluster, text string) source.Input {
	t.Helper()
	manifest := fixtures.MakeObject("v1", "Thing", "", "a").Merge("field: %q", text)
	c, err := config.New(config.Ref{Group: config.Templates.Group, Resource: config.Templates.Resource, Name: "a"}, fixtures.MakeTemplate("a", manifest).Unstructured())
	if err != nil {
		t.Fatal(err)
	}
	return source.NewInput(fixtures.MakeAddOn("c", "a").Obj(), cluster.Obj(), nil, config.Set{c})
}

func labelled() *fixtures.Cluster {
	return fixtures.MakeCluster("c").Version("v1.34.0").Label("topology.kubernetes.io/zone", "007").Label("size", "3").Label("empty", "").
		Label(source.HealthLabelPrefix+"a", "available").Claim("id.k8s.io", `x", {{CLUSTER_NAME}}: [`)
}

func TestLabelsAndClaims(t *testing.T) {
	for text, want := range map[string]string{
		"{{cluster.labels.topology.kubernetes.io/zone}}":       "string 007",
		"{{cluster.labels.size|int}}":                          "int64 3",
		"<{{cluster.labels.empty}}>":                           "string <>",
		"{{cluster.claims.id.k8s.io}}":                         `string x", {{CLUSTER_NAME}}: [`,
		"{{cluster.name}} {{ cluster.labels.size }}":           "string {{cluster.name}} {{ cluster.labels.size }}",
		"in {{cluster.labels.region}}":                         "needs the label region, which cluster c lacks",
		"{{cluster.labels.region|int}}":                        "needs the label region, which cluster c lacks",
		"{{cluster.claims.region}}":                            "needs the claim region, which cluster c does not report",
		"{{cluster.labels." + source.HealthLabelPrefix + "a}}": "which cluster c lacks",
	} {
		out, err := template.Source{}.Render(t.Context(), inputOn(t, labelled(), text))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%T %[1]v", out.Objects[0].Object["field"])
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestOnlyTheLabelsThatATemplateNamesChangeItsVersion(t *testing.T) {
	version := func(cluster *fixtures.Cluster) string {
		v, _ := template.Source{}.Version(inputOn(t, cluster, "{{cluster.labels.size}} {{cluster.labels.new}}"))
		return v
	}
	for label, changes := range map[string]bool{"size": true, "new": true, "other": false} {
		if got := version(labelled().Label(label, "")) != version(labelled()); got != changes {
			t.Errorf("the label %s changes the version: %t", label, got)
		}
	}
}
