package objectwatch

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
)

// requestTimeout bounds how long an aggregated API that hangs can hold a caller.
const requestTimeout = 10 * time.Second

var errNoAnswer = fmt.Errorf("the API server did not answer within %s", requestTimeout)

// scope is what one watch covers.
type scope struct {
	resource     schema.GroupVersionResource
	namespace    string
	metadataOnly bool
}

// source makes the requests for one scope.
type source struct {
	scope
	full dynamic.ResourceInterface
	meta metadata.ResourceInterface

	timedOut atomic.Pointer[time.Time]
	listOnly atomic.Bool
}

func newSource(key scope, full dynamic.Interface, meta metadata.Interface) *source {
	s := &source{scope: key, meta: meta.Resource(key.resource).Namespace(key.namespace)}
	if !key.metadataOnly {
		s.full = full.Resource(key.resource).Namespace(key.namespace)
	}
	return s
}

// get lets one timeout speak for the reads that follow it closely. Waiting for
// each of them would tie up every caller.
func (s *source) get(ctx context.Context, name string) (object metav1.Object, err error) {
	if at := s.timedOut.Load(); at != nil && time.Since(*at) < requestTimeout {
		return nil, errNoAnswer
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoAnswer)
	defer cancel()
	listOnly := s.listOnly.Load()
	if !listOnly {
		object, err = s.getByName(ctx, name)
	}
	if listOnly || apierrors.IsForbidden(err) {
		object, err = s.listByName(ctx, name)
		s.listOnly.Store(!apierrors.IsForbidden(err))
	}
	if err != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
		s.timedOut.Store(new(time.Now()))
		return nil, errNoAnswer
	}
	return object, err
}

func (s *source) getByName(ctx context.Context, name string) (metav1.Object, error) {
	if s.metadataOnly {
		return s.meta.Get(ctx, name, metav1.GetOptions{})
	}
	return s.full.Get(ctx, name, metav1.GetOptions{})
}

// listByName is a get for a reader that may only list. RBAC cannot give get on every
// resource without giving it on every subresource, such as nodes/proxy.
func (s *source) listByName(ctx context.Context, name string) (object metav1.Object, err error) {
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
	var list runtime.Object
	if s.metadataOnly {
		list, err = s.meta.List(ctx, options)
	} else {
		list, err = s.full.List(ctx, options)
	}
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if found := item.(metav1.Object); found.GetName() == name { // An aggregated API may ignore the selector.
				object = found
			}
			return nil
		})
	}
	if err == nil && object == nil {
		err = apierrors.NewNotFound(s.resource.GroupResource(), name)
	}
	return object, err
}

// currentVersion returns a resourceVersion to watch from, by the smallest list
// there is. A watch without one would replay every object in the scope.
func (s *source) currentVersion(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := s.meta.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", err
	}
	return list.ResourceVersion, nil
}

func (s *source) watch(ctx context.Context, version string, lifetime time.Duration) (watch.Interface, error) {
	opts := metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(lifetime.Seconds()))}
	if s.metadataOnly {
		return s.meta.Watch(ctx, opts)
	}
	return s.full.Watch(ctx, opts)
}
