// Package simulator plays the workloads of a cluster that has no kubelet. No
// container runs: it writes the status that Deployments, DaemonSets, Jobs and
// Pods would reach, and renews Leases as an add-on's agent would. Annotations on
// a workload steer it.
package simulator

import (
	"context"
	"log/slog"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	// StateAnnotation is Broken or Ignored. A workload without it is healthy.
	StateAnnotation = "simulator.pennant.dev/state"
	// Broken workloads have no ready pods and renew no Lease; Jobs and Pods fail.
	Broken = "broken"
	// Ignored workloads are left alone, for a test to write their status.
	Ignored = "ignored"

	// LeaseAnnotation names a Lease, in the workload's namespace, that the
	// workload renews while it is healthy.
	LeaseAnnotation = "simulator.pennant.dev/lease"
)

// Options configure a simulator.
type Options struct {
	// Namespace limits it to one namespace.
	Namespace string
	// LeasePeriod is the time between renewals. The default is a minute, as in
	// agents built on OCM's add-on framework.
	LeasePeriod time.Duration
	// Log is told of writes that fail. The default is slog's.
	Log *slog.Logger
}

type simulator struct {
	Options
	kube kubernetes.Interface
}

// Run plays workloads until ctx ends.
func Run(ctx context.Context, kube kubernetes.Interface, options Options) {
	s := &simulator{Options: options, kube: kube}
	if s.LeasePeriod == 0 {
		s.LeasePeriod = time.Minute
	}
	if s.Log == nil {
		s.Log = slog.Default()
	}
	var kinds sync.WaitGroup
	kinds.Go(func() { run(ctx, s, &appsv1.Deployment{}, kube.AppsV1().Deployments, playDeployment) })
	kinds.Go(func() { run(ctx, s, &appsv1.DaemonSet{}, kube.AppsV1().DaemonSets, playDaemonSet) })
	kinds.Go(func() { run(ctx, s, &batchv1.Job{}, kube.BatchV1().Jobs, playJob) })
	kinds.Go(func() { run(ctx, s, &corev1.Pod{}, kube.CoreV1().Pods, playPod) })
	kinds.Wait()
}

func broken(object metav1.Object) bool { return object.GetAnnotations()[StateAnnotation] == Broken }

type workload interface {
	metav1.Object
	runtime.Object
}

type workloadClient[T workload, L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
	UpdateStatus(context.Context, T, metav1.UpdateOptions) (T, error)
}

// run plays the workloads of one kind.
func run[T workload, L runtime.Object, C workloadClient[T, L]](ctx context.Context, s *simulator, kind T, client func(namespace string) C, play func(T, metav1.Time)) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 5*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	enqueue := func(object any) { queue.Add(cache.MetaObjectToName(object.(T)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: kind,
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client(s.Namespace).List(ctx, options)
			},
			WatchFuncWithContext: client(s.Namespace).Watch,
		},
	})
	go informer.RunWithContext(ctx)

	reconcile := func(key string) error {
		stored, exists, _ := store.GetByKey(key)
		if !exists || stored.(T).GetAnnotations()[StateAnnotation] == Ignored {
			return nil
		}
		object := stored.(T).DeepCopyObject().(T)
		if play(object, metav1.Now()); !equality.Semantic.DeepEqual(object, stored) {
			// The event for this write brings the key back, for its Lease.
			_, err := client(object.GetNamespace()).UpdateStatus(ctx, object, metav1.UpdateOptions{})
			return err
		}
		lease := object.GetAnnotations()[LeaseAnnotation]
		if lease == "" || broken(object) {
			return nil
		}
		queue.AddAfter(key, s.LeasePeriod)
		return s.renew(ctx, object.GetNamespace(), lease)
	}
	for {
		key, closed := queue.Get()
		if closed {
			return
		}
		if err := reconcile(key); err == nil {
			queue.Forget(key)
		} else {
			queue.AddRateLimited(key)
			if ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				s.Log.Warn("simulator: write failed", "workload", key, "error", err)
			}
		}
		queue.Done(key)
	}
}

func (s *simulator) renew(ctx context.Context, namespace, name string) error {
	leases := s.kube.CoordinationV1().Leases(namespace)
	lease, err := leases.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = leases.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(60)), RenewTime: new(metav1.NowMicro())},
		}, metav1.CreateOptions{})
		return err
	}
	if err != nil {
		return err
	}
	lease.Spec.RenewTime = new(metav1.NowMicro())
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	return err
}
