// Package template is the source that renders an AddOnTemplate, with an
// AddOnDeploymentConfig. Pod templates come out as stock OCM renders them, down
// to the order of variables and volumes, so that taking over restarts no agent.
package template

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Source renders every add-on that uses an AddOnTemplate.
type Source struct{}

// Describe implements [source.Source].
func (Source) Describe() source.Description {
	return source.Description{
		Configs:              []schema.GroupVersionResource{config.Templates, config.DeploymentConfigs},
		FirstOnly:            true,
		KnownAnnotationsOnly: true,
		Health:               source.Prober{Type: source.ProbeWorkloads},
		ClusterKey: func(cluster *clusterv1.ManagedCluster) string {
			return cluster.Annotations[clusterv1.ClusterImageRegistriesAnnotationKey]
		},
	}
}

// Render implements [source.Source].
func (Source) Render(ctx context.Context, in source.Input) (source.Output, error) {
	template, ok := in.Configs.First(config.Templates.GroupResource())
	if !ok {
		return source.Output{}, source.Permanent(errors.New(
			"no AddOnTemplate is named: set a defaultConfig in the ClusterManagementAddOn, or spec.configs in the add-on"))
	}
	out, err := render(template, in, true)
	if err != nil {
		return source.Output{}, source.Permanent(fmt.Errorf("%s: %w", template.Ref, err))
	}
	if listed := out.Registration.Credentials; listed == nil || len(listed) > 0 {
		return out, nil
	}
	deployed, err := in.Deployed(ctx)
	if before, failed := render(template, in, false); failed == nil && len(before.Objects) == len(out.Objects) {
		out = spareRunningPods(before, out, deployed)
	}
	return out, err
}

// render gives an empty spec.registration HUB_KUBECONFIG, as stock does, if emptyCounts.
func render(template config.Config, in source.Input, emptyCounts bool) (source.Output, error) {
	settings, err := in.Configs.Deployment()
	if err != nil {
		return source.Output{}, err
	}
	registrations, err := registrationsOf(template.Object)
	if err != nil {
		return source.Output{}, err
	}
	vars := newVariables(in.Cluster, settings, len(registrations) > 0 || emptyCounts && registrations != nil)
	agentSpec, _, _ := unstructured.NestedFieldNoCopy(template.Object.Object, "spec", "agentSpec")
	expanded, err := vars.expand(agentSpec, 0)
	if err != nil {
		return source.Output{}, err
	}
	out, err := parseAgentSpec(expanded)
	if err != nil {
		return source.Output{}, err
	}
	if settings.AgentInstallNamespace != "" {
		relocate(&out, settings.AgentInstallNamespace)
	}

	pods, err := newPodSettings(in, settings, registrations, vars.builtIn)
	if err != nil {
		return source.Output{}, err
	}
	var workloads []*unstructured.Unstructured
	for _, kind := range []schema.GroupKind{works.Deployment, works.DaemonSet} {
		for _, object := range out.Objects {
			if object.GroupVersionKind().GroupKind() != kind {
				continue
			}
			if err := pods.apply(object); err != nil {
				return source.Output{}, fmt.Errorf("%s: %w", works.IDOf(object), err)
			}
			workloads = append(workloads, object)
		}
	}
	out.Objects = append(out.Objects, pods.proxyCAs(workloads)...)

	out.Namespace = settings.AgentInstallNamespace
	if out.Namespace == "" && len(workloads) > 0 {
		out.Namespace = workloads[0].GetNamespace()
	}
	// A template opts in to hosted mode by saying where an object goes.
	out.SupportsHosting = slices.ContainsFunc(out.Objects, func(o *unstructured.Unstructured) bool { return works.Location(o) != "" })
	out.Registration = &source.Registration{Credentials: registrations}
	out.Warnings = vars.warnings()
	return out, nil
}

func registrationsOf(template *unstructured.Unstructured) ([]addonv1alpha1.RegistrationSpec, error) {
	listed, _, _ := unstructured.NestedFieldNoCopy(template.Object, "spec", "registration")
	var spec addonv1alpha1.AddOnTemplateSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"registration": listed}, &spec); err != nil {
		return nil, fmt.Errorf("reading spec.registration: %w", err)
	}
	return spec.Registration, nil
}

// parseAgentSpec takes apart an expanded spec.agentSpec, which it keeps.
func parseAgentSpec(expanded any) (source.Output, error) {
	agentSpec, ok := expanded.(map[string]any)
	if !ok {
		return source.Output{}, errors.New("spec.agentSpec is missing")
	}
	manifests := items(child(agentSpec, "workload"), "manifests")
	delete(agentSpec, "workload")
	var options workv1.ManifestWorkSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(agentSpec, &options); err != nil {
		return source.Output{}, fmt.Errorf("reading spec.agentSpec: %w", err)
	}
	out := source.Output{ManifestConfigs: options.ManifestConfigs, DeleteOption: options.DeleteOption, Executor: options.Executor}
	for _, manifest := range manifests {
		out.Objects = append(out.Objects, &unstructured.Unstructured{Object: manifest})
	}
	return out, nil
}
