package join

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/enroll"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/cluster-register/internal/hub"
	"pennant.dev/pennant/services/cluster-register/internal/ledger"
	"pennant.dev/pennant/services/cluster-register/internal/rights"
)

const (
	// keepRequest is how long a request stays. A cluster that still needs it makes it again.
	keepRequest = time.Minute
	// firstLifetime is that of the courier's token with which a cluster makes its first renewal.
	firstLifetime = time.Hour
)

var joins = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "pennant_join_requests_total", Help: "Requests to join that were admitted or refused.",
}, []string{"result"})

func (c *controller) admitting(svc *app.Service) {
	q := app.Queue(svc, queue.Controller[string]{Name: "join", Reconcile: c.reconcileRequest, Keys: func() (names []string) {
		for _, object := range c.Requests.InNamespace(c.namespace) {
			names = append(names, object.Name)
		}
		return names
	}})
	c.Requests.OnChange(func(change informer.Change[*identity.CredentialRequest]) {
		if change.Object().Namespace == c.namespace {
			q.Add(change.Object().Name, change.Followed())
		}
	})
	c.Accounts.OnChange(func(change informer.Change[*corev1.ServiceAccount]) {
		for _, object := range c.Requests.InNamespace(c.namespace) {
			if object.Spec != nil && object.Spec.Cluster == change.Object().Namespace {
				q.Add(object.Name, change.Observed())
			}
		}
	})
}

func (c *controller) reconcileRequest(ctx context.Context, name string) (queue.Result, error) {
	object, exists := c.Requests.Get(c.namespace, name)
	if !exists {
		return queue.Done, nil
	}
	deadline := object.CreationTimestamp.Add(keepRequest)
	if !time.Now().Before(deadline) {
		object, err := c.Requests.RemoveFinalizers(ctx, object, object.Finalizers...)
		return queue.Done, errors.Join(err, c.Requests.Delete(ctx, object))
	}
	if object.Spec == nil || object.Status.SealingKey != "" {
		return queue.At(deadline), nil
	}
	answer, err := c.decide(ctx, object)
	if answer == nil || err != nil {
		return queue.At(deadline), err
	}
	answer.SealingKey = object.Spec.SealingKey
	if _, err := c.Requests.Status(ctx, object, func(object *identity.CredentialRequest) { object.Status = *answer }); err != nil {
		return queue.At(deadline), err
	}
	result := "admitted"
	if answer.Refusal != "" {
		result = "refused"
	}
	joins.WithLabelValues(result).Inc()
	slog.InfoContext(ctx, "a request to join was "+result, "cluster", object.Spec.Cluster, "token", object.Spec.JoinToken, "refusal", answer.Refusal)
	return queue.At(deadline), nil
}

// decide returns nil while the cluster has no courier yet. It reads the hub itself:
// a cache could miss that a token was revoked or a name was taken a moment ago.
func (c *controller) decide(ctx context.Context, object *identity.CredentialRequest) (_ *identity.Answer, err error) {
	request := object.Spec
	var token *identity.JoinToken
	if len(validation.IsDNS1123Subdomain(request.JoinToken)) == 0 {
		if token, err = hub.Find(ctx, c.Identity.JoinTokens().Get, request.JoinToken); err != nil {
			return nil, err
		}
	}
	if refusal := refuseToken(object, token, time.Now()); refusal != "" {
		return &identity.Answer{Refusal: refusal}, nil
	}
	found, err := c.occupants(ctx, request.Cluster)
	if err != nil {
		return nil, err
	}
	if refusal := refuseName(request, token, found); refusal != "" {
		token.SetGroupVersionKind(identity.GroupVersion.WithKind("JoinToken"))
		c.Events.Warning(token, "JoinRefused", refusal)
		_, err := c.tokens.Status(ctx, token, func(token *identity.JoinToken) { // A use that was only set aside is free again.
			token.Status.Used = slices.DeleteFunc(token.Status.Used, func(use identity.Use) bool { return use == newUse(request) })
		})
		return &identity.Answer{Refusal: refusal}, err
	}
	if use := useOf(token, request); use == nil || !use.Admitted {
		if found.account, err = c.admit(ctx, request, token, found); err != nil {
			return nil, fmt.Errorf("admitting cluster %s: %w", request.Cluster, err)
		}
	}

	courier, exists := c.Accounts.Get(request.Cluster, rights.Courier)
	if !exists || courier.Annotations[rights.IssuedFor] != string(found.account.UID) {
		return nil, nil
	}
	issued, err := c.Issue(ctx, identity.ForCourier, courier, firstLifetime, request.SealingKey)
	return &identity.Answer{Identity: found.account.UID, Credentials: []identity.Credential{issued}}, err
}

func (c *controller) occupants(ctx context.Context, name string) (found occupants, _ error) {
	var errs [3]error
	found.namespace, errs[0] = hub.Find(ctx, c.Kube.CoreV1().Namespaces().Get, name)
	found.account, errs[1] = hub.Find(ctx, c.Kube.CoreV1().ServiceAccounts(name).Get, enroll.ServiceAccount)
	found.cluster, errs[2] = hub.Find(ctx, c.Cluster.Cluster.ClusterV1().ManagedClusters().Get, name)
	return found, errors.Join(errs[:]...)
}

// admit can be interrupted anywhere. The use is set aside first, so that a token is never
// overdrawn. Creating the account settles who has the name: of two, one create fails.
func (c *controller) admit(ctx context.Context, request *identity.Request, token *identity.JoinToken, found occupants) (_ *corev1.ServiceAccount, err error) {
	name := request.Cluster
	if useOf(token, request) == nil {
		token, err = c.tokens.Status(ctx, token, func(token *identity.JoinToken) {
			token.Status.Used = append(token.Status.Used, newUse(request))
		})
	}
	if err == nil && found.namespace == nil {
		_, err = c.Kube.CoreV1().Namespaces().Create(ctx, rights.Enrolled[corev1.Namespace](name), metav1.CreateOptions{})
	}
	if err == nil && found.account == nil {
		account := rights.Enrolled[corev1.ServiceAccount](name)
		ledger.Enter(account, *request)
		found.account, err = c.Accounts.Create(ctx, account)
	}
	if err != nil {
		return nil, err
	}

	grant := func(cluster *clusterv1.ManagedCluster) {
		cluster.Labels = labels.Merge(cluster.Labels, token.Spec.Labels)
		cluster.Spec.HubAcceptsClient = cluster.Spec.HubAcceptsClient || token.Spec.Accept
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, api.IdentityAnnotation, api.IdentityRenewing)
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, api.ClusterIDAnnotation, request.ClusterID)
	}
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if found.cluster == nil {
		grant(cluster)
		cluster, err = c.Clusters.Create(ctx, cluster)
	} else {
		cluster, err = c.Clusters.Patch(ctx, found.cluster, grant)
	}
	if err != nil {
		return nil, err
	}
	if _, err = c.tokens.Status(ctx, token, func(token *identity.JoinToken) { useOf(token, request).Admitted = true }); err != nil {
		return nil, err
	}
	c.Events.Normal(cluster, "Joined", "The cluster has joined with the token "+token.Name+".")
	return found.account, nil
}
