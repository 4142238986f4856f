package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/applied"
)

// refusal is a reason not to apply a work that only an event can end.
type refusal struct{ error }

// adopt returns the work's AppliedManifestWork, which it creates or takes over as needed.
func (c *controller) adopt(ctx context.Context, work *workv1.ManifestWork, manifests []*manifest.Manifest, how ruling) (*applied.Work, error) {
	aw := c.agent.Pick(c.appliedWorks.ByIndex(byWork, work.Name))
	if aw != nil && how.doubted && holdsOtherHooks(aw, work) {
		var err error
		if aw, err = c.terminate(ctx, aw); err != nil {
			return nil, err
		}
	}
	if aw != nil && aw.DeletionTimestamp != nil {
		return nil, c.awaitAppliedWorkGone(ctx, work, aw)
	}
	if aw == nil {
		return c.createAppliedWork(ctx, work, manifests)
	}
	if c.agent.Doubts(aw, work) {
		// Far more often than the hub, it is our cache that is behind the applied work.
		if err := c.hub.confirm(ctx, work); err != nil {
			return nil, err
		}
		slog.WarnContext(ctx, "the work is not the one that was applied: the hub was restored or replaced", "appliedWork", aw.Name)
	}
	takeover := !c.agent.Owns(aw)
	if takeover && c.takeovers.Check(work.Name, "", time.Now()).Active() {
		return nil, fmt.Errorf("agent %q keeps taking AppliedManifestWork %s back: stop stock OCM's work agent", aw.Spec.AgentID, aw.Name)
	}
	adopted, err := c.patchApplied.Patch(ctx, aw, func(aw *applied.Work) {
		_, kept := applied.Leftovers(aw, manifests)
		switch c.agent.Adopt(aw, work, manifests); {
		case how.chosen, how.continued && len(kept) == 0:
			applied.GiveUpKept(aw)
		case how.doubted && !how.inForce && !c.isHook(work.Name):
			applied.KeepLeftovers(aw, manifests)
		}
	})
	if err == nil && takeover {
		c.takeovers.Wrote(work.Name, "", time.Now())
		slog.InfoContext(ctx, "took over from another work agent", "appliedWork", aw.Name, "agent", aw.Spec.AgentID)
	}
	return adopted, err
}

func (c *controller) createAppliedWork(ctx context.Context, work *workv1.ManifestWork, manifests []*manifest.Manifest) (*applied.Work, error) {
	if len(work.Name) > applied.MaxWorkName {
		return nil, refusal{fmt.Errorf("its name has %d characters, and the limit is %d", len(work.Name), applied.MaxWorkName)}
	}
	if other, taken := c.appliedWorks.Get("", c.agent.Name(work.Name)); taken && !c.agent.MayAdopt(other) {
		return nil, refusal{fmt.Errorf("AppliedManifestWork %s belongs to agent %q: if that was this cluster, pass it as --agent-id", other.Name, other.Spec.AgentID)}
	}
	return c.patchApplied.Create(ctx, c.agent.New(work, manifests...))
}

// awaitAppliedWorkGone honours the deletion of an applied work by hand. Objects that named
// it as their owner now would be collected with it, so applying has to wait.
func (c *controller) awaitAppliedWorkGone(ctx context.Context, work *workv1.ManifestWork, aw *applied.Work) error {
	if err := c.hub.confirm(ctx, work); err != nil {
		return err
	}
	out, err := c.dissolve(ctx, aw, work)
	if !out.RecheckAt.IsZero() {
		c.queue.AddAfter(work.Name, time.Until(out.RecheckAt), telemetry.Because("a removal waited"))
	}
	if err != nil {
		return err
	}
	if out.Done && !slices.ContainsFunc(aw.Finalizers, func(f string) bool { return f != workv1.AppliedManifestWorkFinalizer }) {
		return apierrors.NewConflict(kubeclient.AppliedManifestWorks.GroupResource(), aw.Name, errors.New("it has just gone"))
	}
	if !out.Done && len(out.Notes) == 0 {
		return apierrors.NewConflict(kubeclient.AppliedManifestWorks.GroupResource(), aw.Name, errors.New("its objects are still being removed"))
	}
	text := "waiting until its AppliedManifestWork, which is being deleted, is gone"
	if len(out.Notes) > 0 {
		text += "; " + out.Notes[0]
	}
	return refusal{errors.New(text)}
}
