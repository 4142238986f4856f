package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/config"
)

const settingsKind = "group: addon.open-cluster-management.io, resource: addondeploymentconfigs, namespace: ns"

func choosing(choices string) *fixtures.Definition {
	return fixtures.MakeDefinition("a").Template("default").Default(config.DeploymentConfigs.GroupResource(), "ns", "default").
		Annotation(api.ConfigsByLabelAnnotation, choices)
}

func TestConfigsByLabel(t *testing.T) {
	cma := choosing(fmt.Sprintf(`
- {clusterSelector: env=prod, configs: [{%s, name: prod}]}
- {clusterSelector: "env=prod,edge", configs: [{%[1]s, name: edge}]}`, settingsKind))
	prod := func() *fixtures.Cluster { return fixtures.MakeCluster("c").Label("env", "prod") }
	plain := func() *fixtures.AddOn { return fixtures.MakeAddOn("c", "a") }
	for name, tc := range map[string]struct {
		cluster *fixtures.Cluster
		addon   *fixtures.AddOn
		want    []config.Ref
	}{
		"no match":              {fixtures.MakeCluster("c").Claim("env", "prod"), plain(), []config.Ref{settings("default"), template("default")}},
		"one":                   {prod(), plain(), []config.Ref{settings("prod"), template("default")}},
		"the last wins":         {prod().Label("edge", ""), plain(), []config.Ref{settings("edge"), template("default")}},
		"the add-on's own wins": {prod(), plain().Config(config.DeploymentConfigs.GroupResource(), "ns", "own"), []config.Ref{settings("own"), template("default")}},
		"variables are merged": {prod().Label("edge", ""), plain().Annotation(api.MergeVariablesAnnotation, "true"),
			[]config.Ref{settings("edge"), template("default"), inherited("prod"), inherited("default")}},
	} {
		if diff := cmp.Diff(tc.want, config.ResolveOn(cma.Obj(), tc.addon.Obj(), tc.cluster.Obj(), nil)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestChoicesThatCannotBeRead(t *testing.T) {
	for choices, want := range map[string]string{
		"env=prod": "is not a list",
		"[{selector: env=prod, configs: [{" + settingsKind + ", name: a}]}]":          `unknown field "selector"`,
		"[{configs: [{" + settingsKind + ", name: a}]}]":                              "entry 1 needs a clusterSelector",
		"[{clusterSelector: env, configs: [{name: a}]}]":                              "a group, a resource and a name",
		`[{clusterSelector: "env in (", configs: [{` + settingsKind + ", name: a}]}]": "the clusterSelector of entry 1 is not a label selector",
		"[" + strings.Repeat("{},", 65) + "]":                                         "the limit is 64",
	} {
		if _, err := config.ChoosesByLabel(choosing(choices).Obj()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", choices, err, want)
		}
	}
}

func FuzzConfigsByLabel(f *testing.F) {
	f.Add("[{clusterSelector: env, configs: [{" + settingsKind + ", name: a}]}]")
	f.Fuzz(func(t *testing.T, choices string) {
		cma := choosing("").Obj()
		cma.Annotations[api.ConfigsByLabelAnnotation] = choices
		if chooses, _ := config.ChoosesByLabel(cma); chooses != (len(config.NamedBy(cma)) > len(config.Defaults(cma))) {
			t.Errorf("it chooses: %t, and names %v", chooses, config.NamedBy(cma))
		}
	})
}
