package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

const (
	idleAddons = 20
	// restTime is the wait before the first sample, and the time over which they are taken.
	restTime   = 30 * time.Second
	restSample = 2 * time.Second

	idleMemory = "all agents' own memory, idle with 20 add-ons"
)

// idle is a cluster at rest, with every agent of the chart pennant-agent. Its add-ons are in
// turn a chart rendered on the hub, one rendered on the cluster, and a template.
var idle = workload{
	name: "idle", pennant: measureIdle,
	targets: []target{{figure: idleMemory, text: "at most 100 MB", met: atMost, bound: 100}},
}

func measureIdle(ctx context.Context, r *rig) error {
	agents, err := r.startAllAgents(ctx)
	if err != nil {
		return err
	}
	if err := r.hub.ApplyYAML(ctx, operatorChart.ConfigMap("pennant", "operator").String()); err != nil {
		return err
	}
	for i := range r.sized(idleAddons) {
		name := fmt.Sprint("operator", i)
		if places := []v1alpha1.RenderOn{v1alpha1.OnHub, v1alpha1.OnCluster}; i%3 < len(places) {
			err = r.installChart(ctx, name, places[i%3])
		} else {
			err = r.install(ctx, name, operatorTemplate(name), fixtures.MakeDefinition(name).Template(name))
		}
		if err != nil {
			return fmt.Errorf("installing %s: %w", name, err)
		}
	}
	if err := sleepUntil(ctx, time.Now().Add(restTime)); err != nil {
		return err
	}
	held, err := mostMemory(ctx, agents)
	if err != nil {
		return err
	}
	r.record(idleMemory, megabytes(held.anonymous))
	r.record("the same, with the programs' files", megabytes(held.resident))
	r.record("the same, sum of peaks while installing", megabytes(held.peak))
	_, err = r.memoryOf(agents...)
	r.profile(ctx, "idle")()
	return err
}

// mostMemory takes the highest of several samples, since even an idle heap grows until it is collected.
func mostMemory(ctx context.Context, processes []*process.Process) (most memory, _ error) {
	for range restTime / restSample {
		held, err := sumMemory(processes, func(string, memory) {})
		if err == nil {
			err = sleepUntil(ctx, time.Now().Add(restSample))
		}
		if err != nil {
			return memory{}, err
		}
		most = memory{max(most.resident, held.resident), max(most.anonymous, held.anonymous), held.peak}
	}
	return most, nil
}

// startAllAgents joins the managed cluster as a user would, so that cluster-identity has its job.
func (r *rig) startAllAgents(ctx context.Context) (agents []*process.Process, _ error) {
	if err := r.startManaged(ctx); err != nil {
		return nil, err
	}
	for _, name := range []string{"addon-deploy", "addon-healthcheck", "cluster-register"} {
		if _, err := r.startHubService(ctx, r.serviceOptions(name)); err != nil {
			return nil, err
		}
	}
	identity, err := r.joinByPlugin(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"work-apply", "work-status", "addon-lease", "chart-release", "cluster-identity", "clusterset-member"} {
		options, hub := r.serviceOptions(name), &identity
		switch options.Cluster = managedName; name {
		case "cluster-identity":
			hub = nil
		case "clusterset-member":
			options.Mode, options.Cluster, hub = "", "", nil
		}
		local, err := r.managed.Grant(ctx, options)
		if err != nil {
			return nil, err
		}
		agent, err := r.startService(ctx, options, devfleet.Kubeconfigs{Local: &local, Hub: hub})
		if err != nil {
			return nil, err
		}
		agents = append(agents, agent.Process())
	}
	return agents, nil
}

func (r *rig) joinByPlugin(ctx context.Context) (devfleet.Access, error) {
	plugin, err := r.fleet.Binary("kubectl-pennant")
	if err != nil {
		return devfleet.Access{}, err
	}
	join := exec.CommandContext(ctx, plugin, "join", managedName, "--kubeconfig", r.hub.Kubeconfig, "--managed-kubeconfig", r.managed.Kubeconfig, "--namespace", "pennant")
	if output, err := join.CombinedOutput(); err != nil {
		return devfleet.Access{}, fmt.Errorf("kubectl pennant join: %w: %s", err, output)
	}
	return r.managed.HubAccess(ctx, "pennant", r.hub.Name)
}

// operatorTemplate has two CRDs of 90 KB and 18 other objects.
func operatorTemplate(name string) *fixtures.Template {
	var objects []fixtures.Manifest
	for i := range 2 {
		properties := map[string]any{}
		for field := range 300 {
			description := strings.Repeat(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i, field))), 4)
			properties[fmt.Sprint("field", field)] = map[string]any{"type": "string", "description": description}
		}
		schema, _ := json.Marshal(properties) // Strings always encode.
		objects = append(objects, fixtures.MakeObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", fmt.Sprintf("kind%ds.%s.example", i, name)).
			Merge(`spec: {group: %s.example, scope: Namespaced, names: {kind: Kind%d, plural: kind%[2]ds},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: %s}}}]}`, name, i, schema))
	}
	for i := range 3 {
		part, rbac := fmt.Sprint(name, "-", i), rbacv1.SchemeGroupVersion.String()
		objects = append(objects,
			fixtures.MakeDeployment(name, part), fixtures.MakeConfigMap(name, part), fixtures.MakeObject("v1", "ServiceAccount", name, part),
			fixtures.MakeObject("v1", "Service", name, part).Merge("spec: {ports: [{port: 443}]}"),
			fixtures.MakeObject(rbac, "ClusterRole", "", part).Merge(`rules: [{apiGroups: [""], resources: [events], verbs: [create]}]`),
			fixtures.MakeObject(rbac, "ClusterRoleBinding", "", part).Merge("roleRef: {apiGroup: %s, kind: ClusterRole, name: %s}", rbacv1.GroupName, part))
	}
	return fixtures.MakeTemplate(name, objects...)
}
