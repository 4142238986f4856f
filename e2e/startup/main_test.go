// Package startup_test checks what all services have in common: how they refuse
// to start, ride out an outage, take new credentials and stop.
package startup_test

import (
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type role int

const (
	hubService role = iota
	agent
	member
)

type service struct {
	name string
	role role
}

var services = []service{
	{"addon-deploy", hubService},
	{"addon-healthcheck", hubService},
	{"addon-rollout", hubService},
	{"addon-lease", agent},
	{"work-status", agent},
	{"work-apply", agent},
	{"chart-release", agent},
	{"clusterset-member", member},
}

func forEachService(t *testing.T, test func(*testing.T, service)) {
	t.Parallel()
	for _, s := range services {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// start runs the service in a namespace of its own, so that it is the only
// replica.
func (s service) start(t *testing.T, options ...harness.Option) *harness.Service {
	t.Helper()
	if s.role == agent {
		return harness.NewCluster(t).Start(t, s.name, options...)
	}
	return harness.Hub(t).Start(t, s.name, append([]harness.Option{harness.Namespace(harness.Name(t))}, options...)...)
}

// waitNotReady waits until /readyz fails and names the cause.
func waitNotReady(t *testing.T, process *harness.Service, cause string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if page := process.WaitNotReady(t); !strings.Contains(page, cause) {
			return fmt.Errorf("/readyz says %q, want %q", page, cause)
		}
		return nil
	})
}
