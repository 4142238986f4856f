package clusterset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/traces"
	"pennant.dev/pennant/e2e/harness"
)

func TestAnnouncesMakeNoSpanAndAFailoverDoes(t *testing.T) {
	t.Parallel()
	collector, err := traces.Start()
	harness.Check(t, err)
	t.Cleanup(collector.Close)
	m := newMember(t, harness.Env(collector.Env(traces.HTTP)...))
	hub, standby := m.hub(t), m.standby(t)
	m.join(t, hub, standby)
	hub.waitRenewal(t)

	idle := time.Now()
	hub.waitRenewal(t)
	hub.Cut()
	// Spans arrive in order, so any of the idle time come before the failover's.
	harness.Eventually(t, func() error {
		spans := collector.Spans().Since(idle)
		i := slices.IndexFunc(spans, func(s traces.Span) bool { return strings.Contains(s.Attributes["pennant.causes"], "leader hub lost") })
		if i < 0 {
			return fmt.Errorf("no span names the lost leader: %v", spans)
		}
		if len(spans.Trace(spans[i].TraceID)) != len(spans) {
			return fmt.Errorf("there are spans outside the failover's trace: %v", spans)
		}
		if !slices.ContainsFunc(spans, func(s traces.Span) bool { return s.Name == "patch ClusterSet status" }) {
			return fmt.Errorf("the trace lacks the status write: %v", spans)
		}
		return nil
	})
}
