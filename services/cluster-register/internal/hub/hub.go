// Package hub is cluster-register's view of the hub: its caches, the writes that keep
// an object as it should be, and the issuing of sealed tokens.
package hub

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/satoken"
)

var issued = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "pennant_credentials_issued_total", Help: "Tokens that were issued to join tokens, clusters and add-ons.",
}, []string{"purpose"})

// Hub holds what both controllers read.
type Hub struct {
	*kubeclient.Cluster
	Identity credential.Client
	Events   *events.Recorder

	Clusters Kind[*clusterv1.ManagedCluster]
	Requests Kind[*identity.CredentialRequest]
	// Rights holds those that are labelled with a cluster's name.
	Rights
}

// Watch registers the caches with svc.
func Watch(ctx context.Context, svc *app.Service) (*Hub, error) {
	client, err := credential.NewClient(svc.Hub.Config, svc.Hub.HTTP)
	if err != nil {
		return nil, err
	}
	h := &Hub{Cluster: svc.Hub, Identity: client, Events: svc.Events(svc.Hub), Rights: WatchRights(svc, "", clusterv1.ClusterNameLabelKey)}
	h.Clusters = WatchOne(svc, svc.Hub.Cluster.ClusterV1().ManagedClusters(), informer.Options[*clusterv1.ManagedCluster]{
		Trim: func(cluster *clusterv1.ManagedCluster) {
			cluster.Status = clusterv1.ManagedClusterStatus{Conditions: cluster.Status.Conditions}
		},
	})
	h.Requests = WatchIn(svc, client.Requests, "", informer.Options[*identity.CredentialRequest]{})
	return h, svc.Require(ctx, svc.Hub, kubeclient.ManagedClusters, kubeclient.ManagedClusterAddOns, identity.JoinTokens, identity.CredentialRequests)
}

// Issue requests a token of a ServiceAccount, and seals it to a key.
func (h *Hub) Issue(ctx context.Context, purpose identity.Purpose, account *corev1.ServiceAccount, lifetime time.Duration, to identity.PublicKey) (identity.Credential, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(max(lifetime, credential.ShortestLifetime).Seconds()))},
	}
	granted, err := h.Kube.CoreV1().ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if err != nil {
		return identity.Credential{}, fmt.Errorf("issuing a token of ServiceAccount %s/%s: %w", account.Namespace, account.Name, err)
	}
	if claims, _ := satoken.Parse(granted.Status.Token); claims.UID != account.UID {
		return identity.Credential{}, fmt.Errorf("issuing a token of ServiceAccount %s/%s: another account has taken its name", account.Namespace, account.Name)
	}
	issued.WithLabelValues(string(purpose)).Inc()
	sealed, err := credential.Seal(to, granted.Status.Token)
	return identity.Credential{Purpose: purpose, Account: account.UID, Expires: &granted.Status.ExpirationTimestamp, Sealed: sealed}, err
}

// Find asks the hub itself for an object, and returns nil if there is none.
func Find[T any](ctx context.Context, get func(context.Context, string, metav1.GetOptions) (*T, error), name string) (*T, error) {
	object, err := get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return object, nil
}
