// Package rollout is the controller of each AddOnRollout, sharded by add-on. It observes
// the caches, leaves the decision to package decide, and carries that out.
package rollout

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-rollout/internal/decide"
)

// countsInterval is how often a status is written in which only counts have changed.
const countsInterval = time.Second

type controller struct {
	*hub
	events *events.Recorder
	queue  *queue.Queue[string]
	// besideStock says that only add-ons which are handed to Pennant can be paced.
	besideStock bool
	// reported has the time of each rollout's last status write.
	reported sync.Map
	rests    rests
	// sighted is when the caches last became current.
	sighted atomic.Pointer[time.Time]
}

// Setup registers the controller with svc.
func Setup(ctx context.Context, svc *app.Service) error {
	c := &controller{events: svc.Events(svc.Hub), besideStock: svc.Mode != app.Standalone}
	h, err := watch(ctx, svc, func(name string) { c.queue.Add(name, telemetry.Because("the add-on's clusters are listed")) })
	if err != nil {
		return err
	}
	c.hub, c.queue = h, app.Queue(svc, queue.Controller[string]{Name: "rollout", Reconcile: c.reconcile, Keys: h.rollouts.Names, Forget: h.addons.Forget})
	c.follow()
	return prometheus.Register(census{h, c.queue.Owns})
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	// Without its AddOnRollout a ledger stands still, until addon-deploy clears it.
	rollout, exists := c.rollouts.Get("", name)
	if !exists || rollout.DeletionTimestamp != nil {
		c.reported.Delete(name)
		c.rests.ends.Delete(name)
		c.addons.Forget(name)
		return queue.Done, nil
	}
	if !c.addons.Follow(name) || c.blind() {
		return queue.Done, nil
	}
	now := time.Now()
	ledger, _ := c.ledgers.Get("", name)
	seen := c.observe(rollout, ledger, now)
	plan := decide.Rollout(seen, now)
	if rest := c.rests.left(name); rest > 0 && ledger != nil && plan.Ledger != nil && routine(ledger.Spec, *plan.Ledger) {
		return queue.After(rest).Unfinished(), nil
	}
	c.rests.begin(name, afterDecision*time.Since(now))
	step := c.traceStep(ctx, seen, ledger, plan.Ledger)
	written, err := c.record(ctx, name, ledger, plan.Ledger, step.mark)
	if err != nil {
		return queue.Done, err
	}
	step.recorded(ctx, written)
	if len(seen.OldDeployers) > 0 {
		c.queue.AddAfter(name, leasePoll, telemetry.Because("a Lease of addon-deploy may have expired"))
	}
	return queue.At(plan.RecheckAt), errors.Join(c.report(ctx, rollout, plan.Status, step, now), c.prune(ctx, name, plan.Prune))
}

// record writes the ledger, under the version that the decision was made on. That is
// what makes a rollout exact between replicas: of two that race, one decides again.
func (c *controller) record(
	ctx context.Context, name string, current *v1alpha1.AddOnLedger, next *v1alpha1.Ledger, mark func(*v1alpha1.AddOnLedger),
) (*v1alpha1.AddOnLedger, error) {
	edit := func(ledger *v1alpha1.AddOnLedger) {
		ledger.Spec = *next
		mark(ledger)
	}
	switch {
	case next == nil:
		return current, nil
	case current == nil:
		first := &v1alpha1.AddOnLedger{ObjectMeta: metav1.ObjectMeta{Name: name}}
		edit(first)
		return c.patchLedger.Create(ctx, first)
	}
	defer func(start time.Time) { c.rests.begin(name, afterWrite*time.Since(start)) }(time.Now())
	return c.patchLedger.Patch(ctx, current, edit)
}

func (c *controller) report(ctx context.Context, rollout *v1alpha1.AddOnRollout, status v1alpha1.AddOnRolloutStatus, step *tracedStep, now time.Time) error {
	if last, ok := c.reported.Load(rollout.Name); ok && sameHeadline(rollout.Status, status) {
		if wait := last.(time.Time).Add(countsInterval).Sub(now); wait > 0 {
			c.queue.AddAfter(rollout.Name, wait, telemetry.Because("counts are to be reported"))
			return nil
		}
	}
	step.noteStay(rollout.Status, &status, now)
	written, err := c.patchRollout.Status(ctx, rollout, func(rollout *v1alpha1.AddOnRollout) { rollout.Status = status })
	if err == nil && written != rollout {
		c.reported.Store(rollout.Name, now)
		c.announce(rollout.Status, written)
		step.reported(ctx, rollout.Status, status)
	}
	return err
}

func sameHeadline(a, b v1alpha1.AddOnRolloutStatus) bool {
	return a.Phase == b.Phase && a.Wave == b.Wave && a.Attempt == b.Attempt && a.ObservedGeneration == b.ObservedGeneration &&
		slices.EqualFunc(a.Conditions, b.Conditions, func(x, y metav1.Condition) bool { return x.Reason == y.Reason })
}

func (c *controller) prune(ctx context.Context, name string, numbers []int64) error {
	var errs []error
	for _, number := range numbers {
		if revision, ok := c.revisions.Get("", v1alpha1.RevisionName(name, number)); ok {
			errs = append(errs, c.patchRevision.Delete(ctx, revision))
		}
	}
	return errors.Join(errs...)
}
