package applier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"pennant.dev/pennant/libs/applier/internal/contents"
	"pennant.dev/pennant/libs/applier/internal/object"
	"pennant.dev/pennant/libs/applier/internal/pruning"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/telemetry"
)

// finalizerGrace is how long an add-on's operator is kept, so that it can take
// its finalizers off the add-on's custom resources.
const finalizerGrace = 30 * time.Second

// Remove lets go of all the objects of a set, whose manifests it ignores. The
// inventory is not stored once it is done.
func (a *Applier) Remove(ctx context.Context, set Set) (Removal, error) {
	a.memory.begin(set, nil, nil, time.Now())
	if err := a.watch(ctx, set.Key, nil, set.Inventory); err != nil {
		return Removal{}, err
	}
	p, siblings := a.newPass(set), set.siblings(ctx)
	rest, waiting := pruning.Version{Manifests: siblings.Manifests}, time.Now().Before(siblings.Deadline)
	if !waiting {
		users := rest.Users()
		p.set.Keep = func(id manifest.ID) bool { return set.keeps(id) || users[id] != manifest.ID{} }
	}
	removal, err := p.removeAll(ctx, rest.Plan(set.Inventory, p.set.keeps), false)
	if removal.Done {
		a.Forget(set.Key)
		return removal, err
	}
	if waiting {
		removal.recheckAt(siblings.Deadline)
	}
	removal.recheckAt(p.pacer.recheckAt())
	return removal, errors.Join(err, p.books.save(ctx))
}

// removeAll carries out a plan, and takes what is done off the inventory.
func (p pass) removeAll(ctx context.Context, plan pruning.Plan, upgrading bool) (Removal, error) {
	removal := Removal{Done: len(plan.Notes) == 0}
	var failures []error
	// A namespace or CRD would take with it an object that is, or may be, paused.
	var doubt, operatorNeeded, jobRuns bool
	for _, step := range plan.Steps {
		stage := manifest.Stage(step.Resource)
		if doubt && stage == 0 || operatorNeeded && stage < manifest.CustomStage || jobRuns && stage < manifest.WorkloadStage {
			break
		}
		removed, err := p.removeOne(ctx, step, upgrading)
		if removed.Done {
			continue
		}
		removal.Done = false
		// A Job that may still run may need any of the accounts, rights and settings that were dropped with it.
		jobRuns = jobRuns || p.spares(step, upgrading) && step.Only == nil && removed.Terminating == nil
		what, custom := manifest.Describe(step.ID), p.set.Owner.AddOn != "" && stage == manifest.CustomStage && step.Only == nil
		switch going := removed.Terminating; {
		case awaitsObject(err):
			removal.Notes, doubt = append(removal.Notes, what+" is not removed: "+err.Error()), true
		case err != nil:
			err = fmt.Errorf("%s is not removed: %w", what, err)
			if removal.Notes, doubt = append(removal.Notes, err.Error()), true; !errors.As(err, &earlierError{}) {
				failures = append(failures, err)
			}
		case going == nil:
			doubt = doubt || step.Only == nil
			operatorNeeded = operatorNeeded || custom
		case len(going.GetFinalizers()) > 0:
			removal.Notes = append(removal.Notes, what+" is held by the finalizer "+strings.Join(going.GetFinalizers(), " and the finalizer "))
			if until := going.GetDeletionTimestamp().Add(finalizerGrace); custom && time.Now().Before(until) {
				operatorNeeded = true
				removal.recheckAt(until)
			}
		case step.Resource == "namespaces":
			removal.Notes = append(removal.Notes, what+" is held by the finalizer kubernetes, until it is empty")
		}
	}
	removal.Notes = append(removal.Notes, plan.Notes...)
	return removal, errors.Join(failures...)
}

// spares reports whether a step is for a Job that is allowed to finish.
func (p pass) spares(step pruning.Step, upgrading bool) bool {
	return upgrading && p.set.Owner.AddOn != "" && step.Run.Version != ""
}

// awaitsObject reports whether an error lasts until the object changes.
func awaitsObject(err error) bool {
	return errors.Is(err, ErrPaused) || errors.Is(err, object.ErrJobRunning)
}

// earlierError is why an earlier attempt failed, while another is under way.
type earlierError struct{ error }

func (p pass) removeOne(ctx context.Context, step pruning.Step, upgrading bool) (object.Removed, error) {
	key := objectKey{p.set.Key, step.ID}
	landed, busy := p.pacer.collect(key)
	if landed != nil {
		p.announceRemoval(ctx, step.ID, landed.removed)
	}
	// Only an end or a failure is still news: the object may have changed since.
	overtaken := landed != nil && awaitsObject(landed.err) && !p.memory.recall(key).history.SeenAt.Before(landed.began)
	if !busy && (landed == nil || landed.applied != nil || landed.err == nil && !landed.removed.Done || overtaken) {
		client := p.clientFor(p.set)
		stake := object.Stake{
			Name: step.Name, Owner: p.ownerOf(p.set), UID: step.UID, Keep: p.set.keeps(step.ID), Only: step.Only,
			SpareRunning: p.spares(step, upgrading),
			Dependent: contents.Search{
				Owner: p.ownerOf(p.set), Waived: p.set.DeletesContents, Upgrading: upgrading,
				Client: client, Metadata: p.options.Cluster.Metadata, Discovery: p.options.Cluster.Kube.Discovery(),
			}.Dependent,
		}
		previous := landed
		landed = p.pacer.fly(ctx, key, func(ctx context.Context) landing {
			// In a version that is no longer served, an object would only seem to be gone.
			resource, served, err := p.kinds.Serving(ctx, step.GroupVersionResource())
			if err != nil || !served {
				return landing{err: err, removed: object.Removed{Done: err == nil}}
			}
			stake.Client = client.Resource(resource).Namespace(step.Namespace)
			removed, err := object.Remove(ctx, stake)
			return landing{err: err, removed: removed}
		})
		if landed != nil {
			p.announceRemoval(ctx, step.ID, landed.removed)
		} else if previous != nil && previous.applied == nil {
			landed = previous
		}
	}
	if landed == nil {
		if err := p.memory.recall(key).removeErr; err != nil {
			return object.Removed{}, earlierError{err}
		}
		return object.Removed{}, nil
	}
	p.memory.update(key, func(known *recollection) { known.removeErr = landed.err })
	if landed.removed.Done {
		delete(p.books.entries, step.ID)
		if isAutoscaler(step.ID) && p.memory.revisitAutoscaled(p.set.Key) {
			p.options.OnChange(p.set.Key, telemetry.Because("an autoscaler was removed"))
		}
	}
	return landed.removed, landed.err
}

func (p pass) announceRemoval(ctx context.Context, id manifest.ID, removed object.Removed) {
	if removed.Changed != nil {
		telemetry.Changed(ctx, removed.Verb, removed.Changed)
		slog.InfoContext(ctx, "released", "object", manifest.Describe(id), "by", removed.Verb)
	}
	if removed.LeftFor.Name != "" {
		slog.WarnContext(ctx, "an object stays, because another that stays needs it", "object", manifest.Describe(id), "needed_by", manifest.Describe(removed.LeftFor))
	}
}
