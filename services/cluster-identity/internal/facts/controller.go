// Package facts reports what a cluster says of itself on its ManagedCluster: its claims,
// its capacity, and whether its credential is being renewed. It writes only on change.
package facts

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1alpha1 "open-cluster-management.io/api/cluster/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/cluster-identity/internal/hublink"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

const (
	key = "facts"
	// nodeDelay gathers the changes of a cluster that is scaling into one write.
	nodeDelay = 2 * time.Second
)

type controller struct {
	cluster   string
	wallet    *wallet.Wallet
	link      *hublink.Link
	maxClaims int
	nodes     *informer.Cache[*corev1.Node]
	claims    *informer.Cache[*clusterv1alpha1.ClusterClaim]
	contest   *contest.Tracker[string]
}

// Setup registers the controller.
func Setup(svc *app.Service, w *wallet.Wallet, link *hublink.Link, maxClaims int) {
	c := &controller{
		cluster: svc.ClusterName, wallet: w, link: link, maxClaims: maxClaims, contest: contest.New[string](key),
		nodes:  informer.New(svc.Managed.Kube.CoreV1().Nodes(), informer.Options[*corev1.Node]{Trim: trimNode}),
		claims: informer.New(svc.Managed.Cluster.ClusterV1alpha1().ClusterClaims(), informer.Options[*clusterv1alpha1.ClusterClaim]{}),
	}
	svc.Watch(c.nodes)
	svc.Go(c.claims.Run) // Renewal must not wait for a CRD that only claims need.

	q := app.Queue(svc, queue.Controller[string]{Name: key, Reconcile: c.reconcile, Keys: func() []string { return []string{key} }})
	add := func(cause telemetry.Cause) { q.Add(key, cause) }
	recovered := func(error) { add(telemetry.Because("a watch broke or came back")) }
	c.nodes.OnChange(func(change informer.Change[*corev1.Node]) {
		if change.Added() || change.Deleted() || change.Old.Spec.Unschedulable != change.New.Spec.Unschedulable ||
			!equality.Semantic.DeepEqual(change.Old.Status, change.New.Status) {
			q.AddAfter(key, nodeDelay, change.Observed())
		}
	})
	c.claims.OnChange(func(change informer.Change[*clusterv1alpha1.ClusterClaim]) { add(change.Observed()) })
	c.claims.OnHealth(recovered)
	w.OnChange(add)
	link.OnSession(func(s *hublink.Session) {
		s.OnRequest(add)
		s.Self.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) { add(change.Followed()) })
		s.Self.OnHealth(recovered)
	})
}

func trimNode(node *corev1.Node) {
	*node = corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion},
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable},
		Status:     corev1.NodeStatus{Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable},
	}
}

func (c *controller) reconcile(ctx context.Context, _ string) (queue.Result, error) {
	held, err := c.wallet.Read()
	if err != nil {
		return queue.Done, err
	}
	session := c.link.For(held.State)
	if session == nil || session.Self.Err() != nil {
		return queue.Done, nil //nolint:nilerr // Every key is reconciled when the watch is back.
	}
	cluster, exists := session.Self.Get("", c.cluster)
	if !exists || !cluster.Spec.HubAcceptsClient {
		return queue.Done, nil
	}
	// A copy of the cluster, or one that only hosts its agents, must not speak for it.
	id, err := c.link.ClusterID(ctx)
	if known := cluster.Annotations[api.ClusterIDAnnotation]; err != nil || known != "" && known != id {
		return queue.Done, err
	}

	now, status := time.Now(), cluster.Status.DeepCopy()
	setResources(status, c.nodes.List())
	if c.claims.Err() == nil {
		setClaims(status, c.claims.List(), c.maxClaims)
	}
	condition, recheck := renewal(held.State, session.Mailbox(), now)
	if condition.Type != "" {
		conditions.Set(&status.Conditions, condition)
	}
	if equality.Semantic.DeepEqual(*status, cluster.Status) {
		return queue.At(recheck), nil
	}
	encoded, _ := json.Marshal([]any{status.Capacity, status.Allocatable, status.ClusterClaims, condition, conditions.Get(status.Conditions, api.ClaimsReported).Message}) // API types always encode.
	if yield := c.contest.Check(key, string(encoded), now); yield.Active() {
		return queue.At(yield.Until), nil
	}
	_, err = patcher.NewFixed(session.Cluster.Cluster.ClusterV1().ManagedClusters(), session.Self).Status(ctx, cluster, func(cluster *clusterv1.ManagedCluster) { cluster.Status = *status })
	if err == nil {
		c.contest.Wrote(key, string(encoded), now)
	}
	return queue.At(recheck), err
}
