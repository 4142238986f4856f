package engine

import (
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

// newCapabilities comes as near to a cluster's discovery as the hub can: the
// stable APIs of its version, those of crds/, and those that the user declares.
// Helm's default would claim beta APIs that are long gone, and know no kind.
func newCapabilities(kubeVersion string, declared []string, crds []*unstructured.Unstructured) (*common.Capabilities, error) {
	version, err := common.ParseKubeVersion(kubeVersion)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's version: %w", err)
	}
	minor, _ := strconv.Atoi(version.Minor)
	apis := slices.Concat(declared, stableKinds(minor), []string{"apiregistration.k8s.io/v1/APIService"})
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
	return &common.Capabilities{KubeVersion: *version, APIVersions: slices.Compact(apis), HelmVersion: common.DefaultCapabilities.HelmVersion}, nil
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
