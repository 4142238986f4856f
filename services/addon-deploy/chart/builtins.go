package chart

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	corev1 "k8s.io/api/core/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// The values here are those that charts written for stock OCM expect.

// finalValues adds the built-in values to the user's, with a warning for each of those
// that one overrules. The AddOnChart's own win. The add-on's annotation, which a cluster
// may be able to write, cannot say which cluster this is.
func (j *job) finalValues(rules store.Rules) (final values, warnings []string) {
	fixed := values{"clusterName": j.in.AddOn.Namespace, "addonInstallNamespace": j.release.Namespace, "installMode": "Default"}
	if j.hosted() {
		fixed["installMode"] = "Hosted"
	}
	given := j.values.given()
	for _, key := range slices.Sorted(maps.Keys(fixed)) {
		own, set := j.values.own[key]
		if set && rules != store.FirstRules {
			fixed[key] = own
		}
		switch value, asked := given[key]; {
		case !asked || reflect.DeepEqual(value, fixed[key]):
		case reflect.DeepEqual(value, own):
			warnings = append(warnings, fmt.Sprintf("the value %s stays %q until the chart or its values next change: yours counts from then on", key, fixed[key]))
		default:
			warnings = append(warnings, fmt.Sprintf("the value %s is built in, and the add-on's annotation cannot set it", key))
		}
	}
	return merge(values{"managedKubeConfigSecret": j.in.AddOn.Name + "-managed-kubeconfig"}, given, fixed), warnings
}

// withHostingCapabilities adds a default that charts read even without a hosting cluster.
func (j *job) withHostingCapabilities(final values) (values, error) {
	version := &common.KubeVersion{}
	if j.in.HostingCluster != nil {
		reported, err := versionOf(j.in.HostingCluster)
		if err != nil {
			return nil, err
		}
		if version, err = common.ParseKubeVersion(reported); err != nil {
			return nil, source.Permanent(err)
		}
	}
	return merge(values{"hostingClusterCapabilities": values{
		"KubeVersion": values{"Version": version.Version, "Major": version.Major, "Minor": version.Minor},
	}}, final), nil
}

// settingsValues maps what an AddOnDeploymentConfig sets, and nothing else.
func settingsValues(settings addonv1alpha1.AddOnDeploymentConfigSpec) (values, error) {
	type resourceRule struct {
		Containers string                      `json:"containerIDRegex"`
		Resources  corev1.ResourceRequirements `json:"resources"`
		Raw        corev1.ResourceRequirements `json:"resourcesRaw"`
	}
	var mapped struct {
		Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
		Global      struct {
			NodeSelector map[string]string `json:"nodeSelector,omitempty"`
			Proxy        struct {
				HTTP  string `json:"HTTP_PROXY,omitempty"`
				HTTPS string `json:"HTTPS_PROXY,omitempty"`
				None  string `json:"NO_PROXY,omitempty"`
				CA    string `json:"PROXY_CA_BUNDLE,omitempty"`
			} `json:"proxyConfig,omitzero"`
			Resources []resourceRule `json:"resourceRequirements,omitempty"`
		} `json:"global,omitzero"`
	}
	if placement := settings.NodePlacement; placement != nil {
		mapped.Tolerations, mapped.Global.NodeSelector = placement.Tolerations, placement.NodeSelector
	}
	proxy := &mapped.Global.Proxy
	proxy.HTTP, proxy.HTTPS, proxy.None = settings.ProxyConfig.HTTPProxy, settings.ProxyConfig.HTTPSProxy, settings.ProxyConfig.NoProxy
	proxy.CA = base64.StdEncoding.EncodeToString(settings.ProxyConfig.CABundle)
	for _, requirement := range settings.ResourceRequirements {
		containers, err := config.Containers(requirement.ContainerID)
		if err != nil {
			return nil, err
		}
		mapped.Global.Resources = append(mapped.Global.Resources, resourceRule{containers.String(), requirement.Resources, requirement.Resources})
	}
	encoded, err := json.Marshal(mapped)
	if err != nil {
		return nil, err
	}
	return ParseValues(encoded)
}
