package harness

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/proxy"
)

// Service is one replica of a service. If its test fails, its log is printed.
type Service struct {
	*devfleet.Service
	// With Proxied, Proxy leads to the server that the service runs on. An
	// agent's HubProxy leads to its hub and its ManagedProxy to its cluster, which
	// is the same as Proxy unless the agent is hosted.
	Proxy, HubProxy, ManagedProxy *proxy.Proxy

	launch      launch
	kubeconfigs devfleet.Kubeconfigs
}

// Options returns what the service was started with.
func (s *Service) Options() devfleet.ServiceOptions { return s.launch.ServiceOptions }

// Replica starts another process with the same options, identity and proxies.
// For a replica with proxies of its own, call Start on its server or cluster.
func (s *Service) Replica(t testing.TB) *Service {
	t.Helper()
	return s.ReplicaFrom(t, s.launch.Root)
}

// ReplicaFrom is Replica with the program of another checkout, as for [From].
func (s *Service) ReplicaFrom(t testing.TB, root string) *Service {
	t.Helper()
	replica := *s
	replica.launch.Root = root
	var err error
	replica.Service, err = fleet.NewService(replica.launch.ServiceOptions, s.kubeconfigs)
	Check(t, err)
	t.Cleanup(replica.Kill)
	replica.report(t)
	replica.Start(t)
	return &replica
}

// report fails the test if the service crashed during it, and prints the end of
// the service's log if the test failed.
func (s *Service) report(t testing.TB) {
	start := len(s.Logs())
	t.Cleanup(func() {
		logs := s.Logs()[start:]
		if strings.Contains(logs, "\npanic: ") || strings.Contains(logs, "\nfatal error: ") {
			t.Errorf("%s crashed", s.Name)
		}
		if t.Failed() {
			t.Logf("log of %s:\n%s", s.Name, process.Tail(logs, 100))
		}
	})
}

// Start runs a service that has ended, and waits until it is ready.
func (s *Service) Start(t testing.TB) {
	t.Helper()
	Check(t, s.Service.Start())
	if !s.launch.noWait {
		s.WaitReady(t)
	}
}

// Stop sends SIGTERM, and fails unless the service then exits 0. Unlike Kill,
// it lets the replica hand its keys over at once.
func (s *Service) Stop(t testing.TB) {
	t.Helper()
	Check(t, s.Process().Stop())
}

// Restart stops the service, if it runs, and starts it again.
func (s *Service) Restart(t testing.TB) {
	t.Helper()
	if s.Process().Running() {
		s.Stop(t)
	}
	s.Start(t)
}

// Freeze suspends the process until Thaw.
func (s *Service) Freeze() { s.Process().Freeze() }

// Thaw resumes a frozen process.
func (s *Service) Thaw() { s.Process().Thaw() }

// WaitReady waits until /readyz passes.
func (s *Service) WaitReady(t testing.TB) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	defer cancel()
	Check(t, s.AwaitReady(ctx))
}

// WaitNotReady waits until /readyz answers with a failure, and returns the page.
func (s *Service) WaitNotReady(t testing.TB) (page string) {
	t.Helper()
	Eventually(t, func() (err error) {
		switch page, err = s.Fetch(t.Context(), "/readyz"); {
		case err == nil:
			return fmt.Errorf("%s is ready", s.Name)
		case page == "":
			return err
		}
		return nil
	})
	return page
}

// WaitExit waits until the service ends of itself, and returns its exit code.
func (s *Service) WaitExit(t testing.TB) int {
	t.Helper()
	Receive(t, s.Process().Done(), "the end of "+s.Name)
	return s.Process().ExitCode()
}

// WaitLog waits for a line of the log that holds all of the texts, and returns it.
func (s *Service) WaitLog(t testing.TB, texts ...string) (line string) {
	t.Helper()
	Eventually(t, func() error {
		for line = range strings.Lines(s.Logs()) {
			if containsAll(line, texts) {
				return nil
			}
		}
		return fmt.Errorf("%s has logged no line with %q", s.Name, texts)
	})
	return line
}

// Metric returns the sum of a metric's series that have all of the labels, each
// given as key=value. It is 0 if there are none.
func (s *Service) Metric(t testing.TB, name string, labels ...string) (sum float64) {
	t.Helper()
	page, err := s.Fetch(t.Context(), "/metrics")
	Check(t, err)
	var pairs []string
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		pairs = append(pairs, ","+key+"="+strconv.Quote(value))
	}
	for line := range strings.Lines(page) {
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+"{") {
			continue
		}
		if containsAll(strings.Replace(line, "{", ",", 1), pairs) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			Check(t, err)
			sum += value
		}
	}
	return sum
}

func containsAll(line string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) })
}
