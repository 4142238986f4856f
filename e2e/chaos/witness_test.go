package chaos_test

import (
	"context"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// objects are one cluster's, on the hub and on the cluster itself, by kind and name.
type objects map[string]*unstructured.Unstructured

// deleted is what the witness notes of a deletion. Of a start it notes the image.
const deleted = "deleted"

// witness watches the API servers directly, past every proxy and with none of
// the services' code.
type witness struct {
	mu       sync.Mutex
	clusters map[string]objects
	// histories has, for each cluster and object on it, every start and deletion.
	histories map[string]map[string][]string
}

var clusterInName = regexp.MustCompile(`seed-\d+`)

func newWitness(t *testing.T, hub, managed *harness.Server) *witness {
	w := &witness{clusters: map[string]objects{}, histories: map[string]map[string][]string{}}
	var watches sync.WaitGroup
	t.Cleanup(watches.Wait)
	follow := func(server *harness.Server, kinds ...ref.Object) {
		for _, kind := range kinds {
			resource, err := server.Resource(kind)
			harness.Check(t, err)
			watches.Go(func() {
				for ; t.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
					w.follow(t.Context(), kind.Kind, resource)
					if server == managed && t.Context().Err() == nil {
						t.Errorf("the witness lost its watch of %s, and may have missed a deletion", kind.Kind)
					}
				}
			})
		}
	}
	follow(hub, ref.Cluster(""), ref.Addon("", ""), ref.Work("", ""), ref.To("multicluster.crd.antrea.io/v1alpha1", "MemberClusterAnnounce", "", ""))
	follow(managed, ref.Deployment("", ""), ref.ConfigMap("", ""), ref.To("batch/v1", "Job", "", ""), ref.ClusterSet("", ""),
		ref.To("work.open-cluster-management.io/v1", "AppliedManifestWork", "", ""))
	return w
}

// follow lists a kind, and then watches it until it cannot go on without a gap.
func (w *witness) follow(ctx context.Context, kind string, resource dynamic.ResourceInterface) {
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	w.mu.Lock()
	for _, all := range w.clusters {
		maps.DeleteFunc(all, func(_ string, o *unstructured.Unstructured) bool { return o.GetKind() == kind })
	}
	for i := range list.Items {
		w.note(watch.Added, &list.Items[i])
	}
	w.mu.Unlock()

	for version := list.GetResourceVersion(); ; {
		watcher, err := resource.Watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true})
		if err != nil {
			return
		}
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error {
				watcher.Stop()
				return
			}
			version = object.GetResourceVersion()
			w.mu.Lock()
			w.note(event.Type, object)
			w.mu.Unlock()
		}
	}
}

func keyOf(object *unstructured.Unstructured) string {
	if object.GetKind() == "AppliedManifestWork" {
		return "AppliedManifestWork " + text(object.Object, "spec", "manifestWorkName")
	}
	return object.GetKind() + " " + object.GetName()
}

func (w *witness) note(event watch.EventType, object *unstructured.Unstructured) {
	cluster, key := clusterInName.FindString(object.GetNamespace()+"/"+object.GetName()), keyOf(object)
	if cluster == "" {
		return
	}
	if w.clusters[cluster] == nil {
		w.clusters[cluster], w.histories[cluster] = objects{}, map[string][]string{}
	}
	all, history := w.clusters[cluster], w.histories[cluster]
	if kind := object.GetKind(); kind == "Deployment" || kind == "Job" {
		switch {
		case event == watch.Deleted:
			history[key] = append(history[key], deleted)
		case all[key] == nil || !reflect.DeepEqual(podTemplate(all[key]), podTemplate(object)):
			history[key] = append(history[key], imageOf(object))
		}
	}
	if all[key] = object; event == watch.Deleted {
		delete(all, key)
	}
}

func podTemplate(workload *unstructured.Unstructured) map[string]any {
	template, _, _ := unstructured.NestedMap(workload.Object, "spec", "template")
	return template
}

// objectsOf returns objects that the caller must not change.
func (w *witness) objectsOf(cluster string) objects {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.clusters[cluster])
}

// takeHistory returns what has happened to a cluster's workloads since the last call.
func (w *witness) takeHistory(cluster string) map[string][]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	history := w.histories[cluster]
	w.histories[cluster] = map[string][]string{}
	return history
}

// isSubsequence reports whether all of part is in whole, in the same order.
func isSubsequence(part, whole []string) bool {
	for _, item := range part {
		i := slices.Index(whole, item)
		if i < 0 {
			return false
		}
		whole = whole[i+1:]
	}
	return true
}
