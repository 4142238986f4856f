// Package simulator plays the workloads of a cluster that has no kubelet. No
// container runs: it writes the status that Deployments, StatefulSets,
// DaemonSets, Jobs and Pods would reach, and renews Leases as an add-on's agent
// would. Annotations on a workload steer it.
//
// A workload's pods live in memory, so a healthy change costs one status write.
// Once a workload has a pod that is unwell or out of date, its Pods and
// ReplicaSets are also written to the cluster, as its controller would make them.
package simulator

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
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

// Options configure a simulator.
type Options struct {
	// Namespace limits it to one namespace.
	Namespace string
	// LeasePeriod is the time between renewals. The default is a minute, as in
	// agents built on OCM's add-on framework.
	LeasePeriod time.Duration
	// Log is told of writes that fail, and of annotations that make no sense.
	// The default is slog's.
	Log *slog.Logger
}

type simulator struct {
	Options
	kube kubernetes.Interface
	// wakers maps the UID of a workload whose Pods are on the cluster to a func()
	// that queues it.
	wakers sync.Map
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
	kinds.Go(func() { run(ctx, s, &appsv1.StatefulSet{}, kube.AppsV1().StatefulSets, playStatefulSet) })
	kinds.Go(func() { run(ctx, s, &appsv1.DaemonSet{}, kube.AppsV1().DaemonSets, playDaemonSet) })
	kinds.Go(func() { run(ctx, s, &batchv1.Job{}, kube.BatchV1().Jobs, playJob) })
	kinds.Go(func() { run(ctx, s, &corev1.Pod{}, kube.CoreV1().Pods, playPod) })
	kinds.Wait()
}

type workload interface {
	metav1.Object
	runtime.Object
}

type workloadClient[T workload, L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
	UpdateStatus(context.Context, T, metav1.UpdateOptions) (T, error)
}

// player plays the workloads of one kind, one at a time.
type player[T workload] struct {
	*simulator
	// play moves a workload's pods on and sets its status. It sends no request.
	play         func(T, *group) children
	updateStatus func(context.Context, T) error
	store        cache.Store
	queue        workqueue.TypedRateLimitingInterface[string]
	groups       map[string]*group
}

func run[T workload, L runtime.Object, C workloadClient[T, L]](ctx context.Context, s *simulator, kind T, client func(namespace string) C, play func(T, *group) children) {
	p := &player[T]{
		simulator: s, play: play, groups: map[string]*group{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 5*time.Second)),
		updateStatus: func(ctx context.Context, object T) error {
			_, err := client(object.GetNamespace()).UpdateStatus(ctx, object, metav1.UpdateOptions{})
			return err
		},
	}
	context.AfterFunc(ctx, p.queue.ShutDown)
	var informer cache.Controller
	p.store, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: kind,
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: p.enqueue, UpdateFunc: func(_, object any) { p.enqueue(object) }, DeleteFunc: p.deleted},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client(s.Namespace).List(ctx, options)
			},
			WatchFuncWithContext: client(s.Namespace).Watch,
		},
	})
	go informer.RunWithContext(ctx)

	for {
		key, closed := p.queue.Get()
		if closed {
			return
		}
		if err := p.reconcile(ctx, key); err == nil {
			p.queue.Forget(key)
		} else {
			p.queue.AddRateLimited(key)
			if ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				s.Log.Warn("simulator: cannot play a workload", "workload", key, "error", err)
			}
		}
		p.queue.Done(key)
	}
}

func (p *player[T]) enqueue(object any) { p.queue.Add(cache.MetaObjectToName(object.(T)).String()) }

// deleted also wakes the workload of a Pod, which replaces it.
func (p *player[T]) deleted(object any) {
	if last, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = last.Obj
	}
	p.enqueue(object)
	if wake, ok := p.wakers.Load(object.(T).GetLabels()[workloadLabel]); ok {
		wake.(func())()
	}
}

func (p *player[T]) reconcile(ctx context.Context, key string) error {
	item, exists, _ := p.store.GetByKey(key)
	stored, _ := item.(T)
	if g := p.groups[key]; g != nil && (!exists || g.uid != stored.GetUID()) {
		if err := p.removeChildren(ctx, g); err != nil {
			return err
		}
		delete(p.groups, key)
	}
	if !exists || stored.GetAnnotations()[StateAnnotation] == Ignored {
		return nil
	}
	if p.groups[key] == nil {
		p.groups[key] = &group{namespace: stored.GetNamespace(), uid: stored.GetUID()}
	}
	g := p.groups[key]
	if g.shown && stored.GetDeletionTimestamp() != nil {
		return nil // A garbage collector may be removing its Pods.
	}
	if err := g.begin(stored, time.Now()); err != nil {
		return err
	}
	live, err := p.readPods(ctx, g)
	if err != nil {
		return err
	}

	object := stored.DeepCopyObject().(T)
	children := p.play(object, g)
	if !g.recheckAt.IsZero() {
		p.queue.AddAfter(key, time.Until(g.recheckAt))
	}
	if g.shown {
		p.wakers.Store(string(g.uid), func() { p.queue.Add(key) })
		err = p.writeChildren(ctx, g, children, live)
	}
	if !equality.Semantic.DeepEqual(object, stored) {
		// The event for this write brings the key back, for its Lease.
		return errors.Join(err, p.updateStatus(ctx, object))
	}
	lease := object.GetAnnotations()[LeaseAnnotation]
	if err != nil || lease == "" || !g.runs() {
		return err
	}
	p.queue.AddAfter(key, p.LeasePeriod)
	return p.renew(ctx, object.GetNamespace(), lease)
}
