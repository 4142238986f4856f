package devfleet

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"pennant.dev/pennant/libs/enroll"
)

// Join enrols a managed cluster on this hub, and returns the access of its hub
// identity. A second call returns a new token.
func (s *Server) Join(ctx context.Context, cluster string) (Access, error) {
	hub := enroll.Hub{Core: s.Kube.CoreV1(), Dynamic: s.Dynamic}
	if err := hub.Join(ctx, cluster); err != nil {
		return Access{}, err
	}
	var objects []*unstructured.Unstructured
	for _, object := range enroll.Objects(cluster) {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return Access{}, err
		}
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	if err := s.awaitRights(ctx, objects); err != nil {
		return Access{}, err
	}
	credential, err := hub.Issue(ctx, cluster, credentialLifetime)
	return s.accessWith(credential.Token), err
}

// HubAccess returns what the agents' pods in a namespace of this managed cluster would
// mount, once "kubectl pennant join" has added it to the named hub.
func (s *Server) HubAccess(ctx context.Context, namespace, hub string) (Access, error) {
	secret, err := s.Kube.CoreV1().Secrets(namespace).Get(ctx, "pennant-hub-kubeconfig", metav1.GetOptions{})
	if err != nil {
		return Access{}, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["kubeconfig"])
	if err != nil {
		return Access{}, err
	}
	return Access{Name: hub, URL: config.Host, CA: config.CAData, Token: config.BearerToken}, nil
}
