package kubeclient

import (
	"errors"
	"net/http"

	"k8s.io/client-go/discovery"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	certificatesv1 "k8s.io/client-go/kubernetes/typed/certificates/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	eventsv1 "k8s.io/client-go/kubernetes/typed/events/v1"
	rbacv1 "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
)

// Kube is the part of client-go's clientset that the services use. The whole one
// links the code of fifty more API versions, and a program's file is most of an
// agent's resident memory.
type Kube interface {
	Discovery() discovery.DiscoveryInterface
	AuthorizationV1() authorizationv1.AuthorizationV1Interface
	CertificatesV1() certificatesv1.CertificatesV1Interface
	CoordinationV1() coordinationv1.CoordinationV1Interface
	CoreV1() corev1.CoreV1Interface
	EventsV1() eventsv1.EventsV1Interface
	RbacV1() rbacv1.RbacV1Interface
}

type kube struct {
	discovery     discovery.DiscoveryInterface
	authorization authorizationv1.AuthorizationV1Interface
	certificates  certificatesv1.CertificatesV1Interface
	coordination  coordinationv1.CoordinationV1Interface
	core          corev1.CoreV1Interface
	events        eventsv1.EventsV1Interface
	rbac          rbacv1.RbacV1Interface
}

func newKube(config *rest.Config, client *http.Client) (Kube, error) {
	k := &kube{}
	var errs [7]error
	k.discovery, errs[0] = discovery.NewDiscoveryClientForConfigAndClient(config, client)
	k.authorization, errs[1] = authorizationv1.NewForConfigAndClient(config, client)
	k.certificates, errs[2] = certificatesv1.NewForConfigAndClient(config, client)
	k.coordination, errs[3] = coordinationv1.NewForConfigAndClient(config, client)
	k.core, errs[4] = corev1.NewForConfigAndClient(config, client)
	k.events, errs[5] = eventsv1.NewForConfigAndClient(config, client)
	k.rbac, errs[6] = rbacv1.NewForConfigAndClient(config, client)
	return k, errors.Join(errs[:]...)
}

func (k *kube) Discovery() discovery.DiscoveryInterface                   { return k.discovery }
func (k *kube) AuthorizationV1() authorizationv1.AuthorizationV1Interface { return k.authorization }
func (k *kube) CertificatesV1() certificatesv1.CertificatesV1Interface    { return k.certificates }
func (k *kube) CoordinationV1() coordinationv1.CoordinationV1Interface    { return k.coordination }
func (k *kube) CoreV1() corev1.CoreV1Interface                            { return k.core }
func (k *kube) EventsV1() eventsv1.EventsV1Interface                      { return k.events }
func (k *kube) RbacV1() rbacv1.RbacV1Interface                            { return k.rbac }
