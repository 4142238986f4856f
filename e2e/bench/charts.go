package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/kubeclient"
)

const (
	releases      = 10
	hubBytes      = "Hub bytes a cluster, renderOn: %s"
	podBytes      = "Bytes into etcd for a pod's readiness, renderOn: %s"
	releaseMemory = "chart-release's own memory, 10 releases idle"
)

// charts installs a chart of the size of cert-manager in both ways of rendering.
var charts = workload{
	name: "charts", pennant: measureCharts,
	targets: []target{
		{figure: fmt.Sprintf(hubBytes, v1alpha1.OnCluster), text: "at most 10,000", met: atMost, bound: 10_000},
		{figure: fmt.Sprintf(podBytes, v1alpha1.OnHub), text: "at most 30,000", met: atMost, bound: 30_000},
		{figure: fmt.Sprintf(podBytes, v1alpha1.OnCluster), text: "at most 30,000", met: atMost, bound: 30_000},
		{figure: releaseMemory, text: "under 40 MB", met: under, bound: 40},
	},
}

// operatorChart has six CRDs of 90 KB and 39 other objects.
var operatorChart = fixtures.Files{"templates/all.yaml": `{{- range $i := until 6 }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kind{{ $i }}s.{{ $.Release.Name }}.example}
spec:
  group: {{ $.Release.Name }}.example
  scope: Namespaced
  names: {kind: Kind{{ $i }}, plural: kind{{ $i }}s}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
    {{- range until 300 }}field{{ . }}: {type: string, description: "{{ repeat 4 (sha256sum (print $i .)) }}"},{{ end }} }}}}
{{- end }}
{{- range until 3 }}{{ $name := print $.Release.Name "-" . }}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: {{ $name }}}, spec: {replicas: 2, selector: {matchLabels: {app: {{ $name }} }},
  template: {metadata: {labels: {app: {{ $name }} }}, spec: {containers: [{name: agent, image: "localhost/agent:{{ $.Values.tag | default 1 }}"}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: {{ $name }}}, spec: {ports: [{port: 443}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ $name }} }}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ $name }} },
  data: {word: "{{ dig "data" "word" (randAlphaNum 24) (lookup "v1" "Secret" $.Release.Namespace $name) }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }} }}
{{- range $i := until 2 }}{{ range list "Role" "ClusterRole" }}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: {{ . }}, metadata: {name: {{ $name }}-{{ $i }} }, rules: [{apiGroups: [""], resources: [events], verbs: [create]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: {{ . }}Binding, metadata: {name: {{ $name }}-{{ $i }} },
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: {{ $name }}-{{ $i }} }}
{{- end }}{{ end }}{{ end }}
`}

func measureCharts(ctx context.Context, r *rig) error {
	if _, err := r.startAgents(ctx); err != nil {
		return err
	}
	if _, err := r.startDeployer(ctx); err != nil {
		return err
	}
	agent, err := r.startChartRelease(ctx)
	if err != nil {
		return err
	}
	if err := r.hub.ApplyYAML(ctx, operatorChart.ConfigMap("pennant", "operator").String()); err != nil {
		return err
	}
	for i := range releases + 1 {
		place := v1alpha1.OnCluster
		if i == 0 {
			place = v1alpha1.OnHub
		}
		before, err := r.clusterBytes(ctx)
		if err != nil {
			return err
		}
		if err := r.installChart(ctx, fmt.Sprint("operator", i), place); err != nil {
			return err
		}
		if i > 1 {
			continue
		}
		if _, err := r.settle(ctx); err != nil {
			return err
		}
		after, err := r.clusterBytes(ctx)
		if err != nil {
			return err
		}
		r.record(fmt.Sprintf(hubBytes, place), number(float64(after-before)))
		if err := r.measureChanges(ctx, fmt.Sprint("operator", i), place); err != nil {
			return err
		}
	}
	if err := sleepUntil(ctx, time.Now().Add(10*time.Second)); err != nil {
		return err
	}
	held, err := r.memoryOf(agent.Process())
	r.record(releaseMemory, megabytes(held.anonymous))
	return err
}

// measureChanges counts what the hub stores for a new image, and then for the loss of one pod.
func (r *rig) measureChanges(ctx context.Context, name string, place v1alpha1.RenderOn) error {
	size, err := r.hubWrites(ctx, func() error {
		if err := r.hub.Patch(ctx, ref.To(v1alpha1.GroupVersion.String(), "AddOnChart", "", name), "spec: {values: {tag: 2}}"); err != nil {
			return err
		}
		return devfleet.Until(ctx, func(ctx context.Context) error {
			deployment, err := r.managed.Get(ctx, ref.Deployment(name, name+"-0"))
			if err == nil && deployment.GetGeneration() < 2 {
				err = errors.New("the Deployment has its old image")
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	r.record("Bytes into etcd for a new image, renderOn: "+string(place), number(float64(size)))
	if err := r.managed.Patch(ctx, ref.Deployment(name, name+"-0"), fmt.Sprintf("metadata: {annotations: {%s: %s}}", simulator.StateAnnotation, simulator.Ignored)); err != nil {
		return err
	}
	size, err = r.hubWrites(ctx, func() error {
		if err := r.managed.Patch(ctx, ref.Deployment(name, name+"-0"), "status: {readyReplicas: 1, availableReplicas: 1}", "status"); err != nil {
			return err
		}
		return devfleet.Until(ctx, func(ctx context.Context) error {
			_, err := r.hub.CheckCondition(ctx, ref.Addon(managedName, name), "Degraded", "True", "")
			return err
		})
	})
	if err == nil {
		r.record(fmt.Sprintf(podBytes, place), number(float64(size)))
	}
	return err
}

// hubWrites returns the bytes that the hub puts into etcd for what act sets off, apart from Leases.
func (r *rig) hubWrites(ctx context.Context, act func() error) (size int, _ error) {
	if _, err := r.settle(ctx); err != nil {
		return 0, err
	}
	count := r.hub.Written(ctx)
	if err := act(); err != nil {
		return 0, err
	}
	if _, err := r.settle(ctx); err != nil {
		return 0, err
	}
	written, err := count()
	maps.DeleteFunc(written, func(key string, _ int) bool { return strings.Contains(key, "leases/") })
	r.logf("bytes into etcd: %s", largestFirst(written, "%d %s"))
	for _, bytes := range written {
		size += bytes
	}
	return size, err
}

func (r *rig) startChartRelease(ctx context.Context) (*devfleet.Service, error) {
	options := r.serviceOptions("chart-release")
	options.Cluster = managedName
	identity, err := r.hub.Join(ctx, managedName)
	if err != nil {
		return nil, err
	}
	local, err := r.managed.Grant(ctx, options)
	if err != nil {
		return nil, err
	}
	return r.startService(ctx, options, devfleet.Kubeconfigs{Local: &local, Hub: &identity})
}

func (r *rig) installChart(ctx context.Context, name string, place v1alpha1.RenderOn) error {
	chart := fixtures.MakeChart(name).FromConfigMap("operator").ReleaseNamespace(name).Merge("spec: {renderOn: " + string(place) + "}")
	return r.install(ctx, name, chart, fixtures.MakeDefinition(name).Chart(name))
}

// install gives the managed cluster an add-on, and waits until its pods are ready.
func (r *rig) install(ctx context.Context, name string, config, definition fixtures.Manifest) error {
	if err := r.hub.Apply(ctx, config.Unstructured(), definition.Unstructured()); err != nil {
		return err
	}
	if err := r.managed.EnsureNamespace(ctx, name); err != nil {
		return err
	}
	go simulator.Run(ctx, r.managed.Kube, simulator.Options{Namespace: name, LeasePeriod: time.Minute, Log: slog.Default()})
	if err := r.createAddon(ctx, managedName, name); err != nil {
		return err
	}
	return devfleet.Until(ctx, func(ctx context.Context) error {
		_, err := r.hub.CheckCondition(ctx, ref.Addon(managedName, name), "Progressing", "False", "Completed")
		return err
	})
}

// clusterBytes adds up, as JSON, what addon-deploy keeps on the hub for the managed cluster.
func (r *rig) clusterBytes(ctx context.Context) (size int, _ error) {
	rbac := schema.GroupVersion{Group: "rbac.authorization.k8s.io", Version: "v1"}
	for resource, namespace := range map[schema.GroupVersionResource]string{
		kubeclient.ManifestWorks: managedName, {Version: "v1", Resource: "secrets"}: "pennant",
		rbac.WithResource("roles"): "pennant", rbac.WithResource("rolebindings"): "pennant",
	} {
		list, err := r.hub.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return 0, err
		}
		for _, object := range list.Items {
			if namespace == managedName || strings.Contains(object.GetName(), managedName) {
				encoded, _ := json.Marshal(object.Object) // It was parsed from JSON.
				size += len(encoded)
			}
		}
	}
	return size, nil
}
