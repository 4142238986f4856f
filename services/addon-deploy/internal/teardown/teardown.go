// Package teardown lets a cluster's namespace on the hub finish its deletion.
//
// No work can be created in such a namespace, so no pre-delete hook can run, and
// the cluster's agents lose their rights with it. The finalizers that wait for
// either would hold it for ever. They are taken off, and the cluster keeps all that
// it runs, since nothing may be uninstalled without its hooks.
package teardown

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
)

// Wait is a finalizer that can no longer be satisfied.
type Wait struct {
	resource  schema.GroupVersionResource
	finalizer string
	// mark, if set, is an annotation without which the finalizer is not ours.
	mark string
}

// The waits that Pennant's services add.
var (
	// Hooks is that of an add-on for its pre-delete hooks.
	Hooks = Wait{kubeclient.ManagedClusterAddOns, addonv1alpha1.AddonPreDeleteHookFinalizer, api.ConfigsAnnotation}
	// Dependents is that of an add-on for those that depend on it.
	Dependents = Wait{kubeclient.ManagedClusterAddOns, api.DependentsFinalizer, ""}
	// Agent is that of a work for its objects to be removed.
	Agent = Wait{kubeclient.ManifestWorks, workv1.ManifestWorkFinalizer, ""}
)

// Setup registers with svc a controller that ends these waits.
func Setup(svc *app.Service, waits ...Wait) {
	terminating := informer.New(svc.Hub.Kube.CoreV1().Namespaces(), informer.Options[*corev1.Namespace]{
		Name: "terminating namespaces", FieldSelector: "status.phase=" + string(corev1.NamespaceTerminating),
	})
	svc.Watch(terminating)
	q := app.Queue(svc, queue.Controller[string]{
		Name: "teardown",
		Keys: terminating.Names,
		Reconcile: func(ctx context.Context, name string) (queue.Result, error) {
			// The namespace may have been made anew, so only a current cache will do.
			if _, ok := terminating.Get("", name); !ok || terminating.Err() != nil {
				return queue.Done, terminating.Err()
			}
			var errs []error
			for _, wait := range waits {
				errs = append(errs, wait.end(ctx, svc.Hub.Metadata, name))
			}
			return queue.Done, errors.Join(errs...)
		},
	})
	// Kubernetes notes in a namespace's status the finalizers that it waits for.
	terminating.OnChange(func(change informer.Change[*corev1.Namespace]) { q.Add(change.Object().Name, change.Observed()) })
}

func (w Wait) end(ctx context.Context, hub metadata.Interface, namespace string) error {
	client := hub.Resource(w.resource).Namespace(namespace)
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing the %s of namespace %s: %w", w.resource.Resource, namespace, err)
	}
	for _, object := range list.Items {
		_, marked := object.Annotations[w.mark]
		if object.DeletionTimestamp == nil || !slices.Contains(object.Finalizers, w.finalizer) || w.mark != "" && !marked {
			continue
		}
		patch, err := json.Marshal(map[string]map[string]any{"metadata": {
			"uid": object.UID, "resourceVersion": object.ResourceVersion,
			"finalizers": slices.DeleteFunc(object.Finalizers, func(name string) bool { return name == w.finalizer }),
		}})
		if err == nil {
			_, err = client.Patch(ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("releasing %s %s/%s: %w", w.resource.Resource, namespace, object.Name, err)
		}
		telemetry.Changed(ctx, "release", &object)
	}
	return nil
}
