package inputs

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// overlay is a client of one namespace, in which Secrets and ConfigMaps from
// files stand in for the hub's.
type overlay struct {
	coreclient.CoreV1Interface
	namespace  string
	secrets    map[string]*corev1.Secret
	configMaps map[string]*corev1.ConfigMap
}

// PutValues makes a Secret or a ConfigMap stand in for the hub's, if charts are
// rendered and could read it. It reports whether they could.
func (s *Store) PutValues(object *unstructured.Unstructured) (bool, error) {
	o := s.overlay
	if o == nil || object.GetAPIVersion() != "v1" || object.GetNamespace() != "" && object.GetNamespace() != o.namespace {
		return false, nil
	}
	switch object.GetKind() {
	case "ConfigMap":
		o.configMaps[object.GetName()] = &corev1.ConfigMap{}
		return true, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, o.configMaps[object.GetName()])
	case "Secret":
		secret := &corev1.Secret{}
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, secret)
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for key, text := range secret.StringData {
			secret.Data[key] = []byte(text)
		}
		o.secrets[object.GetName()] = secret
		return true, err
	}
	return false, nil
}

func (o *overlay) Secrets(namespace string) coreclient.SecretInterface {
	return secrets{o.CoreV1Interface.Secrets(namespace), o.secrets}
}

func (o *overlay) ConfigMaps(namespace string) coreclient.ConfigMapInterface {
	return configMaps{o.CoreV1Interface.ConfigMaps(namespace), o.configMaps}
}

type secrets struct {
	coreclient.SecretInterface
	given map[string]*corev1.Secret
}

func (s secrets) Get(ctx context.Context, name string, options metav1.GetOptions) (*corev1.Secret, error) {
	if given, ok := s.given[name]; ok {
		return given, nil
	}
	return s.SecretInterface.Get(ctx, name, options)
}

type configMaps struct {
	coreclient.ConfigMapInterface
	given map[string]*corev1.ConfigMap
}

func (c configMaps) Get(ctx context.Context, name string, options metav1.GetOptions) (*corev1.ConfigMap, error) {
	if given, ok := c.given[name]; ok {
		return given, nil
	}
	return c.ConfigMapInterface.Get(ctx, name, options)
}
