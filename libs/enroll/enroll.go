// Package enroll gives a managed cluster its place on a standalone hub: a
// namespace, a ManagedCluster, and a ServiceAccount with the least rights that
// Pennant's agents need.
package enroll

import (
	"context"
	"fmt"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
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

// Join applies the cluster's [Objects]. It is safe to repeat, and keeps what
// others have added to them.
func (h Hub) Join(ctx context.Context, cluster string) error {
	if err := h.checkName(ctx, cluster); err != nil {
		return fmt.Errorf("joining cluster %q: %w", cluster, err)
	}
	for _, object := range Objects(cluster) {
		if err := h.apply(ctx, object); err != nil {
			return fmt.Errorf("joining cluster %q: %w", cluster, err)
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

func (h Hub) apply(ctx context.Context, object runtime.Object) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(content, "status")
	u := &unstructured.Unstructured{Object: content}
	// The guess is right for each of the few kinds that Objects returns.
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	_, err = h.Dynamic.Resource(resource).Namespace(u.GetNamespace()).
		Apply(ctx, u.GetName(), u, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	if err != nil {
		return fmt.Errorf("applying %s %s: %w", u.GetKind(), u.GetName(), err)
	}
	return nil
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
