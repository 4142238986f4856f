// Command testaddons has the sources that the end-to-end tests need to reach the
// parts of the deployer that templates do not use.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/deployer"
	"pennant.dev/pennant/services/addon-deploy/source"
)

func main() {
	deployer.Main("test-addons",
		plain{"unprobed", source.ProbeNone}, plain{"leased", source.ProbeLease}, generated{}, &flaky{}, &fetched{})
}

func configMap(value string) source.Output {
	return source.Output{Objects: []*unstructured.Unstructured{{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"namespace": "default", "name": "value"},
		"data":     map[string]any{"value": value},
	}}}}
}

// plain renders its cluster's labels.
type plain struct {
	name   string
	prober source.ProberType
}

func (p plain) Describe() source.Description {
	return source.Description{AddOn: p.name, Health: source.Prober{Type: p.prober}}
}

func (plain) Render(_ context.Context, in source.Input) (source.Output, error) {
	return configMap(fmt.Sprint(in.Cluster.Labels)), nil
}

// generated makes up a password once, and then keeps the one that is deployed.
type generated struct{}

func (generated) Describe() source.Description { return source.Description{AddOn: "generated"} }

func (generated) Render(ctx context.Context, in source.Input) (source.Output, error) {
	deployed, err := in.Deployed(ctx)
	if err != nil || len(deployed) == 0 {
		return configMap(rand.Text()), err
	}
	kept := &unstructured.Unstructured{}
	err = kept.UnmarshalJSON(deployed[0].Spec.Workload.Manifests[0].Raw)
	return source.Output{Objects: []*unstructured.Unstructured{kept}}, err
}

// flaky fails until its eighth call.
type flaky struct{ calls atomic.Int64 }

func (*flaky) Describe() source.Description {
	return source.Description{AddOn: "flaky", Configs: []schema.GroupVersionResource{config.DeploymentConfigs}}
}

func (f *flaky) Render(context.Context, source.Input) (source.Output, error) {
	if f.calls.Add(1) < 8 {
		return source.Output{}, errors.New("not this time")
	}
	return configMap("at last"), nil
}

// fetched renders what it finds for itself: a label of the cluster named "store".
type fetched struct {
	store *informer.Cache[*clusterv1.ManagedCluster]
}

var _ deployer.Watcher = (*fetched)(nil)

func (*fetched) Describe() source.Description { return source.Description{AddOn: "fetched"} }

func (f *fetched) Watch(_ context.Context, svc *app.Service, changed func(config.Ref, telemetry.Cause)) error {
	f.store = informer.New(svc.Hub.Cluster.ClusterV1().ManagedClusters(),
		informer.Options[*clusterv1.ManagedCluster]{FieldSelector: "metadata.name=store"})
	f.store.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) { changed(config.Ref{}, change.Observed()) })
	svc.Watch(f.store)
	return nil
}

func (f *fetched) Render(context.Context, source.Input) (source.Output, error) {
	store, ok := f.store.Get("", "store")
	if !ok {
		return source.Output{}, fmt.Errorf("%w: the store is empty", source.ErrPending)
	}
	return configMap(store.Labels["value"]), nil
}
