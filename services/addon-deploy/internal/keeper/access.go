package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/enroll"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
)

// access gives each cluster that renders charts itself a Role in our namespace, for
// exactly the Secrets that its records name. So a cluster needs no right from the time
// when it joined, and we need none to Secrets anywhere else.
type access struct {
	namespace    string
	secrets      *informer.Cache[*metadata]
	managed      *informer.Cache[*clusterv1.ManagedCluster]
	roles        *informer.Cache[*rbacv1.Role]
	bindings     *informer.Cache[*rbacv1.RoleBinding]
	patchRole    *patcher.Patcher[*rbacv1.Role]
	patchBinding *patcher.Patcher[*rbacv1.RoleBinding]
}

const accessPrefix = "pennant:charts:"

// byGrantee indexes records that grant something, by their cluster.
const byGrantee = "grantee"

func granteeOf(secret *metadata) []string {
	if addon, ok := store.AddOnOf(secret.Name); ok && len(store.Grants(secret)) > 0 {
		return []string{addon.Namespace}
	}
	return nil
}

func (k *keeper) grantAccess(svc *app.Service) {
	roles, bindings := k.hub.Kube.RbacV1().Roles(k.namespace), k.hub.Kube.RbacV1().RoleBindings(k.namespace)
	a := &access{
		namespace: k.namespace, secrets: k.secrets,
		managed:  k.shared.Clusters,
		roles:    informer.New(roles, informer.Options[*rbacv1.Role]{Name: "chart roles", LabelSelector: v1alpha1.ReleaseClusterLabel}),
		bindings: informer.New(bindings, informer.Options[*rbacv1.RoleBinding]{Name: "chart bindings", LabelSelector: v1alpha1.ReleaseClusterLabel}),
	}
	a.patchRole, a.patchBinding = patcher.NewFixed(roles, a.roles), patcher.NewFixed(bindings, a.bindings)
	svc.Watch(a.roles, a.bindings)
	clusters := app.Queue(svc, queue.Controller[string]{Name: "chart-access", Reconcile: a.reconcile, Keys: a.clusters})
	k.secrets.OnChange(func(change informer.Change[*metadata]) {
		if addon, ok := store.AddOnOf(change.Object().Name); ok {
			clusters.Add(addon.Namespace, change.Observed())
		}
	})
	a.managed.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) {
		if change.Added() || change.Deleted() || change.Old.Spec.HubAcceptsClient != change.New.Spec.HubAcceptsClient {
			clusters.Add(change.Object().Name, change.Observed())
		}
	})
	a.roles.OnChange(func(change informer.Change[*rbacv1.Role]) {
		clusters.Add(strings.TrimPrefix(change.Object().Name, accessPrefix), change.Observed())
	})
	a.bindings.OnChange(func(change informer.Change[*rbacv1.RoleBinding]) {
		clusters.Add(strings.TrimPrefix(change.Object().Name, accessPrefix), change.Observed())
	})
}

func (a *access) clusters() (clusters []string) {
	for _, name := range slices.Concat(a.roles.Names(), a.bindings.Names()) {
		clusters = append(clusters, strings.TrimPrefix(name, accessPrefix))
	}
	for _, secret := range a.secrets.List() {
		clusters = append(clusters, granteeOf(secret)...)
	}
	return clusters
}

func (a *access) reconcile(ctx context.Context, cluster string) (queue.Result, error) {
	if err := cmp.Or(a.secrets.Err(), a.managed.Err()); err != nil {
		return queue.Done, err
	}
	meta := metav1.ObjectMeta{Namespace: a.namespace, Name: accessPrefix + cluster, Labels: map[string]string{v1alpha1.ReleaseClusterLabel: cluster}}
	rules, subjects := rulesFor(a.secrets.ByIndex(byGrantee, cluster)), enroll.Subjects(cluster)
	if managed, ok := a.managed.Get("", cluster); !ok || !managed.Spec.HubAcceptsClient {
		rules = nil // The cluster has been cut off.
	}
	role := &rbacv1.Role{ObjectMeta: meta, Rules: rules}
	binding := &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name}}
	if err := errors.Join(
		keep(ctx, a.roles, a.patchRole, role, len(rules) > 0, func(live *rbacv1.Role) { live.Rules = rules }),
		keep(ctx, a.bindings, a.patchBinding, binding, len(rules) > 0, func(live *rbacv1.RoleBinding) { live.Subjects = subjects }),
	); err != nil {
		return queue.Done, fmt.Errorf("letting cluster %s read its charts: %w", cluster, err)
	}
	return queue.Done, nil
}

// keep creates, mends or deletes an object.
func keep[T informer.Object](ctx context.Context, cache *informer.Cache[T], patch *patcher.Patcher[T], object T, wanted bool, mend func(T)) (err error) {
	switch live, exists := cache.Get(object.GetNamespace(), object.GetName()); {
	case wanted && exists:
		_, err = patch.Patch(ctx, live, mend)
	case wanted:
		_, err = patch.Create(ctx, object)
	case exists:
		err = patch.Delete(ctx, live)
	}
	return err
}

// rulesFor never gives a rule without names, which would be one for every Secret.
func rulesFor(records []*metadata) (rules []rbacv1.PolicyRule) {
	names := map[string][]string{}
	for _, record := range records {
		addon, _ := store.AddOnOf(record.Name)
		for _, name := range store.Grants(record) {
			if names["get"] = append(names["get"], name); name == store.HandoverName(addon) {
				names["update"] = append(names["update"], name)
			}
		}
	}
	for _, verb := range []string{"get", "update"} {
		if slices.Sort(names[verb]); len(names[verb]) > 0 {
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{verb}, ResourceNames: slices.Compact(names[verb])})
		}
	}
	return rules
}
