package chaos_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// fault is a kind of fault. Recreated objects are among the moves, so that they meet each of these.
type fault struct {
	name   string
	weight int
	// inject calls begin, heals what it broke, and reports whether the fault struck.
	inject func(*strike) bool
	// exclusive faults disturb a whole service, which may be that of other seeds too.
	exclusive bool
	// shared faults stop an API server.
	shared bool
	// fatal faults end a process, and its memory with it.
	fatal bool
	// A fault that replays makes the step's moves twice, so they must be declarative.
	replays bool
	// mixed faults are only for scripts that run the shipped version, and recent ones only for the others.
	mixed, recent bool
}

var faults = []*fault{
	{name: "kill after a write", weight: 16, inject: (*strike).kill, exclusive: true, fatal: true},
	{name: "lost reply", weight: 10, inject: loseReplies(3)},
	{name: "burst of 409", weight: 4, inject: burst(http.StatusConflict, proxy.Writes)},
	{name: "burst of 429", weight: 4, inject: burst(http.StatusTooManyRequests, proxy.Work)},
	{name: "burst of 500", weight: 4, inject: burst(http.StatusInternalServerError, proxy.Work)},
	{name: "expired watch", weight: 5, inject: (*strike).expireWatches, exclusive: true},
	{name: "stalled watch", weight: 5, inject: (*strike).stallWatches, exclusive: true},
	{name: "hub partition", weight: 5, inject: (*strike).partition},
	{name: "hub restart", weight: 1, inject: func(s *strike) bool { return s.restart(s.hub) }, shared: true},
	{name: "managed API server restart", weight: 1, inject: func(s *strike) bool { return s.restart(s.managed) }, shared: true},
	{name: "restored hub", weight: 2, inject: (*strike).restoreHub, shared: true, replays: true, recent: true},
	{name: "other version", weight: 30, inject: (*strike).changeVersion, exclusive: true, fatal: true, mixed: true},
	{name: "frozen replica", weight: 4, inject: (*strike).freeze, exclusive: true, fatal: true},
	{name: "scaling", weight: 4, inject: (*strike).scale, exclusive: true, fatal: true},
	{name: "rotated credentials", weight: 4, inject: (*strike).rotate, exclusive: true, fatal: true},
}

// strike is one step being played.
type strike struct {
	*site
	step
	t *testing.T
	// cluster is the victim's, or else the first.
	cluster *cluster
	victim  *replicas
	// done is closed once the site matches the models, or err says why it does not.
	done chan struct{}
	err  error
}

func (s *site) newStrike(t *testing.T, step step) *strike {
	c := s.first
	if step.onSecond {
		c = s.second
	}
	return &strike{site: s, step: step, t: t, cluster: c, victim: cmp.Or(c.agents[step.target], s.hubServices[step.target]), done: make(chan struct{})}
}

func (s *strike) inject() bool {
	if s.fault.exclusive {
		s.victim.mu.Lock()
		defer s.victim.mu.Unlock()
	}
	if s.fault.shared || s.fault.exclusive && roleOf(s.target) == onHub {
		s.upsets.Add(1)
		defer s.upsets.Add(1)
	}
	return s.fault.inject(s)
}

// begin makes the step's moves, in the background.
func (s *strike) begin() {
	go func() {
		defer close(s.done)
		s.err = s.perform(s.t.Context(), s.step, plotOf(s.moves))
	}()
}

// throughout keeps a fault, which must end of itself, until the step is done.
func (s *strike) throughout(f proxy.Fault, matches ...proxy.Match) (struck bool) {
	var hit atomic.Bool
	defer s.victim.each(func(p *proxy.Proxy) func() {
		return p.Inject(func(ctx context.Context, r proxy.Request, send proxy.Send) (*http.Response, error) {
			hit.Store(true)
			return f(ctx, r, send)
		}, matches...)
	})()
	s.begin()
	<-s.done
	return hit.Load()
}

// from matches the nth request that it is asked about, and all later ones.
func from(n int) proxy.Match { return proxy.Not(proxy.Times(n - 1)) }

func loseReplies(n int) func(*strike) bool {
	return func(s *strike) bool { return s.throughout(proxy.LoseReply(), s.changes, from(s.count), proxy.Times(n)) }
}

func (s *strike) refuseWrite() bool {
	return s.throughout(proxy.Fail(http.StatusInternalServerError), s.changes, from(s.count), proxy.Times(1))
}

func burst(code int, requests proxy.Match) func(*strike) bool {
	return func(s *strike) bool {
		return s.throughout(proxy.Fail(code), requests, proxy.Work, s.concerns, from(s.count), proxy.Times(5))
	}
}

// kill ends every replica once a write has committed, and before its writer hears so.
func (s *strike) kill() bool {
	var once sync.Once
	killed, running := make(chan struct{}), s.victim.running
	hook := proxy.After(func(proxy.Request) {
		once.Do(func() {
			defer close(killed)
			for _, replica := range running {
				replica.Kill()
			}
		})
	})
	nth := from(s.count)
	heal := s.victim.each(func(p *proxy.Proxy) func() { return p.Inject(hook, s.changes, nth) })
	s.begin()
	select {
	case <-killed:
	case <-s.done:
	}
	heal()
	struck := true
	once.Do(func() { struck = false })
	if struck {
		if !s.harsh {
			harness.Check(s.t, s.victim.expireLeases(s.t.Context()))
		}
		for _, replica := range running {
			replica.Start(s.t)
		}
	}
	return struck
}

func hangWatches(p *proxy.Proxy) (heal func()) { return p.Hang(proxy.Watches) }

// stallWatches delivers events late, or in its harsh form breaks the watches off.
func (s *strike) stallWatches() bool {
	defer s.victim.each(hangWatches)()
	s.begin()
	time.Sleep(s.hold)
	for _, p := range s.victim.proxies {
		if s.harsh {
			p.Drop(proxy.Watches)
		}
	}
	return true
}

// expireWatches withholds events, and refuses to resume from before them.
func (s *strike) expireWatches() bool {
	resume := s.victim.each(hangWatches)
	s.begin()
	time.Sleep(s.hold)
	var hit atomic.Bool
	resumes := func(r proxy.Request) bool {
		resumed := proxy.Watches(r) && r.Query.Get("resourceVersion") != "" && !r.Query.Has("sendInitialEvents")
		hit.CompareAndSwap(false, resumed)
		return resumed
	}
	defer s.victim.each(func(p *proxy.Proxy) func() {
		defer p.End(proxy.Watches)
		return p.Inject(proxy.Fail(http.StatusGone), resumes)
	})()
	resume()
	time.Sleep(time.Second)
	return hit.Load()
}

// partition cuts the cluster off, in its harsh form until the hub has given it up.
func (s *strike) partition() bool {
	ctx, setPeriod := s.t.Context(), func(seconds int) {
		harness.Check(s.t, s.hub.patch(s.t.Context(), ref.Cluster(s.cluster.Name), fmt.Sprintf("spec: {leaseDurationSeconds: %d}", seconds)))
	}
	for _, r := range s.cluster.agents {
		defer r.toHub.Cut()()
	}
	if s.harsh {
		setPeriod(1)
		lost := condition("ManagedClusterConditionAvailable", "Unknown", "")
		harness.Check(s.t, s.await(ctx, func(context.Context) error { return lost(s.objects()[key("ManagedCluster", "", s.cluster.Name)], nil) }))
		setPeriod(60)
	}
	s.begin()
	time.Sleep(s.hold)
	return true
}
