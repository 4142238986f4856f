package chaos_test

import (
	"context"
	"fmt"
	"time"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/enroll"
)

// These faults stop, replace or restore a server or a replica.

// restart kills an API server once the moves are on their way.
func (s *strike) restart(server *user) bool {
	server.restarting.Lock()
	defer server.restarting.Unlock()
	s.begin()
	time.Sleep(s.hold / 20)
	server.Restart(s.t)
	return true
}

// restoreHub plays the step, and takes the hub back to before it. Once the agents have met that
// hub, the moves are made again, and nothing may happen on a cluster. Other sites see only a restart.
func (s *strike) restoreHub() bool {
	ctx := s.t.Context()
	backup, err := s.hub.Server.Server.Backup(ctx)
	harness.Check(s.t, err)
	if s.begin(); s.wait() != nil {
		return false
	}
	s.hub.restarting.Lock()
	err = s.hub.RestorePart(ctx, backup, func(stored string) bool { return siteInName.FindString(stored) == s.name })
	s.hub.restarting.Unlock()
	harness.Check(s.t, err)
	for _, c := range s.clusters() {
		for _, r := range c.agents {
			harness.Check(s.t, r.awaitReady(ctx))
		}
	}
	time.Sleep(s.hold)
	if err := s.perform(ctx, s.step, plot{}); err != nil {
		s.err = fmt.Errorf("after the restore: %w", err)
	}
	return true
}

func (s *strike) wait() error {
	<-s.done
	return s.err
}

// changeVersion upgrades the victim from the shipped version, or rolls it back to that. In its harsh
// form, a replica of each runs until the step is done.
func (s *strike) changeVersion() bool {
	other := s.shipped
	if s.victim.root() == other {
		other = ""
	}
	if !s.harsh {
		s.begin()
		s.victim.replace(s.t, other)
		return true
	}
	if len(s.victim.running) == 2 {
		s.victim.stopOldest(s.t)
	}
	s.victim.add(s.t, other)
	s.begin()
	<-s.done
	s.victim.stopOldest(s.t)
	return true
}

// freeze suspends one of two replicas until the other has done the whole step.
// It then wakes with old caches.
func (s *strike) freeze() bool {
	if len(s.victim.running) == 1 {
		s.victim.add(s.t, s.victim.root())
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
		s.victim.stopOldest(s.t)
	} else if s.victim.add(s.t, s.victim.root()); !s.harsh {
		s.victim.stopOldest(s.t)
	}
	return true
}

// rotate revokes the victim's tokens and issues new ones: for its own cluster,
// or in the harsh form for the hub.
func (s *strike) rotate() bool {
	ctx, c := s.t.Context(), s.cluster
	reissue := func(server *user, namespace, account string) devfleet.Access {
		access, err := server.reissue(ctx, namespace, account)
		harness.Check(s.t, err)
		return access
	}
	taken := map[*replicas]func() error{}
	switch {
	case s.harsh && s.target == clustersetMember:
		s.begin()
		harness.Check(s.t, s.managed.put(ctx, c.leaderSecret(reissue(s.hub, c.Name, leaderAccount))))
	case s.harsh && roleOf(s.target) != onHub:
		s.rejoin()
		s.begin()
		for name, r := range c.agents {
			if roleOf(name) == agent {
				taken[r] = r.setToken(s.t, "hub-kubeconfig", c.Identity.Token)
			}
		}
	default:
		s.begin()
		taken[s.victim] = s.victim.setToken(s.t, "kubeconfig", reissue(s.victim.home, s.victim.namespace, s.target).Token)
	}
	for r, check := range taken {
		harness.Check(s.t, s.await(ctx, func(context.Context) error { return check() }))
		harness.Check(s.t, r.awaitReady(ctx))
	}
	return true
}

// rejoin gives the cluster a new identity on the hub, as "kubectl pennant join --rotate" does.
func (s *strike) rejoin() {
	ctx, c := s.t.Context(), s.cluster
	harness.Check(s.t, s.hub.delete(ctx, ref.To("v1", "ServiceAccount", c.Name, enroll.ServiceAccount)))
	harness.Check(s.t, s.await(ctx, func(ctx context.Context) (err error) {
		c.Identity, err = s.hub.Server.Server.Join(ctx, c.Name)
		return err
	}))
	if c.agents[clusterIdentity] != nil {
		harness.Check(s.t, renewedAfter(handOver)(ctx, s.site))
	}
}
