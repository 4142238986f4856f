package chaos_test

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const (
	// home is the namespace of the hub's services.
	home = "pennant"
	// shippedCommit is the commit that mixed scripts run beside this checkout.
	shippedCommit = "b2f9770"
	// ringLabel is "canary" on a site's first cluster, and "last" on its second.
	ringLabel = "ring"
)

// stage is what the sites of a round share: two API servers with their garbage collectors, and the hub's services.
type stage struct {
	hub, managed *user
	hubServices  map[string]*replicas
	witness      *witness
	hits         *tally
	// shipped is the shipped version's folder, on a mixed stage.
	shipped string
	// upsets counts the beginnings and ends of the faults that hold up every site.
	upsets atomic.Int64
}

// newStage starts the hub's services that some features need. On a mixed stage, they start from the shipped version.
func newStage(t *testing.T, chosen []*feature, mixed bool, hits *tally) *stage {
	hub, managed := harness.NewHub(t), harness.NewManaged(t)
	hub.CollectGarbage(t, devfleet.ServiceAccountTokens)
	managed.CollectGarbage(t)
	managed.Simulate(t, "")
	s := &stage{hubServices: map[string]*replicas{}, witness: newWitness(t, hub.Server, managed.Server), hits: hits}
	s.hub, s.managed = &user{Server: hub, stage: s}, &user{Server: managed, stage: s}
	if mixed {
		folder, err := exec.Command(filepath.Join(harness.Fleet(t).Root, "hack", "shipped"), shippedCommit).Output()
		if err != nil {
			t.Fatalf("hack/shipped %s: %v", shippedCommit, err)
		}
		s.shipped = strings.TrimSpace(string(folder))
	}
	for _, v := range services {
		if v.role != onHub || v.name != addonHealthcheck && !slices.Contains(servicesOf(chosen), v.name) {
			continue
		}
		r := newReplicas(s.hub, hub.Start(t, v.name, harness.Proxied()))
		// The spares must belong to the round, and not to the first site that needs them.
		r.replace(t, "")
		if mixed {
			r.replace(t, s.shipped)
			r.replace(t, s.shipped)
		}
		s.hubServices[v.name] = r
	}
	return s
}

// upgradeDeployer ends a rollback. What this version has stored, only this version removes.
func (s *stage) upgradeDeployer(t *testing.T) {
	if r := s.hubServices[addonDeploy]; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.root() != "" {
			r.replace(t, "")
		}
	}
}

// await gives a check its time again whenever a neighbour's fault has held it up.
func (s *stage) await(ctx context.Context, check func(context.Context) error) error {
	for {
		before := s.upsets.Load()
		if err := await(ctx, check); err == nil || ctx.Err() != nil || s.upsets.Load() == before {
			return err
		}
	}
}

// site is where one script plays at a time: one or two managed clusters, with agents of their own.
type site struct {
	*stage
	name string
	// second is nil if no feature needs it.
	first, second *cluster
}

type cluster struct {
	*harness.Cluster
	agents map[string]*replicas
}

// newSite starts the agents that some features need, and those that are named from the shipped version.
func (s *stage) newSite(t *testing.T, name string, chosen []*feature, shipped []string) *site {
	site := &site{stage: s, name: name, first: s.join(t, name, "canary", servicesOf(chosen), shipped)}
	if needsTwoClusters(chosen) {
		site.second = s.join(t, place{cluster: name}.second(), "last", everyCluster, shipped)
	}
	return site
}

func (s *stage) join(t *testing.T, name, ring string, needed, shipped []string) *cluster {
	c := &cluster{Cluster: s.hub.JoinAs(t, name, s.managed.Server), agents: map[string]*replicas{}}
	s.hub.Patch(t, ref.Cluster(name), "metadata: {labels: {%s: %s}}", ringLabel, ring)
	for _, v := range services {
		if v.role == onHub || v.name != addonLease && !slices.Contains(needed, v.name) {
			continue
		}
		options := []harness.Option{harness.Proxied(), harness.Namespace(c.AgentNamespace)}
		if slices.Contains(shipped, v.name) {
			options = append(options, harness.From(s.shipped))
		}
		if v.role == agent {
			c.agents[v.name] = newReplicas(s.managed, c.Start(t, v.name, options...))
			continue
		}
		if v.name == clusterIdentity {
			options = append(options, harness.Values("clusterName=any"), harness.Args("--cluster-name="+name))
		}
		r := newReplicas(s.managed, c.Managed.Start(t, v.name, options...))
		r.toHub = s.hub.NewProxy(t)
		r.proxies, c.agents[v.name] = append(r.proxies, r.toHub), r
	}
	if c.agents[clustersetMember] != nil {
		c.admitToLeader(t)
	}
	return c
}

func (s *site) clusters() []*cluster {
	if s.second == nil {
		return []*cluster{s.first}
	}
	return []*cluster{s.first, s.second}
}

// services returns the hub's, and the agents of each cluster.
func (s *site) services() []*replicas {
	all := slices.Collect(maps.Values(s.hubServices))
	for _, c := range s.clusters() {
		all = slices.AppendSeq(all, maps.Values(c.agents))
	}
	return all
}

func (s *site) objects() objects {
	all, _ := s.witness.look(s.name)
	return all
}

// together runs a subtest for each name at once, however few -parallel allows, and returns those that failed.
// Each calls wait with the barriers in their order. One that fails holds none up.
func together(t *testing.T, names []string, barriers int, run func(t *testing.T, i int, wait func())) (failed []int) {
	arrivals := make([]sync.WaitGroup, barriers)
	for i := range arrivals {
		arrivals[i].Add(len(names))
	}
	passed := make([]bool, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		all.Go(func() {
			next := 0
			passed[i] = t.Run(name, func(t *testing.T) {
				run(t, i, func() {
					arrivals[next].Done()
					arrivals[next].Wait()
					next++
				})
			})
			for ; next < barriers; next++ {
				arrivals[next].Done()
			}
		})
	}
	all.Wait()
	for i := range names {
		if !passed[i] {
			failed = append(failed, i)
		}
	}
	return failed
}
