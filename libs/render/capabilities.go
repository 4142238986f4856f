package render

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
)

// capabilities is Helm's type, with a list of APIs that notes what it is asked in vain.
type capabilities struct {
	KubeVersion common.KubeVersion
	APIVersions versionSet
	HelmVersion any // Its type is internal to Helm.
}

type versionSet []string

// missed holds what [versionSet.Has] did not find. A child renders one chart, and a
// template must see a plain list.
var missed []string

// Has is called by templates.
func (v versionSet) Has(api string) bool {
	found := slices.Contains(v, api)
	if !found {
		missed = append(missed, api)
	}
	return found
}

// guessed returns the missed APIs that a cluster may have after all: those that are
// neither Kubernetes' own nor defined by the chart.
func guessed(objects []*unstructured.Unstructured) []string {
	var own []string
	for _, object := range objects {
		own = append(own, kindsOf(object)...)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(missed))), func(api string) bool {
		group, _, _ := strings.Cut(api, "/")
		return !strings.Contains(group, ".") || scheme.Scheme.IsGroupRegistered(group) || group == "apiregistration.k8s.io" ||
			slices.ContainsFunc(own, func(kind string) bool { return strings.HasPrefix(kind+"/", api+"/") })
	})
}

// newCapabilities comes as near to a cluster's discovery as it can. For a cluster that
// was not asked, Helm's default would claim beta APIs that are long gone, and know no kind.
func newCapabilities(cluster Cluster, crds []*unstructured.Unstructured) (*capabilities, error) {
	version, err := common.ParseKubeVersion(cluster.Version)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's version: %w", err)
	}
	apis := slices.Clone(cluster.APIs)
	if !cluster.Discovered {
		minor, _ := strconv.Atoi(version.Minor)
		apis = slices.Concat(apis, stableKinds(minor), []string{"apiregistration.k8s.io/v1/APIService"})
	}
	version.Major, version.Minor = cmp.Or(cluster.Major, version.Major), cmp.Or(cluster.Minor, version.Minor)
	for _, crd := range crds {
		apis = append(apis, kindsOf(crd)...)
	}
	for _, api := range apis {
		// Where there is a kind, there is its version.
		if i := strings.LastIndex(api, "/"); i > 0 && api[i:] != strings.ToLower(api[i:]) {
			apis = append(apis, api[:i])
		}
	}
	slices.Sort(apis)
	return &capabilities{KubeVersion: *version, APIVersions: slices.Compact(apis), HelmVersion: common.DefaultCapabilities.HelmVersion}, nil
}

func stableKinds(minor int) (kinds []string) {
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		object := reflect.New(goType).Interface()
		if _, stored := object.(metav1.Object); !stored || strings.Trim(kind.Version, "v0123456789") != "" {
			continue
		}
		if dated, ok := object.(interface{ APILifecycleIntroduced() (major, minor int) }); ok {
			if _, since := dated.APILifecycleIntroduced(); since > minor {
				continue
			}
		}
		kinds = append(kinds, kind.GroupVersion().String()+"/"+kind.Kind)
	}
	return kinds
}

func kindsOf(crd *unstructured.Unstructured) (kinds []string) {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, version := range versions {
		if version, _ := version.(map[string]any); version["served"] == true && kind != "" {
			kinds = append(kinds, fmt.Sprintf("%s/%v/%s", group, version["name"], kind))
		}
	}
	return kinds
}
