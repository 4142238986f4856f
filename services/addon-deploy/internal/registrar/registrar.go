// Package registrar carries out package registration's decisions on the hub: it
// keeps an add-on's RoleBindings, and approves and signs its agent's certificate
// requests. It works within the reconcile of that add-on.
package registrar

import (
	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/internal/registration"
)

type request = certificatesv1.CertificateSigningRequest

const (
	byAddOn = "addon"
	// maxRefusals bounds the memory of refusals. Forgetting one repeats its Event.
	maxRefusals = 4096
)

// Registrar registers the agents of add-ons.
type Registrar struct {
	hub    kubeclient.Kube
	events *events.Recorder
	// namespace holds the signing CAs that name no other.
	namespace string

	bindings     *informer.Cache[*rbacv1.RoleBinding]
	requests     *informer.Cache[*request]
	patchBinding *patcher.Patcher[*rbacv1.RoleBinding]
	patchRequest *patcher.Patcher[*request]
	refused      *lru.Cache
}

// New registers its caches with svc. It calls changed for an add-on whose
// bindings or requests need a look.
func New(svc *app.Service, recorder *events.Recorder, changed func(types.NamespacedName, telemetry.Cause)) *Registrar {
	rbac, requests := svc.Hub.Kube.RbacV1(), svc.Hub.Kube.CertificatesV1().CertificateSigningRequests()
	r := &Registrar{hub: svc.Hub.Kube, events: recorder, namespace: svc.Namespace, refused: lru.New(maxRefusals)}

	r.bindings = informer.New(rbac.RoleBindings(""), informer.Options[*rbacv1.RoleBinding]{
		LabelSelector: addonv1alpha1.AddonLabelKey,
		Indexes:       map[string]func(*rbacv1.RoleBinding) []string{byAddOn: indexBy(registration.AddOnOf)},
	})
	r.bindings.OnChange(func(change informer.Change[*rbacv1.RoleBinding]) {
		for _, binding := range []*rbacv1.RoleBinding{change.Old, change.New} {
			if binding == nil {
				continue
			}
			if addon, ours := registration.AddOnOf(binding); ours {
				changed(addon, change.Observed())
			}
		}
	})
	r.requests = informer.New(requests, informer.Options[*request]{
		LabelSelector: addonv1alpha1.AddonLabelKey + "," + clusterv1.ClusterNameLabelKey,
		Trim:          trimRequest,
		Indexes:       map[string]func(*request) []string{byAddOn: indexBy(awaits)},
	})
	r.requests.OnChange(func(change informer.Change[*request]) {
		if addon, waiting := awaits(change.Object()); waiting {
			changed(addon, change.Observed())
		}
	})
	svc.Watch(r.bindings, r.requests)
	r.patchBinding, r.patchRequest = patcher.New(rbac.RoleBindings, r.bindings), patcher.NewFixed(requests, r.requests)
	return r
}

func indexBy[T any](addonOf func(T) (types.NamespacedName, bool)) func(T) []string {
	return func(object T) []string {
		if addon, ok := addonOf(object); ok {
			return []string{addon.String()}
		}
		return nil
	}
}
