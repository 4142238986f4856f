package config_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
)

func template(name string) config.Ref {
	return config.Ref{Group: config.Templates.Group, Resource: config.Templates.Resource, Name: name}
}

func settings(name string) config.Ref {
	return config.Ref{Group: config.Templates.Group, Resource: config.DeploymentConfigs.Resource, Namespace: "ns", Name: name}
}

func inherited(name string) config.Ref {
	ref := settings(name)
	ref.Inherited = true
	return ref
}

func configs(refs ...config.Ref) []addonv1alpha1.AddOnConfig {
	all := make([]addonv1alpha1.AddOnConfig, len(refs))
	for i, ref := range refs {
		all[i].Group, all[i].Resource, all[i].Namespace, all[i].Name = ref.Group, ref.Resource, ref.Namespace, ref.Name
	}
	return all
}

func TestResolve(t *testing.T) {
	first, second := addonv1alpha1.PlacementRef{Name: "first"}, addonv1alpha1.PlacementRef{Name: "second"}
	cma := &addonv1alpha1.ClusterManagementAddOn{}
	for _, c := range configs(template("default"), settings("default")) {
		cma.Spec.SupportedConfigs = append(cma.Spec.SupportedConfigs,
			addonv1alpha1.ConfigMeta{ConfigGroupResource: c.ConfigGroupResource, DefaultConfig: &c.ConfigReferent})
	}
	cma.Spec.InstallStrategy = addonv1alpha1.InstallStrategy{Type: "Placements", Placements: []addonv1alpha1.PlacementStrategy{
		{PlacementRef: first, Configs: configs(template("first"))},
		{PlacementRef: second, Configs: configs(settings("second"))},
	}}
	for name, test := range map[string]struct {
		own        []config.Ref
		placements []addonv1alpha1.PlacementRef
		merge      bool
		want       []config.Ref
	}{
		"defaults, sorted": {want: []config.Ref{settings("default"), template("default")}},
		"own configs replace their kind, in order and once": {
			own:  []config.Ref{settings("b"), settings("a"), settings("b")},
			want: []config.Ref{settings("b"), settings("a"), template("default")},
		},
		"only the last matching placement counts": {
			placements: []addonv1alpha1.PlacementRef{second, first},
			want:       []config.Ref{settings("second"), template("default")},
		},
		"merging inherits deployment configs, nearest first": {
			own: []config.Ref{settings("own"), template("own")}, placements: []addonv1alpha1.PlacementRef{second}, merge: true,
			want: []config.Ref{settings("own"), template("own"), inherited("second"), inherited("default")},
		},
		"a config does not inherit from itself": {
			own: []config.Ref{settings("default")}, merge: true,
			want: []config.Ref{settings("default"), template("default")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			addon := &addonv1alpha1.ManagedClusterAddOn{}
			addon.Spec.Configs = configs(test.own...)
			addon.Annotations = map[string]string{api.ConfigsAnnotation: config.Record(test.want)}
			if test.merge {
				addon.Annotations[api.MergeVariablesAnnotation] = "true"
			}
			if diff := cmp.Diff(test.want, config.Resolve(cma, addon, test.placements)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.want, config.Resolve(nil, addon, nil)); diff != "" {
				t.Errorf("from the record (-want +got):\n%s", diff)
			}
		})
	}
}

// Whatever the record holds, the add-on's own configs win, and recording the
// result changes nothing.
func FuzzRecord(f *testing.F) {
	for _, seed := range []string{"", "null", "[{}]", "{", config.Record([]config.Ref{settings("a"), template("b"), inherited("c")})} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, record string) {
		addon := &addonv1alpha1.ManagedClusterAddOn{}
		addon.Spec.Configs = configs(template("own"))
		addon.Annotations = map[string]string{api.ConfigsAnnotation: record}
		resolved := config.Resolve(nil, addon, nil)
		var set config.Set
		for _, ref := range resolved {
			set = append(set, config.Config{Ref: ref})
		}
		if first, _ := set.First(config.Templates.GroupResource()); first.Ref != template("own") {
			t.Errorf("the record chose %v", first.Ref)
		}
		addon.Annotations[api.ConfigsAnnotation] = config.Record(resolved)
		if diff := cmp.Diff(resolved, config.Resolve(nil, addon, nil)); diff != "" {
			t.Errorf("(-first +again):\n%s", diff)
		}
	})
}
