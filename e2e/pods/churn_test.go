package pods

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
)

// pace is the shortest time between two changes of one flow.
const pace = 500 * time.Millisecond

// flow is one way in which a change travels through Pennant. Each stage must show
// every value, in order, and no other: so nothing is lost, and nothing is false.
type flow struct {
	name string
	// value is the value of a round. That of round 0 holds at the start.
	value  func(round int) string
	change func(ctx context.Context, value string) error
	// stages run from the cause to its last effect.
	stages []*timeline

	rounds  atomic.Int64
	longest atomic.Int64
}

func (f *flow) run(ctx context.Context) error {
	values := []string{f.value(0)}
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		values = append(values, f.value(len(values)))
		// The round in hand is finished even after a stop, so that it too is checked.
		if err := f.play(context.WithoutCancel(ctx), values); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		f.rounds.Add(1)
	}
}

func (f *flow) play(ctx context.Context, values []string) error {
	ctx, cancel := context.WithTimeout(ctx, harness.Timeout)
	defer cancel()
	if err := f.change(ctx, values[len(values)-1]); err != nil {
		return err
	}
	times := make([]time.Time, len(f.stages))
	err := devfleet.Until(ctx, func(context.Context) (err error) {
		for i, stage := range f.stages {
			if times[i], err = stage.check(values...); err != nil {
				return err
			}
		}
		return nil
	})
	if delay := int64(times[len(times)-1].Sub(times[0])); err == nil && delay > f.longest.Load() {
		f.longest.Store(delay)
	}
	return err
}

func alternate(values ...string) func(int) string {
	return func(round int) string { return values[round%len(values)] }
}

// readinessFlow passes through work-status and addon-deploy.
func (s *scenario) readinessFlow(t *testing.T) *flow {
	s.WaitCondition(t, ref.Addon(s.cluster, "flip"), "Available", "True", "")
	pods, err := s.podsOf(t.Context(), addonNamespace, "flip")
	harness.Check(t, err)
	return &flow{
		name:  "readiness to add-on status",
		value: alternate("True", "False"),
		change: func(ctx context.Context, value string) error {
			_, err := call(ctx, http.MethodPost, pods[0], "/ready/"+strconv.FormatBool(value == "True"))
			return err
		},
		stages: []*timeline{
			s.follow(t, ref.Deployment(addonNamespace, "flip"), func(deployment *unstructured.Unstructured) string {
				replicas, _, _ := unstructured.NestedInt64(deployment.Object, "status", "readyReplicas")
				return map[bool]string{true: "True", false: "False"}[replicas > 0]
			}),
			s.follow(t, ref.Addon(s.cluster, "flip"), condition("Available")),
		},
	}
}

// leaseFlow passes through addon-lease and addon-healthcheck.
func (s *scenario) leaseFlow(t *testing.T) *flow {
	label := func(cluster *unstructured.Unstructured) string {
		value := cluster.GetLabels()["feature.open-cluster-management.io/addon-blink"]
		return map[string]string{"available": "True", "unhealthy": "False", "unreachable": "Unknown"}[value]
	}
	s.WaitCondition(t, ref.Addon(s.cluster, "blink"), "Available", "Unknown", "")
	harness.WaitFor(t, s.Server, ref.Cluster(s.cluster), func(cluster *unstructured.Unstructured) error {
		if label(cluster) != "Unknown" {
			return errors.New("it has no label for blink")
		}
		return nil
	})
	leases := s.Kube.CoordinationV1().Leases(addonNamespace)
	return &flow{
		name:  "Lease to cluster label",
		value: alternate("Unknown", "True"),
		change: func(ctx context.Context, value string) error {
			if value == "Unknown" {
				return leases.Delete(ctx, "blink", metav1.DeleteOptions{})
			}
			_, err := leases.Create(ctx, &coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{Name: "blink"},
				Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
			}, metav1.CreateOptions{})
			return err
		},
		stages: []*timeline{
			s.follow(t, ref.Lease(addonNamespace, "blink"), func(lease *unstructured.Unstructured) string {
				return map[bool]string{true: "True", false: "Unknown"}[lease.GetUID() != ""]
			}),
			s.follow(t, ref.Addon(s.cluster, "blink"), condition("Available")),
			s.follow(t, ref.Cluster(s.cluster), label),
		},
	}
}

// configFlow passes through addon-deploy and work-apply.
func (s *scenario) configFlow(t *testing.T) *flow {
	t.Helper()
	s.WaitExists(t, ref.ConfigMap(addonNamespace, "steady"))
	config := ref.To("addon.open-cluster-management.io/v1alpha1", "AddOnDeploymentConfig", s.cluster, "steady")
	return &flow{
		name:  "config to applied object",
		value: strconv.Itoa,
		change: func(ctx context.Context, value string) error {
			return s.Client.Patch(ctx, config, fmt.Sprintf("spec: {customizedVariables: [{name: ROUND, value: %q}]}", value))
		},
		stages: []*timeline{
			s.follow(t, config, func(config *unstructured.Unstructured) string { return strconv.FormatInt(config.GetGeneration()-1, 10) }),
			s.follow(t, ref.ConfigMap(addonNamespace, "steady"), func(configMap *unstructured.Unstructured) string {
				round, _, _ := unstructured.NestedString(configMap.Object, "data", "round")
				return round
			}),
		},
	}
}

// churn keeps every flow changing, and watches the conditions that must stay True.
type churn struct {
	flows   []*flow
	steady  []*timeline
	failure atomic.Pointer[error]
	longest time.Duration
}

// startChurn runs until the test ends.
func (s *scenario) startChurn(t *testing.T) *churn {
	t.Helper()
	c := &churn{flows: []*flow{s.readinessFlow(t), s.leaseFlow(t), s.configFlow(t)}}
	for _, steady := range []struct {
		object    ref.Object
		condition string
	}{
		{ref.Addon(s.cluster, "steady"), "Available"},
		{ref.Addon(s.cluster, "steady-lease"), "Available"},
		{ref.Cluster(s.cluster), "ManagedClusterConditionAvailable"},
		{ref.Cluster(s.cluster), api.WorkStatusAvailable},
		{ref.ClusterSet(s.namespace, "fleet"), "Ready"},
	} {
		s.WaitCondition(t, steady.object, steady.condition, "True", "")
		c.steady = append(c.steady, s.follow(t, steady.object, condition(steady.condition)))
	}

	var running sync.WaitGroup
	for _, f := range c.flows {
		running.Go(func() {
			if err := f.run(t.Context()); err != nil {
				c.failure.CompareAndSwap(nil, &err)
			}
		})
	}
	t.Cleanup(func() {
		running.Wait()
		if err := c.check(); err != nil {
			t.Error(err)
		}
		var rounds int64
		for _, f := range c.flows {
			rounds += f.rounds.Load()
		}
		t.Logf("%d changes arrived; the longest delay was %s", rounds, c.longest)
	})
	return c
}

func (c *churn) check() error {
	if err := c.failure.Load(); err != nil {
		return *err
	}
	for _, line := range c.steady {
		if _, err := line.check("True"); err != nil {
			return err
		}
	}
	return nil
}

// keepsFlowing waits until a change made from now on has passed through each
// flow, and reports the longest delays since it was last called.
func (c *churn) keepsFlowing(t *testing.T) {
	t.Helper()
	// The round in hand does not count, as it began earlier.
	targets := make([]int64, len(c.flows))
	for i, f := range c.flows {
		targets[i] = f.rounds.Load() + 2
	}
	for i, f := range c.flows {
		// No deadline of its own: a flow that is stuck fails, and says where.
		harness.Check(t, devfleet.Until(t.Context(), func(context.Context) error {
			if f.rounds.Load() < targets[i] && c.check() == nil {
				return errors.New("waiting")
			}
			return nil
		}))
	}
	harness.Check(t, c.check())
	var delays []string
	for _, f := range c.flows {
		delay := time.Duration(f.longest.Swap(0)).Round(time.Millisecond)
		c.longest = max(c.longest, delay)
		delays = append(delays, fmt.Sprintf("%s %s", f.name, delay))
	}
	t.Log("longest delays:", strings.Join(delays, ", "))
}
