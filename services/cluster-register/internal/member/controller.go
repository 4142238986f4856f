// Package member looks after each cluster that has joined: it keeps the cluster's rights
// in step with its acceptance, answers its requests for credentials, and says on its
// ManagedCluster how it stands.
package member

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/enroll"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/services/cluster-register/internal/hub"
	"pennant.dev/pennant/services/cluster-register/internal/rights"
)

// Options are the hub's terms for its clusters.
type Options struct {
	// Lifetime is what is asked for each token. The hub may grant less.
	Lifetime time.Duration
	// Recovery gives each courier a token that does not expire.
	Recovery bool
	// Adopt lets a cluster that has only a token name its key.
	Adopt bool
}

type addOn = addonv1alpha1.ManagedClusterAddOn

type controller struct {
	*hub.Hub
	options Options
	// namespace is our own, where requests are for joining.
	namespace string

	namespaces      hub.Kind[*corev1.Namespace]
	secrets         hub.Kind[*corev1.Secret]
	clusterRoles    hub.Kind[*rbacv1.ClusterRole]
	clusterBindings hub.Kind[*rbacv1.ClusterRoleBinding]
	addons          *informer.Cache[*addOn]
}

// Setup registers the controller.
func Setup(svc *app.Service, h *hub.Hub, options Options) {
	const label = clusterv1.ClusterNameLabelKey
	core, rbac := h.Kube.CoreV1(), h.Kube.RbacV1()
	c := &controller{
		Hub: h, options: options, namespace: svc.Namespace,
		namespaces:      hub.WatchOne(svc, core.Namespaces(), informer.Options[*corev1.Namespace]{LabelSelector: label}),
		secrets:         hub.WatchIn(svc, core.Secrets, "", informer.Options[*corev1.Secret]{FieldSelector: "metadata.name=" + rights.RecoverySecret, LabelSelector: label}),
		clusterRoles:    hub.WatchOne(svc, rbac.ClusterRoles(), informer.Options[*rbacv1.ClusterRole]{LabelSelector: label}),
		clusterBindings: hub.WatchOne(svc, rbac.ClusterRoleBindings(), informer.Options[*rbacv1.ClusterRoleBinding]{LabelSelector: label}),
		addons:          shard.Divide(svc.Shard, h.Addon.AddonV1alpha1().ManagedClusterAddOns(""), informer.Options[*addOn]{Trim: trimAddOn}, (*addOn).GetNamespace),
	}
	svc.Watch(c.addons)

	q := app.Queue(svc, queue.Controller[string]{Name: "member", Reconcile: c.reconcile, Keys: c.keys})
	h.Clusters.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) {
		q.Add(change.Object().Name, change.Followed())
	})
	h.Requests.OnChange(func(change informer.Change[*identity.CredentialRequest]) {
		q.Add(change.Object().Namespace, change.Followed())
	})
	h.Notify(q.Add)
	c.namespaces.Notify(q.Add, (*corev1.Namespace).GetName)
	c.secrets.Notify(q.Add, (*corev1.Secret).GetNamespace)
	c.clusterRoles.Notify(q.Add, hub.Labelled[*rbacv1.ClusterRole](label))
	c.clusterBindings.Notify(q.Add, hub.Labelled[*rbacv1.ClusterRoleBinding](label))
	c.addons.OnChange(func(change informer.Change[*addOn]) {
		if len(credential.Registrations(change.Object())) > 0 || change.Old != nil && len(credential.Registrations(change.Old)) > 0 {
			q.Add(change.Object().Namespace, change.Followed())
		}
	})
	registerCensus(h.Clusters.Cache, q.Owns)
}

func trimAddOn(addon *addOn) {
	*addon = addOn{
		ObjectMeta: metav1.ObjectMeta{Namespace: addon.Namespace, Name: addon.Name, UID: addon.UID, ResourceVersion: addon.ResourceVersion},
		Status:     addonv1alpha1.ManagedClusterAddOnStatus{Registrations: credential.Registrations(addon)},
	}
}

func (c *controller) keys() []string {
	names := slices.Concat(c.Clusters.Names(), c.namespaces.Names(), c.Owners())
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	if name == "" || name == c.namespace {
		return queue.Done, nil
	}
	m, err := c.observe(ctx, name)
	if err != nil {
		return queue.Done, err
	}
	// No failure may keep a cluster from being cut off, or another credential from being renewed.
	grantees, kept := c.keep(ctx, m)
	answer, answered := c.answer(ctx, &m, grantees)
	return queue.Done, errors.Join(kept, answered, c.report(ctx, m, answer))
}

// observe takes no cache's word that an identity is gone, since all else goes with it.
func (c *controller) observe(ctx context.Context, name string) (m rights.Member, err error) {
	if err := errors.Join(c.Clusters.Err(), c.Accounts.Err(), c.addons.Err()); err != nil {
		return m, fmt.Errorf("not changing cluster %s on what may be old news: %w", name, err)
	}
	m = rights.Member{Name: name, AddOns: c.addons.InNamespace(name)}
	m.Cluster, _ = c.Clusters.Get("", name)
	if m.Account, _ = c.Accounts.Get(name, enroll.ServiceAccount); m.Account == nil {
		m.Account, err = hub.Find(ctx, c.Kube.CoreV1().ServiceAccounts(name).Get, enroll.ServiceAccount)
	}
	if err == nil && c.losesRights(m) {
		m.AddOns, err = c.readAddOns(ctx, name)
	}
	slices.SortFunc(m.AddOns, func(a, b *addOn) int { return strings.Compare(a.Name, b.Name) })
	return m, err
}

// losesRights reports whether a cluster has something that its add-ons do not call for.
func (c *controller) losesRights(m rights.Member) bool {
	role, _, wanted := m.Certificates()
	_, granted := c.clusterRoles.Get("", role.Name)
	return granted && !wanted || len(c.surplus(m)) > 0
}

// readAddOns also finds an add-on whose label has sent it to another replica.
func (c *controller) readAddOns(ctx context.Context, cluster string) (addons []*addOn, _ error) {
	list, err := c.Addon.AddonV1alpha1().ManagedClusterAddOns(cluster).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the add-ons of cluster %s: %w", cluster, err)
	}
	for i := range list.Items {
		addons = append(addons, &list.Items[i])
	}
	return addons, nil
}
