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

	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/services/work-apply/internal/manifest"
	"pennant.dev/pennant/services/work-apply/internal/record"
)

// refusal is a reason not to apply a work that only an event can end.
type refusal struct{ error }

// claim returns the work's record, which it creates or takes over as needed.
func (c *controller) claim(ctx context.Context, work *workv1.ManifestWork, manifests []*manifest.Manifest) (*record.Record, error) {
	r := c.agent.Pick(c.records.ByIndex(byWork, work.Name))
	if r != nil && r.DeletionTimestamp != nil {
		return nil, c.awaitRecordGone(ctx, work, r)
	}
	if r == nil {
		return c.createRecord(ctx, work, manifests)
	}
	if c.agent.Doubts(r, work) {
		// Far more often than the hub, it is our cache that is behind the record.
		if err := c.hub.confirm(ctx, work); err != nil {
			return nil, err
		}
		slog.WarnContext(ctx, "the work is not the one that was applied, so nothing that it lacks will be removed", "record", r.Name)
	}
	key, takeover := contested{work: work.Name}, !c.agent.Owns(r)
	if takeover && c.contests.Check(key, "", time.Now()).Active() {
		return nil, fmt.Errorf("agent %q keeps taking AppliedManifestWork %s back: stop stock OCM's work agent", r.Spec.AgentID, r.Name)
	}
	claimed, err := c.patchRecord.Patch(ctx, r, func(r *record.Record) { c.agent.Claim(r, work, manifests) })
	if err == nil && takeover {
		c.contests.Wrote(key, "", time.Now())
		slog.InfoContext(ctx, "took over from another work agent", "record", r.Name, "agent", r.Spec.AgentID)
	}
	return claimed, err
}

func (c *controller) createRecord(ctx context.Context, work *workv1.ManifestWork, manifests []*manifest.Manifest) (*record.Record, error) {
	if len(work.Name) > record.MaxWorkName {
		return nil, refusal{fmt.Errorf("its name has %d characters, and the limit is %d", len(work.Name), record.MaxWorkName)}
	}
	if other, taken := c.records.Get("", c.agent.Name(work.Name)); taken && !c.agent.MayClaim(other) {
		return nil, refusal{fmt.Errorf("AppliedManifestWork %s belongs to agent %q: if that was this cluster, pass it as --agent-id", other.Name, other.Spec.AgentID)}
	}
	return c.patchRecord.Create(ctx, c.agent.New(work, manifests...))
}

// awaitRecordGone honours the deletion of a record by hand. Objects that named
// it as their owner now would be collected with it, so applying has to wait.
func (c *controller) awaitRecordGone(ctx context.Context, work *workv1.ManifestWork, r *record.Record) error {
	if err := c.hub.confirm(ctx, work); err != nil {
		return err
	}
	out, err := c.dissolve(ctx, r, work)
	if err != nil {
		return err
	}
	if out.done && !slices.ContainsFunc(r.Finalizers, func(f string) bool { return f != workv1.AppliedManifestWorkFinalizer }) {
		return apierrors.NewConflict(kubeclient.AppliedManifestWorks.GroupResource(), r.Name, errors.New("it has just gone"))
	}
	text := "waiting until its AppliedManifestWork, which is being deleted, is gone"
	if len(out.notes) > 0 {
		text += "; " + out.notes[0]
	}
	return refusal{errors.New(text)}
}
