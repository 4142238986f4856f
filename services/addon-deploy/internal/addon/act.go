package addon

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
)

// carryOut does what a plan says, and returns when to look again. What the hub
// refuses goes into the status and stops no later step. Any other error says
// nothing about the add-on, and ends the attempt.
func (c *Controller) carryOut(ctx context.Context, plan decide.Plan, seen observation) (recheck time.Time, err error) {
	if err := c.confirm(ctx, plan, seen.AddOn); err != nil {
		return time.Time{}, err
	}
	addon, err := c.setMetadata(ctx, plan, seen.AddOn)
	if err != nil {
		return time.Time{}, err
	}
	registered, setback := c.register(ctx, plan.Registration, addon)
	changed, err := c.changeWorks(ctx, plan.Changes, addon, seen.works)
	if err != nil {
		return time.Time{}, err
	}
	outcome := decide.Outcome{AddOn: addon, Works: seen.Works, Refused: changed.refused, Registered: registered}
	if !plan.Idle() {
		outcome.Works = c.hub.WorksOf(keyOf(addon)).All
	}
	if addon, err = c.report(ctx, plan, outcome, seen); err != nil {
		return time.Time{}, err
	}
	if err := c.letGo(ctx, plan.Departure, addon, seen.works); err != nil {
		return time.Time{}, err
	}
	for _, refusal := range changed.refused {
		setback = errors.Join(setback, refusal.Err)
	}
	return decide.Earlier(plan.RecheckAt, changed.yieldUntil), setback
}

// confirm asks the hub about what the plan must not take from a cache.
func (c *Controller) confirm(ctx context.Context, plan decide.Plan, addon *hub.AddOn) error {
	for _, name := range plan.AbsentClusters {
		_, err := c.readCluster(ctx, name)
		if err := hub.ConfirmAbsent("cluster "+name, err); err != nil {
			return err
		}
	}
	if !plan.ConfirmAddOn && !plan.ConfirmStep {
		return nil
	}
	live, err := c.readAddOn(ctx, keyOf(addon))
	switch {
	case err != nil:
		return fmt.Errorf("reading add-on %s: %w", keyOf(addon), err)
	case plan.ConfirmAddOn && live.ResourceVersion != addon.ResourceVersion,
		live.Annotations[api.HookStepAnnotation] != addon.Annotations[api.HookStepAnnotation]:
		return hub.Behind("add-on " + keyOf(addon).String())
	}
	return nil
}

func (c *Controller) setMetadata(ctx context.Context, plan decide.Plan, addon *hub.AddOn) (*hub.AddOn, error) {
	if plan.Metadata == nil {
		return addon, nil
	}
	return c.hub.PatchAddOn.Patch(ctx, addon, func(addon *hub.AddOn) {
		addon.ObjectMeta = *plan.Metadata.DeepCopy()
		shard.Label(addon, addon.Namespace)
	})
}

// register returns what to report, and what to try again.
func (c *Controller) register(ctx context.Context, planned *decide.Registration, addon *hub.AddOn) (*status.Registered, error) {
	if planned == nil {
		return nil, nil
	}
	outcome := &status.Registered{BindError: planned.Invalid}
	if planned.Invalid != nil {
		return outcome, nil //nolint:nilerr // Only a new template cures it.
	}
	if planned.Bind {
		outcome.Plan, outcome.BindError = &planned.Plan, c.registrar.Bind(ctx, addon, planned.Plan)
	}
	outcome.RequestError = c.registrar.Answer(ctx, planned.Plan)
	err := errors.Join(outcome.BindError, outcome.RequestError)
	if err == nil {
		return outcome, nil
	}
	if apierrors.IsConflict(outcome.BindError) || apierrors.IsConflict(outcome.RequestError) {
		outcome = nil // A cache is behind, which is nothing to report.
	}
	return outcome, fmt.Errorf("registering %s: %w", keyOf(addon), err)
}

// report writes the add-on's status.
func (c *Controller) report(ctx context.Context, plan decide.Plan, outcome decide.Outcome, seen observation) (*hub.AddOn, error) {
	updated := plan.Status(outcome)
	if status.MarkedLost(&outcome.AddOn.Status) && !status.MarkedLost(updated) && seen.Cluster != nil {
		// Whoever marked the add-on may have seen the cluster's loss before we did.
		live, err := c.readCluster(ctx, seen.Cluster.Name)
		if err != nil {
			return nil, fmt.Errorf("reading cluster %s: %w", seen.Cluster.Name, err)
		}
		if heartbeat.Lost(live) {
			return nil, hub.Behind("cluster " + live.Name)
		}
	}
	progress, why := verdict.ProgressOf(&hub.AddOn{Status: *updated})
	telemetry.Awaits(ctx, readiness.Report{Progress: progress, ProgressCause: readiness.Cause{Reason: readiness.Reason(why.Reason)}}.Awaited())
	return c.hub.PatchAddOn.Status(ctx, outcome.AddOn, func(addon *hub.AddOn) { addon.Status = *updated })
}

func (c *Controller) letGo(ctx context.Context, departure *decide.Departure, addon *hub.AddOn, existing hub.WorkSet) error {
	if departure == nil {
		return nil
	}
	addon, err := c.hub.PatchAddOn.RemoveFinalizers(ctx, addon, departure.First...)
	if err != nil {
		return err
	}
	for _, work := range departure.Works {
		if err := c.hub.PatchWork.Delete(ctx, existing.Cached[work]); err != nil {
			return err
		}
	}
	_, err = c.hub.PatchAddOn.RemoveFinalizers(ctx, addon, departure.Last...)
	return err
}
