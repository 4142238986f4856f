package hub

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/waves"
)

// Rollout paces an add-on.
type Rollout = v1alpha1.AddOnRollout

func newWaves(config *rest.Config) (waves.Clients, error) {
	cluster, err := kubeclient.New("hub", config)
	if err != nil {
		return waves.Clients{}, err
	}
	return waves.NewClients(cluster)
}

// ListOptional is [List] for a kind that the hub may lack, or the user may not read. ok
// is false then.
func ListOptional[T Object, L runtime.Object](ctx context.Context, client Client[L], options metav1.ListOptions) (found []T, ok bool, err error) {
	found, err = List[T](ctx, client, options)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, false, nil
	}
	return found, err == nil, err
}

// FollowOptional is to [Follow] what [ListOptional] is to [List].
func FollowOptional[T Object, L runtime.Object](ctx context.Context, f *Follower, example T, client Client[L], selection metav1.ListOptions) (func() []T, error) {
	if _, ok, err := ListOptional[T](ctx, client, selection); !ok {
		return func() []T { return nil }, err
	}
	return Follow(ctx, f, example, client, selection), nil
}
