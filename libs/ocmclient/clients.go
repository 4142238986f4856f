// Package ocmclient builds OCM's typed clients so that no one object can break them.
//
// A managed cluster writes the status of its own objects on the hub, and a CRD
// accepts values that its Go type does not, such as a time in lower case. One such
// object would fail every list of its kind, for the whole fleet. So an object whose
// status cannot be decoded is read as having none, and the next write replaces it.
package ocmclient

import (
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	addonapi "open-cluster-management.io/api/addon/v1alpha1"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned"
	addonscheme "open-cluster-management.io/api/client/addon/clientset/versioned/scheme"
	addonv1alpha1 "open-cluster-management.io/api/client/addon/clientset/versioned/typed/addon/v1alpha1"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned"
	clusterscheme "open-cluster-management.io/api/client/cluster/clientset/versioned/scheme"
	clusterv1 "open-cluster-management.io/api/client/cluster/clientset/versioned/typed/cluster/v1"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	workscheme "open-cluster-management.io/api/client/work/clientset/versioned/scheme"
	workv1 "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"
	clusterapi "open-cluster-management.io/api/cluster/v1"
	workapi "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/wire"
)

// Clients are lenient in the API versions that Pennant speaks.
type Clients struct {
	Addon   addonclient.Interface
	Cluster clusterclient.Interface
	Work    workclient.Interface
}

// New builds the clientsets on one connection.
func New(config *rest.Config, client *http.Client) (Clients, error) {
	var errs []error
	lenientClient := func(version metav1.GroupVersion, scheme *runtime.Scheme) rest.Interface {
		config := rest.CopyConfig(config)
		config.APIPath, config.GroupVersion = "/apis", new(schema.GroupVersion(version))
		config.NegotiatedSerializer = lenientCodecs{wire.Codecs(scheme)}
		lenient, err := rest.RESTClientForConfigAndClient(config, client)
		errs = append(errs, err)
		return lenient
	}
	addons, errAddons := addonclient.NewForConfigAndClient(config, client)
	clusters, errClusters := clusterclient.NewForConfigAndClient(config, client)
	works, errWorks := workclient.NewForConfigAndClient(config, client)
	clients := Clients{
		Addon:   addonClientset{addons, addonv1alpha1.New(lenientClient(addonapi.GroupVersion, addonscheme.Scheme))},
		Cluster: clusterClientset{clusters, clusterv1.New(lenientClient(clusterapi.GroupVersion, clusterscheme.Scheme))},
		Work:    workClientset{works, workv1.New(lenientClient(workapi.GroupVersion, workscheme.Scheme))},
	}
	return clients, errors.Join(append(errs, errAddons, errClusters, errWorks)...)
}

// The generated clientsets take no decoder, so each has one version replaced.
type (
	addonClientset struct {
		addonclient.Interface
		lenient addonv1alpha1.AddonV1alpha1Interface
	}
	clusterClientset struct {
		clusterclient.Interface
		lenient clusterv1.ClusterV1Interface
	}
	workClientset struct {
		workclient.Interface
		lenient workv1.WorkV1Interface
	}
)

func (c addonClientset) AddonV1alpha1() addonv1alpha1.AddonV1alpha1Interface { return c.lenient }
func (c clusterClientset) ClusterV1() clusterv1.ClusterV1Interface           { return c.lenient }
func (c workClientset) WorkV1() workv1.WorkV1Interface                       { return c.lenient }
