// Package enroll gives a managed cluster its place on a standalone hub: a
// namespace, a ManagedCluster, and a ServiceAccount with the least rights that
// Pennant's agents need.
package enroll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

const fieldManager = "pennant-enroll"

// Hub is an administrator's access to the hub.
type Hub struct {
	Core    corev1client.CoreV1Interface
	Dynamic dynamic.Interface
}

// Change says what joining does to one object.
type Change struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Action    Action `json:"action"`
}

// Action is the kind of a [Change].
type Action string

// The actions, in kubectl's words.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
)

// Join applies the cluster's [Objects]. It is safe to repeat, and keeps what
// others have added to them.
func (h Hub) Join(ctx context.Context, cluster string) error {
	_, err := h.Apply(ctx, cluster, false)
	return err
}

// Apply is [Hub.Join] with an account of what changed. A dry run changes nothing.
func (h Hub) Apply(ctx context.Context, cluster string, dryRun bool) ([]Change, error) {
	if err := h.checkName(ctx, cluster); err != nil {
		return nil, fmt.Errorf("joining cluster %q: %w", cluster, err)
	}
	var changes []Change
	for _, object := range Objects(cluster) {
		u, client, err := h.clientFor(object)
		if err != nil {
			return nil, err
		}
		action, err := apply(ctx, client, u, dryRun)
		if err != nil {
			return nil, fmt.Errorf("joining cluster %q: applying %s %s: %w", cluster, u.GetKind(), u.GetName(), err)
		}
		changes = append(changes, Change{u.GetKind(), u.GetNamespace(), u.GetName(), action})
	}
	return changes, nil
}

// Revoke deletes a cluster's identity and rights. The rights go first, because
// the hub remembers a token as good for some seconds.
func (h Hub) Revoke(ctx context.Context, cluster string) error {
	for _, object := range slices.Backward(Objects(cluster)) {
		u, client, err := h.clientFor(object)
		if err != nil {
			return err
		}
		if u.GetKind() == "Namespace" || u.GetKind() == "ManagedCluster" {
			continue
		}
		if err := client.Delete(ctx, u.GetName(), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("revoking cluster %q: deleting %s %s: %w", cluster, u.GetKind(), u.GetName(), err)
		}
	}
	return nil
}

// checkName refuses a name whose namespace serves another purpose, because the
// cluster would get rights in it.
func (h Hub) checkName(ctx context.Context, cluster string) error {
	if problems := validation.IsDNS1123Label(cluster); len(problems) > 0 {
		return fmt.Errorf("the name must be fit for a namespace: %s", strings.Join(problems, "; "))
	}
	namespace, err := h.Core.Namespaces().Get(ctx, cluster, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("reading its hub namespace: %w", err)
	case namespace.Labels[clusterv1.ClusterNameLabelKey] != cluster:
		return fmt.Errorf("the hub already has a namespace of that name: choose another name, or label the namespace %s=%s to give it to the cluster",
			clusterv1.ClusterNameLabelKey, cluster)
	}
	return nil
}

func (h Hub) clientFor(object runtime.Object) (*unstructured.Unstructured, dynamic.ResourceInterface, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, nil, err
	}
	delete(content, "status")
	u := &unstructured.Unstructured{Object: content}
	// The guess is right for each of the few kinds that Objects returns.
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	return u, h.Dynamic.Resource(resource).Namespace(u.GetNamespace()), nil
}

func apply(ctx context.Context, client dynamic.ResourceInterface, u *unstructured.Unstructured, dryRun bool) (Action, error) {
	before, err := client.Get(ctx, u.GetName(), metav1.GetOptions{})
	absent := apierrors.IsNotFound(err)
	switch {
	case absent && dryRun:
		return Created, nil // The server cannot rehearse this in a namespace that is not there yet.
	case !absent && err != nil:
		return "", err
	case !absent && before.GetDeletionTimestamp() != nil:
		return "", errors.New("it is being deleted: try again once it is gone")
	}
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	after, err := client.Apply(ctx, u.GetName(), u, options)
	if err != nil || absent {
		return Created, err
	}
	for _, others := range []string{"metadata", "status"} {
		delete(before.Object, others)
		delete(after.Object, others)
	}
	if equality.Semantic.DeepEqual(before, after) {
		return Unchanged, nil
	}
	return Configured, nil
}

// Credential is a bearer token for a cluster's hub identity.
type Credential struct {
	Token string
	// Expires may be sooner than was asked for: the hub has the last word.
	Expires time.Time
}

// Issue returns a new credential for a joined cluster. Earlier ones stay valid
// until they expire or the cluster's ServiceAccount is deleted.
func (h Hub) Issue(ctx context.Context, cluster string, lifetime time.Duration) (Credential, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))},
	}
	issued, err := h.Core.ServiceAccounts(cluster).CreateToken(ctx, ServiceAccount, request, metav1.CreateOptions{})
	if err != nil {
		return Credential{}, fmt.Errorf("issuing a hub token for cluster %q: %w", cluster, err)
	}
	return Credential{Token: issued.Status.Token, Expires: issued.Status.ExpirationTimestamp.Time}, nil
}
