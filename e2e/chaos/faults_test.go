package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/enroll"
)

// fault is a kind of fault. Recreated objects are among the verbs, so that they meet each of these.
type fault struct {
	name   string
	weight int
	// inject calls begin, heals what it broke, and reports whether the fault struck.
	inject func(*strike) bool
	// exclusive faults disturb a whole service, which may be that of other seeds too.
	exclusive bool
	// fatal faults end a process, and its memory with it.
	fatal bool
}

var faults = []*fault{
	{name: "kill after a write", weight: 16, inject: (*strike).kill, exclusive: true, fatal: true},
	{name: "lost reply", weight: 10, inject: (*strike).loseReplies},
	{name: "burst of 409", weight: 4, inject: burst(http.StatusConflict, proxy.Writes)},
	{name: "burst of 429", weight: 4, inject: burst(http.StatusTooManyRequests, proxy.Work)},
	{name: "burst of 500", weight: 4, inject: burst(http.StatusInternalServerError, proxy.Work)},
	{name: "expired watch", weight: 5, inject: (*strike).expireWatches, exclusive: true},
	{name: "stalled watch", weight: 5, inject: (*strike).stallWatches, exclusive: true},
	{name: "hub partition", weight: 5, inject: (*strike).partition},
	{name: "hub restart", weight: 1, inject: (*strike).restartHub},
	{name: "frozen replica", weight: 4, inject: (*strike).freeze, exclusive: true, fatal: true},
	{name: "scaling", weight: 4, inject: (*strike).scale, exclusive: true, fatal: true},
	{name: "rotated credentials", weight: 4, inject: (*strike).rotate, exclusive: true, fatal: true},
}

// strike is one step being played.
type strike struct {
	*cluster
	step
	t      *testing.T
	victim *replicas
	// done is closed once the cluster matches the model, or err says why it does not.
	done chan struct{}
	err  error
}

func (s *strike) inject() bool {
	if s.fault.exclusive {
		s.victim.mu.Lock()
		defer s.victim.mu.Unlock()
	}
	return s.fault.inject(s)
}

// begin makes the step's changes, in the background.
func (s *strike) begin() {
	go func() {
		defer close(s.done)
		s.err = s.perform(s.t.Context(), s.step)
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

func (s *strike) loseReplies() bool {
	return s.throughout(proxy.LoseReply(), s.cluster.changes, from(s.count), proxy.Times(3))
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
	heal := s.victim.each(func(p *proxy.Proxy) func() { return p.Inject(hook, s.cluster.changes, nth) })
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
		harness.Check(s.t, s.hub.patch(s.t.Context(), ref.Cluster(s.Name), fmt.Sprintf("spec: {leaseDurationSeconds: %d}", seconds)))
	}
	for _, r := range s.replicas {
		if r.namespace == s.AgentNamespace {
			defer r.toHub.Cut()()
		}
	}
	if s.harsh {
		setPeriod(1)
		lost := condition("ManagedClusterConditionAvailable", "Unknown", "")
		harness.Check(s.t, await(ctx, func(context.Context) error { return lost(s.objects()["ManagedCluster "+s.Name], nil) }))
		setPeriod(60)
	}
	s.begin()
	time.Sleep(s.hold)
	return true
}

// restartHub kills the hub's API server once the changes are on their way.
func (s *strike) restartHub() bool {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	s.begin()
	time.Sleep(s.hold / 20)
	s.hubServer.Restart(s.t)
	return true
}

// freeze suspends one of two replicas until the other has done the whole step.
// It then wakes with old caches.
func (s *strike) freeze() bool {
	if len(s.victim.running) == 1 {
		s.victim.scaleUp(s.t)
	}
	frozen := s.victim.running[0]
	defer frozen.Thaw()
	s.begin()
	time.Sleep(s.hold / 20)
	frozen.Freeze()
	<-s.done
	return true
}

// scale adds a replica and stops the older one, as a rolling update does. The
// harsh form changes only their number.
func (s *strike) scale() bool {
	s.begin()
	if len(s.victim.running) == 2 {
		s.victim.scaleDown(s.t)
	} else if s.victim.scaleUp(s.t); !s.harsh {
		s.victim.scaleDown(s.t)
	}
	return true
}

// rotate revokes the victim's tokens and issues new ones: for its own cluster,
// or in the harsh form for the hub.
func (s *strike) rotate() bool {
	s.begin()
	reissue := func(server user, namespace, account string) string {
		access, err := server.reissue(s.t.Context(), namespace, account)
		harness.Check(s.t, err)
		return access.Token
	}
	taken := map[*replicas]func() error{}
	switch {
	case s.harsh && s.target == clustersetMember:
		access := s.Identity
		access.Token = reissue(s.hub, s.Name, leaderAccount)
		harness.Check(s.t, s.managed.apply(s.t.Context(), s.leaderSecretYAML(access)))
	case s.harsh && slices.Contains(agents, s.target):
		token := reissue(s.hub, s.Name, enroll.ServiceAccount)
		for _, name := range agents {
			taken[s.replicas[name]] = s.replicas[name].setToken(s.t, "hub-kubeconfig", token)
		}
	default:
		taken[s.victim] = s.victim.setToken(s.t, "kubeconfig", reissue(s.victim.home, s.victim.namespace, s.target))
	}
	for r, check := range taken {
		harness.Check(s.t, await(s.t.Context(), func(context.Context) error { return check() }))
		harness.Check(s.t, r.awaitReady(s.t.Context()))
	}
	return true
}

// tally counts faults. One that waits for the nth write misses if there are fewer.
type tally struct {
	mu               sync.Mutex
	injected, struck map[string]int
}

func (t *tally) add(fault string, struck bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.injected == nil {
		t.injected, t.struck = map[string]int{}, map[string]int{}
	}
	if t.injected[fault]++; struck {
		t.struck[fault]++
	}
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, fault := range slices.Sorted(maps.Keys(t.injected)) {
		fmt.Fprintf(&text, "%-20s %d of %d\n", fault, t.struck[fault], t.injected[fault])
	}
	return text.String()
}
