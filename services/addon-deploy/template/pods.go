package template

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/podsettings"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const (
	hubKubeconfigDir = "/managed/hub-kubeconfig"
	proxyCADir       = "/managed/proxy-ca"
	proxyCAFile      = "ca-bundle.crt"
)

// podSettings is what a cluster's config changes in Deployments and DaemonSets.
type podSettings struct {
	env       []corev1.EnvVar
	mounts    []mount
	shared    v1alpha1.PodSettings
	resources []resourceRule

	proxyCAName string
	proxyCA     []byte
}

// mount is a Secret or a ConfigMap that every container gets.
type mount struct {
	volume, path      string
	secret, configMap string
}

func newPodSettings(in source.Input, settings addonv1alpha1.AddOnDeploymentConfigSpec, registrations []addonv1alpha1.RegistrationSpec, builtIn []corev1.EnvVar) (*podSettings, error) {
	p := &podSettings{env: builtIn, shared: v1alpha1.PodSettings{Placement: settings.NodePlacement}}
	var err error
	if p.shared.Mirrors, err = config.Mirrors(settings, in.Cluster); err != nil {
		return nil, err
	}
	if p.resources, err = compileResourceRules(settings.ResourceRequirements); err != nil {
		return nil, err
	}
	p.addCredentials(in.AddOn.Name, registrations)
	p.addProxy(in.AddOn.Name, settings.ProxyConfig)
	return p, nil
}

func (p *podSettings) addCredentials(addon string, registrations []addonv1alpha1.RegistrationSpec) {
	for _, registration := range registrations {
		if registration.Type == addonv1alpha1.RegistrationTypeKubeClient {
			p.mounts = append(p.mounts, mount{volume: "hub-kubeconfig", path: hubKubeconfigDir, secret: addon + "-hub-kubeconfig"})
			break
		}
	}
	for _, registration := range registrations {
		if registration.Type == addonv1alpha1.RegistrationTypeCustomSigner && registration.CustomSigner != nil {
			signer := strings.ReplaceAll(registration.CustomSigner.SignerName, "/", "-")
			p.mounts = append(p.mounts, mount{
				volume: "cert-" + strings.ReplaceAll(signer, ".", "-"),
				path:   "/managed/" + signer,
				secret: addon + "-" + signer + "-client-cert",
			})
		}
	}
}

func (p *podSettings) addProxy(addon string, proxy addonv1alpha1.ProxyConfig) {
	for _, variable := range []corev1.EnvVar{
		{Name: "HTTP_PROXY", Value: proxy.HTTPProxy},
		{Name: "HTTPS_PROXY", Value: proxy.HTTPSProxy},
		{Name: "NO_PROXY", Value: proxy.NoProxy},
	} {
		if variable.Value != "" {
			p.env = append(p.env, variable, corev1.EnvVar{Name: strings.ToLower(variable.Name), Value: variable.Value})
		}
	}
	if len(proxy.CABundle) > 0 {
		p.proxyCAName, p.proxyCA = addon+"-proxy-ca", proxy.CABundle
		p.env = append(p.env, corev1.EnvVar{Name: "CA_BUNDLE_FILE_PATH", Value: proxyCADir + "/" + proxyCAFile})
		p.mounts = append(p.mounts, mount{volume: "proxy-ca-bundle", path: proxyCADir, configMap: p.proxyCAName})
	}
}

func (p *podSettings) apply(workload *unstructured.Unstructured) error {
	pod := child(child(child(workload.Object, "spec"), "template"), "spec")
	if pod == nil {
		return errors.New("it has no spec.template.spec")
	}
	for _, m := range p.mounts {
		volume := map[string]any{"name": m.volume}
		if m.secret != "" {
			volume["secret"] = map[string]any{"secretName": m.secret}
		} else {
			volume["configMap"] = map[string]any{"name": m.configMap}
		}
		appendItem(pod, "volumes", volume)
	}
	for _, container := range items(pod, "containers") {
		for _, variable := range p.env {
			appendItem(container, "env", map[string]any{"name": variable.Name, "value": variable.Value})
		}
		for _, m := range p.mounts {
			appendItem(container, "volumeMounts", map[string]any{"name": m.volume, "mountPath": m.path})
		}
		if err := setResources(p.resources, workload, container); err != nil {
			return err
		}
	}
	return podsettings.ApplyAsStock(p.shared, pod)
}

// proxyCAs returns the ConfigMaps that the workloads mount: one beside each, in
// its namespace and on its cluster.
func (p *podSettings) proxyCAs(workloads []*unstructured.Unstructured) []*unstructured.Unstructured {
	if len(p.proxyCA) == 0 {
		return nil
	}
	var configMaps []*unstructured.Unstructured
	seen := map[[2]string]bool{}
	for _, workload := range workloads {
		namespace, location := workload.GetNamespace(), works.Location(workload)
		if seen[[2]string{namespace, location}] {
			continue
		}
		seen[[2]string{namespace, location}] = true
		configMap := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1",
			"kind":       "ConfigMap",
			"data":       map[string]any{proxyCAFile: string(p.proxyCA)},
		}}
		configMap.SetName(p.proxyCAName)
		configMap.SetNamespace(namespace)
		if location != "" {
			configMap.SetAnnotations(map[string]string{addonv1alpha1.HostedManifestLocationAnnotationKey: location})
		}
		configMaps = append(configMaps, configMap)
	}
	return configMaps
}
