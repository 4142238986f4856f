package chart

import (
	"encoding/base64"
	"encoding/json"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	corev1 "k8s.io/api/core/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// The values here are those that charts written for stock OCM expect.

func (j *job) defaultValues() values {
	return values{"managedKubeConfigSecret": j.in.AddOn.Name + "-managed-kubeconfig"}
}

func (j *job) fixedValues() values {
	mode := "Default"
	if j.hosted() {
		mode = "Hosted"
	}
	return values{"clusterName": j.in.AddOn.Namespace, "addonInstallNamespace": j.request.Release.Namespace, "installMode": mode}
}

// addHostingCapabilities adds a default that charts read even without a hosting cluster.
func (j *job) addHostingCapabilities() error {
	version := &common.KubeVersion{}
	if j.in.HostingCluster != nil {
		reported, err := versionOf(j.in.HostingCluster)
		if err != nil {
			return err
		}
		if version, err = common.ParseKubeVersion(reported); err != nil {
			return source.Permanent(err)
		}
	}
	j.request.Final = loader.MergeMaps(values{"hostingClusterCapabilities": values{
		"KubeVersion": values{"Version": version.Version, "Major": version.Major, "Minor": version.Minor},
	}}, j.request.Final)
	return nil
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
	return parseValues(encoded)
}
