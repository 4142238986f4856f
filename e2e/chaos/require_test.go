package chaos_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

const (
	// settleWindow is how long writes must have paused for a run to count as over. On a
	// busy machine, a replica of the other version takes some seconds to reach its last key.
	settleWindow = 6 * time.Second
	// quietWindow is how long there must then be none. It spans a renewal of every
	// replica's Lease.
	quietWindow = 4 * time.Second
)

// changes matches the writes for this site, other than renewals and Events.
func (s *site) changes(r proxy.Request) bool {
	renewal := r.Resource == "leases" || r.Resource == "memberclusterannounces" && r.Verb == "patch"
	return proxy.Writes(r) && !renewal && r.Resource != "events" && s.concerns(r)
}

func (s *site) concerns(r proxy.Request) bool {
	named := siteInName.FindString(r.Path)
	return named == s.name || named == "" && siteInName.FindString(string(r.Body)) == s.name
}

func (s *site) noWritesSince(start time.Time) error {
	for _, r := range s.services() {
		for _, p := range r.proxies {
			if writes := p.Requests(func(r proxy.Request) bool { return r.Time.After(start) }, s.changes); len(writes) > 0 {
				return fmt.Errorf("%s still writes: %v", r.name, writes[:min(len(writes), 5)])
			}
		}
	}
	return nil
}

func (s *site) settle(t *testing.T) {
	t.Helper()
	harness.Check(t, await(t.Context(), func(context.Context) error { return s.noWritesSince(time.Now().Add(-settleWindow)) }))
}

func (s *site) requireNoWrites(t *testing.T) {
	t.Helper()
	for _, r := range s.services() {
		harness.Check(t, r.awaitReady(t.Context())) // A service that is down is quiet too.
	}
	s.settle(t)
	start := time.Now()
	time.Sleep(quietWindow)
	if err := s.noWritesSince(start); err != nil {
		t.Fatalf("%v\n%s", err, s.dump(t))
	}
}

// requireOnlyLiveReplicas waits until the Leases of the agents that died are gone.
func (c *cluster) requireOnlyLiveReplicas(t *testing.T) {
	t.Helper()
	want := 0
	for _, r := range c.agents {
		want += len(r.running)
	}
	harness.Check(t, await(t.Context(), func(ctx context.Context) error {
		leases, err := c.Managed.Kube.CoordinationV1().Leases(c.AgentNamespace).List(ctx, metav1.ListOptions{})
		if err == nil && len(leases.Items) != want {
			err = fmt.Errorf("%d replicas run, and %d have a Lease", want, len(leases.Items))
		}
		return err
	}))
}
