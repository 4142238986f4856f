package besidestock_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pennant.dev/pennant/e2e/harness"
)

// Stock's agents use client certificates, which no proxy can pass on. So it is
// the hub's audit log that shows who wrote what.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ["system:open-cluster-management:` + edge + `"]}
- level: Metadata
  verbs: [create, update, patch, delete]
  resources: [{group: addon.open-cluster-management.io}, {group: work.open-cluster-management.io}, {group: rbac.authorization.k8s.io}]`

const (
	// statusInterval is how often stock's work agent looks at each work.
	statusInterval = time.Second
	// window spans several of those passes.
	window = 4 * statusInterval
)

type request struct {
	Verb, RequestURI, UserAgent string
	ObjectRef                   struct{ Resource, Namespace, Name string }
	ResponseStatus              struct{ Code int }
	StageTimestamp              time.Time
}

func (r request) String() string {
	return fmt.Sprintf("%s: %s %s -> %d", r.UserAgent, r.Verb, r.RequestURI, r.ResponseStatus.Code)
}

func (r request) by(program string) bool { return strings.HasPrefix(r.UserAgent, program+"/") }

// requests returns those of the hub's requests that hold all of the texts.
func (f *stockFleet) requests(t *testing.T, texts ...string) (requests []request) {
	t.Helper()
	log, err := os.ReadFile(f.auditLog)
	harness.Check(t, err)
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		if !slices.ContainsFunc(texts, func(text string) bool { return !bytes.Contains(line, []byte(text)) }) {
			var r request
			harness.Check(t, json.Unmarshal(line, &r))
			requests = append(requests, r)
		}
	}
	return requests
}

// writes returns the attempts, by anyone, to write an object whose name holds name.
func (f *stockFleet) writes(t *testing.T, name string, since time.Time) []request {
	t.Helper()
	return slices.DeleteFunc(f.requests(t, name), func(r request) bool {
		return r.StageTimestamp.Before(since) || !strings.Contains(r.ObjectRef.Name, name) || r.ObjectRef.Resource == "events" ||
			!slices.Contains([]string{"create", "update", "patch", "delete"}, r.Verb)
	})
}

// settle waits until nobody has written such an object for a whole window.
func (f *stockFleet) settle(t *testing.T, name string) {
	t.Helper()
	start := time.Now()
	harness.Eventually(t, func() error {
		if writes := f.writes(t, name, time.Now().Add(-window)); len(writes) > 0 || time.Since(start) < window {
			return fmt.Errorf("writes go on: %v", writes)
		}
		return nil
	})
	if len(f.writes(t, name, time.Time{})) == 0 {
		t.Fatalf("the audit log shows no write at all of %s", name)
	}
}
