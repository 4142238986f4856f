package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

// stage is what the seeds of a round share: two API servers and the hub's services.
type stage struct {
	hub, managed             user
	hubServer, managedServer *harness.Server
	hubServices              map[string]*replicas
	witness                  *witness
	hits                     *tally
	// restarting is held while the hub restarts.
	restarting sync.Mutex
}

func newStage(t *testing.T, hits *tally) *stage {
	s := &stage{hubServer: harness.NewHub(t), managedServer: harness.NewManaged(t), hubServices: map[string]*replicas{}, hits: hits}
	s.witness = newWitness(t, s.hubServer, s.managedServer)
	s.hub, s.managed = user{s.hubServer.Server, s.witness}, user{s.managedServer.Server, s.witness}
	s.managedServer.Simulate(t, "")
	for _, name := range []string{addonDeploy, addonHealthcheck} {
		r := newReplicas(name, s.hub, "pennant", s.hubServer.Start(t, name, harness.Proxied()))
		// The spare must belong to the round, and not to the first seed that needs it.
		r.scaleUp(t)
		r.scaleDown(t)
		s.hubServices[name] = r
	}
	return s
}

// cluster is one seed's managed cluster, with agents of its own.
type cluster struct {
	*stage
	*harness.Cluster
	// replicas has all six services.
	replicas map[string]*replicas
	// leader leads clusterset-member to the hub.
	leader *proxy.Proxy
	// lap goes into names, so that a long run keeps meeting new ones.
	lap int
}

func (s *stage) join(t *testing.T, seed uint64) *cluster {
	c := &cluster{
		stage: s, Cluster: s.hubServer.JoinAs(t, fmt.Sprint("seed-", seed), s.managedServer),
		replicas: maps.Clone(s.hubServices), leader: s.hubServer.NewProxy(t),
	}
	for _, name := range agents {
		c.replicas[name] = newReplicas(name, s.managed, c.AgentNamespace, c.Start(t, name, harness.Proxied()))
	}
	member := newReplicas(clustersetMember, s.managed, c.AgentNamespace,
		c.Managed.Start(t, clustersetMember, harness.Proxied(), harness.Namespace(c.AgentNamespace)))
	member.proxies, member.toHub = append(member.proxies, c.leader), c.leader
	c.replicas[clustersetMember] = member

	c.Hub.Apply(t, c.leaderRightsYAML())
	access, err := c.Hub.AccessAs(t.Context(), c.Name, leaderAccount)
	harness.Check(t, err)
	c.Managed.Apply(t, c.leaderSecretYAML(access))
	return c
}

func (c *cluster) objects() objects { return c.witness.objectsOf(c.Name) }

// play fails unless the cluster comes to match the model after every step.
func (c *cluster) play(t *testing.T, steps script) {
	t.Helper()
	for i, step := range steps {
		start := time.Now()
		s := &strike{cluster: c, step: step, t: t, victim: c.replicas[step.target], done: make(chan struct{})}
		if step.fault == nil {
			s.begin()
		} else {
			c.hits.add(step.fault.name, s.inject())
		}
		if <-s.done; s.err != nil {
			t.Fatalf("step %d (%s): %v", i+1, step, s.err)
		}
		if step.fault != nil {
			t.Logf("step %d took %s: %s", i+1, time.Since(start).Round(100*time.Millisecond), step)
		}
	}
}

func (c *cluster) perform(ctx context.Context, step step) error {
	for _, ch := range step.changes {
		if err := ch.perform(c, ctx, ch); err != nil {
			return err
		}
	}
	return await(ctx, func(context.Context) error { return c.matches(step.outcome()) })
}

// clear takes away what a script has left, and judges all that happened to its workloads.
func (c *cluster) clear(t *testing.T, played script) {
	t.Helper()
	c.play(t, played.ending())
	for i := range addonNames {
		harness.Check(t, c.hub.delete(t.Context(), c.definition(i)))
		harness.Check(t, c.hub.delete(t.Context(), c.template(i)))
	}
	c.requireNoHarm(t, slices.Concat(played, played.ending()))
}
