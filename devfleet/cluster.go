package devfleet

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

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
