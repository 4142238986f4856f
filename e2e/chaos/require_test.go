package chaos_test

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

const (
	// settleWindow is how long writes must have paused for a run to count as over.
	settleWindow = 2 * time.Second
	// quietWindow is how long there must then be none. It spans a renewal of every
	// replica's Lease.
	quietWindow = 4 * time.Second
)

// incidental are the fields that tell when, or in how many writes, a state was reached.
var incidental = []string{
	"uid", "resourceVersion", "generation", "observedGeneration", "lastObservedGeneration", "managedFields",
	"creationTimestamp", "lastTransitionTime", "lastUpdateTime", "pennant.dev/applied-work", "touch-ts",
}

var uidInText = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// snapshot returns every field of the cluster's objects that is not incidental.
func (c *cluster) snapshot() map[string]any {
	all := map[string]any{}
	for key, object := range c.objects() {
		all[key] = essence(object.Object)
	}
	return all
}

func essence(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if strings.HasSuffix(text(value, "name"), "Generation") { // As feedback.
			return value["name"]
		}
		kept := map[string]any{}
		for key, field := range value {
			if !slices.Contains(incidental, key) {
				kept[key] = essence(field)
			}
		}
		if conditions, ok := kept["conditions"].([]any); ok {
			slices.SortFunc(conditions, func(a, b any) int {
				return cmp.Compare(text(a.(map[string]any), "type"), text(b.(map[string]any), "type"))
			})
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = essence(item)
		}
		return kept
	case string:
		return uidInText.ReplaceAllString(value, "UID")
	}
	return value
}

// requireEndState compares with the model, and with the snapshot of a run without faults if there is one.
func (c *cluster) requireEndState(t *testing.T, played script, want map[string]any) {
	t.Helper()
	harness.Check(t, await(t.Context(), func(context.Context) error {
		if err := c.matches(played[len(played)-1].outcome()); err != nil || want == nil {
			return err
		}
		if diff := gocmp.Diff(want, c.snapshot()); diff != "" {
			return fmt.Errorf("the end state differs (-without faults +with faults):\n%s", diff)
		}
		return nil
	}))
}

// changes matches the writes for this cluster, other than renewals and Events.
func (c *cluster) changes(r proxy.Request) bool {
	renewal := r.Resource == "leases" || r.Resource == "memberclusterannounces" && r.Verb == "patch"
	return proxy.Writes(r) && !renewal && r.Resource != "events" && c.concerns(r)
}

func (c *cluster) concerns(r proxy.Request) bool {
	named := clusterInName.FindString(r.Path)
	return named == c.Name || named == "" && clusterInName.FindString(string(r.Body)) == c.Name
}

func (c *cluster) noWritesSince(start time.Time) error {
	for name, r := range c.replicas {
		for _, p := range r.proxies {
			if writes := p.Requests(func(r proxy.Request) bool { return r.Time.After(start) }, c.changes); len(writes) > 0 {
				return fmt.Errorf("%s still writes: %v", name, writes[:min(len(writes), 5)])
			}
		}
	}
	return nil
}

func (c *cluster) settle(t *testing.T) {
	t.Helper()
	harness.Check(t, await(t.Context(), func(context.Context) error { return c.noWritesSince(time.Now().Add(-settleWindow)) }))
}

func (c *cluster) requireNoWrites(t *testing.T) {
	t.Helper()
	for _, r := range c.replicas {
		harness.Check(t, r.awaitReady(t.Context())) // A service that is down is quiet too.
	}
	c.settle(t)
	start := time.Now()
	time.Sleep(quietWindow)
	harness.Check(t, c.noWritesSince(start))
}

// allowedHistory returns every start and deletion of a workload that the steps
// ask for. A hook must go through all of its own; other workloads may skip some.
func (c *cluster) allowedHistory(steps script) map[string][]string {
	allowed := map[string][]string{}
	var before world
	for _, step := range steps {
		for _, ch := range step.changes {
			name, old, now := c.addonName(ch.addon), before.addons[ch.addon].workloads(), ch.after.addons[ch.addon].workloads()
			note := func(kind string, w workload, events ...string) {
				allowed[kind+" "+name+w.suffix] = append(allowed[kind+" "+name+w.suffix], events...)
			}
			// A new add-on may be seen before the edit of its template, which another watch brings.
			if last := before.addons[ch.addon]; !last.installed && last.image > 0 && len(now) > 0 {
				last.installed = true
				old = last.workloads()
				for _, w := range old {
					note("Deployment", w, w.image)
				}
			}
			for _, w := range old {
				if ch.redeploys || !slices.ContainsFunc(now, func(other workload) bool { return other.suffix == w.suffix }) {
					note("Deployment", w, deleted)
				}
			}
			for _, w := range now {
				if ch.redeploys || !slices.Contains(old, w) {
					note("Deployment", w, w.image)
				}
			}
			if ch.hooks && ch.addon == hooked {
				note("Job", hook, hook.image, deleted)
			}
			before = ch.after
		}
	}
	return allowed
}

func (c *cluster) requireNoHarm(t *testing.T, steps script) {
	t.Helper()
	history, allowed := c.witness.takeHistory(c.Name), c.allowedHistory(steps)
	for key, events := range history {
		if !isSubsequence(events, allowed[key]) {
			t.Errorf("%s was started and deleted as %q, and the script allows only %q", key, events, allowed[key])
		}
	}
	for key, events := range allowed {
		if len(history[key]) == 0 || strings.HasPrefix(key, "Job ") && len(history[key]) < len(events) {
			t.Errorf("%s was started and deleted as %q, and the script needs %q", key, history[key], events)
		}
	}
}

// requireOnlyLiveReplicas waits until the Leases of the agents that died are gone.
func (c *cluster) requireOnlyLiveReplicas(t *testing.T) {
	t.Helper()
	want := 0
	for _, r := range c.replicas {
		if r.namespace == c.AgentNamespace {
			want += len(r.running)
		}
	}
	harness.Check(t, await(t.Context(), func(ctx context.Context) error {
		leases, err := c.Managed.Kube.CoordinationV1().Leases(c.AgentNamespace).List(ctx, metav1.ListOptions{})
		if err == nil && len(leases.Items) != want {
			err = fmt.Errorf("%d replicas run, and %d have a Lease", want, len(leases.Items))
		}
		return err
	}))
}
