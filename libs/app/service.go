package app

import (
	"context"
	"errors"
	"sync"

	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
)

// Service is what Setup builds on. Its methods are for use during Setup.
type Service struct {
	Name string
	// ID is unique among the live replicas. A process that is restarted in its place has the same.
	ID   string
	Mode Mode
	// ClusterName is the managed cluster of an Agent.
	ClusterName string
	// Namespace is the service's own, on Local.
	Namespace string
	Workers   int

	// Local is the cluster where the process runs. Hub is Local for a Hub service,
	// and nil for a Member or an Enroller. Managed is nil except for an Agent or an
	// Enroller, where it is Local unless --managed-kubeconfig is given.
	Local, Hub, Managed *kubeclient.Cluster
	// Shard says which keys are this replica's. Queues consult it themselves.
	Shard *shard.Member

	tasks []func(context.Context)

	mu     sync.Mutex
	caches []Cache
	// dispensable are those of the caches that work does not wait for.
	dispensable []Cache
	notReady    error
}

// Go registers a task, which starts when the caches have synced. It must return
// soon after its context ends: this replica's keys are handed over only then.
func (s *Service) Go(task func(context.Context)) { s.tasks = append(s.tasks, task) }

// Queue registers a controller, and returns its queue for the caches' handlers.
func Queue[K comparable](s *Service, controller queue.Controller[K]) *queue.Queue[K] {
	q := queue.New(controller, s.Shard)
	s.Go(func(ctx context.Context) { q.Run(ctx, s.Workers) })
	return q
}

// Events registers a recorder of Events on a cluster.
func (s *Service) Events(cluster *kubeclient.Cluster) *events.Recorder {
	recorder := events.New(cluster.Kube.EventsV1(), s.Name, s.ID)
	s.Go(recorder.Run)
	return recorder
}

// run syncs the caches, joins the shard and works, and then undoes each in turn.
func (s *Service) run(ctx context.Context) {
	s.WatchIfReachable(s.Shard.Roster.Leases)
	s.Shard.OnWaking(s.catchUp)
	s.setNotReady(nil)

	watching := newStage(ctx)
	defer watching.stop()
	for _, cache := range s.caches {
		watching.start(cache.Run)
	}
	if s.awaitCaches(ctx, Cache.Synced); ctx.Err() != nil {
		return
	}

	member := newStage(ctx)
	defer member.stop()
	member.start(s.Shard.Run)

	working := newStage(ctx)
	defer working.stop()
	for _, task := range s.tasks {
		working.start(task)
	}

	<-ctx.Done()
	s.setNotReady(errors.New("shutting down"))
	s.Shard.HandOver(ctx)
}

func (s *Service) setNotReady(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notReady = reason
}

// ready returns everything that keeps the service from working.
func (s *Service) ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.notReady != nil {
		return s.notReady
	}
	var errs []error
	for _, cache := range s.caches {
		errs = append(errs, cache.Err())
	}
	return errors.Join(append(errs, s.Shard.Err())...)
}

// stage is a set of goroutines that outlives a signal until it is stopped.
type stage struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newStage(ctx context.Context) *stage {
	s := &stage{}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

func (s *stage) start(task func(context.Context)) { s.running.Go(func() { task(s.ctx) }) }

func (s *stage) stop() {
	s.cancel()
	s.running.Wait()
}
