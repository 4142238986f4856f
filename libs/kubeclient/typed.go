package kubeclient

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	"pennant.dev/pennant/libs/wire"
)

// Typed returns a client for a cluster-scoped custom resource that has no generated one.
// empty and emptyList are blank objects of its types, which addToScheme registers.
func Typed[T interface {
	runtime.Object
	metav1.Object
}, L runtime.Object](c *Cluster, resource schema.GroupVersionResource, addToScheme func(*runtime.Scheme) error, empty T, emptyList L) (*gentype.ClientWithList[T, L], error) {
	scheme := runtime.NewScheme()
	if err := addToScheme(scheme); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(c.Config)
	config.GroupVersion, config.APIPath, config.ContentType = new(resource.GroupVersion()), "/apis", runtime.ContentTypeJSON
	config.NegotiatedSerializer = wire.Codecs(scheme)
	client, err := rest.RESTClientForConfigAndClient(config, c.HTTP)
	if err != nil {
		return nil, err
	}
	return gentype.NewClientWithList(resource.Resource, client, runtime.NewParameterCodec(scheme), "",
		func() T { return empty.DeepCopyObject().(T) }, func() L { return emptyList.DeepCopyObject().(L) }), nil
}
