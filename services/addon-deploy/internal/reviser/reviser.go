// Package reviser records an AddOnRevision for each fleet-wide change to an add-on that
// has an AddOnRollout, and clears it all away once the rollout is deleted and keeps
// nothing back. It is sharded by add-on. Which cluster gets a revision is not decided here.
package reviser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// gather makes one revision of the edits that one "kubectl apply" sends.
const gather = 250 * time.Millisecond

// Pinner is a source whose configs refer to more than themselves.
type Pinner interface {
	// Pin makes sure that what a config refers to stays as it is, using what the add-on's
	// revisions have pinned where it can. Its errors are those of a rendering.
	Pin(ctx context.Context, addon string, c config.Config, revisions []*v1alpha1.AddOnRevision) (revision.Pins, error)
	// Keep keeps what an add-on's revisions have pinned, in the name of some owners, and
	// lets go of the rest.
	Keep(ctx context.Context, addon string, revisions []*v1alpha1.AddOnRevision, owners []metav1.OwnerReference) error
}

// Reviser is the controller.
type Reviser struct {
	hub     *hub.Hub
	mode    mode.Mode
	sources []source.Source
	pinner  Pinner
	queue   *queue.Queue[string]
	// fleets follows the add-ons that have a rollout or a ledger.
	fleets *informer.Named[*hub.AddOn]

	patchRevision *patcher.Patcher[*v1alpha1.AddOnRevision]
	patchLedger   *patcher.Patcher[*v1alpha1.AddOnLedger]
}

// Setup registers the controller with svc. The hub must watch rollouts.
func Setup(svc *app.Service, h *hub.Hub, m mode.Mode, sources []source.Source, pinner Pinner) *Reviser {
	rollouts := h.Rollouts
	r := &Reviser{
		hub: h, mode: m, sources: sources, pinner: pinner,
		patchRevision: patcher.NewFixed(rollouts.Clients.Revisions, rollouts.Revisions),
		patchLedger:   patcher.NewFixed(rollouts.Clients.Ledgers, rollouts.Ledgers),
	}
	r.queue = app.Queue(svc, queue.Controller[string]{
		Name:      "revision",
		Reconcile: r.reconcile,
		Keys:      r.keys,
		ShardKey:  func(name string) string { return "revision/" + name }, // No cluster has such a name.
		Forget:    func(name string) { r.fleets.Forget(name) },
	})
	r.fleets = h.Fleets(svc, trimAddOn, r.queue.Add)
	rollouts.Declared.OnChange(func(change informer.Change[*v1alpha1.AddOnRollout]) {
		if change.Added() || change.Deleted() {
			r.queue.Add(change.Object().Name, change.Observed())
		}
	})
	rollouts.Ledgers.OnChange(func(change informer.Change[*v1alpha1.AddOnLedger]) {
		if change.Added() || change.Deleted() || change.Old.Spec.Stage != change.New.Spec.Stage {
			r.queue.AddAfter(change.Object().Name, gather, change.Observed())
		}
	})
	rollouts.Revisions.OnChange(func(change informer.Change[*v1alpha1.AddOnRevision]) {
		r.queue.AddAfter(change.Object().Spec.AddOn, gather, change.Observed())
	})
	h.Definitions.OnChange(func(change informer.Change[*hub.Definition]) {
		if hub.DefinitionChanged(change, append(revision.Annotations, api.ManagedAnnotation)...) {
			r.soon(change.Object().Name, change.Observed())
		}
	})
	r.fleets.OnChange(func(change informer.Change[*hub.AddOn]) {
		_, defined := h.Definitions.Get("", change.Object().Name)
		edited := change.Added() || change.Deleted() || change.Old.Generation != change.New.Generation
		if change.Deleted() && !defined || edited && (namesConfigs(change.Old) || namesConfigs(change.New)) {
			r.soon(change.Object().Name, change.Observed())
		}
	})
	h.Configs.OnChange(r.ConfigChanged)
	h.OnSight(r.queue.AddAll)
	return r
}

func namesConfigs(addon *hub.AddOn) bool { return addon != nil && len(addon.Spec.Configs) > 0 }

func trimAddOn(addon *hub.AddOn) {
	*addon = hub.AddOn{
		ObjectMeta: metav1.ObjectMeta{Namespace: addon.Namespace, Name: addon.Name, UID: addon.UID, ResourceVersion: addon.ResourceVersion, Generation: addon.Generation},
		Spec:       addon.Spec,
	}
}

// ConfigChanged looks at the add-ons that use a config, as it or something behind it has changed.
func (r *Reviser) ConfigChanged(ref config.Ref, cause telemetry.Cause) {
	for _, cma := range r.hub.Definitions.ByIndex(hub.ByConfig, ref.Key()) {
		r.soon(cma.Name, cause)
	}
	for _, addon := range r.fleets.ByIndex(hub.ByConfig, ref.Key()) {
		r.soon(addon.Name, cause)
	}
}

func (r *Reviser) soon(name string, cause telemetry.Cause) {
	if len(r.owners(name)) > 0 {
		r.queue.AddAfter(name, gather, cause)
	}
}

func (r *Reviser) keys() []string {
	names := slices.Concat(r.hub.Rollouts.Declared.Names(), r.hub.Rollouts.Ledgers.Names())
	for _, stored := range r.hub.Rollouts.Revisions.List() {
		names = append(names, stored.Spec.AddOn)
	}
	return names
}

// owners returns references to those of an add-on's rollout and ledger that exist.
func (r *Reviser) owners(name string) (owners []metav1.OwnerReference) {
	add := func(kind string, object metav1.Object) {
		owners = append(owners, metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: name, UID: object.GetUID()})
	}
	if rollout, ok := r.hub.Rollouts.Declared.Get("", name); ok {
		add("AddOnRollout", rollout)
	}
	if ledger, ok := r.hub.Rollouts.Ledgers.Get("", name); ok {
		add("AddOnLedger", ledger)
	}
	return owners
}

func (r *Reviser) reconcile(ctx context.Context, name string) (queue.Result, error) {
	if len(r.owners(name)) == 0 {
		r.fleets.Forget(name)
	} else if !r.fleets.Follow(name) {
		return queue.Done, nil
	}
	if r.hub.Blind() {
		return queue.Done, nil
	}
	var err error
	if _, declared := r.hub.Rollouts.Declared.Get("", name); declared {
		err = r.record(ctx, name)
	} else {
		err = r.clear(ctx, name)
	}
	// A source that is pending says when it is no longer.
	if err != nil && !errors.Is(err, source.ErrPending) {
		return queue.Done, err
	}
	return queue.Done, r.pinner.Keep(ctx, name, r.hub.Rollouts.Of(name), r.owners(name))
}

// record creates the next revision, if one is due. Its name is its number, so of two
// replicas that race, one looks again.
func (r *Reviser) record(ctx context.Context, name string) error {
	d, err := r.draft(ctx, name)
	if err != nil || d == nil || revision.Compare(d.spec, d.last) == revision.Same {
		return err
	}
	if err := r.confirm(ctx, d); err != nil {
		return err
	}
	if d.last != nil {
		d.spec.Number = d.last.Number
	}
	var good int64
	if ledger, ok := r.hub.Rollouts.Ledgers.Get("", name); ok {
		d.spec.Number, good = max(d.spec.Number, ledger.Spec.Target), ledger.Spec.Good // No number is used twice.
	}
	d.spec.Number++
	d.spec.Changes = revision.ChangesSince(d.spec, r.hub.Rollouts.Of(name), good)
	next := &v1alpha1.AddOnRevision{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.RevisionName(name, d.spec.Number)}, Spec: d.spec}
	if _, err = r.patchRevision.Create(ctx, next); apierrors.IsAlreadyExists(err) {
		return hub.Behind("AddOnRevision " + next.Name)
	}
	return err
}

// clear deletes what a deleted AddOnRollout has left, unless that would release a revision.
func (r *Reviser) clear(ctx context.Context, name string) error {
	ledger, kept := r.hub.Rollouts.Ledgers.Get("", name)
	revisions := r.hub.Rollouts.Of(name)
	if !kept && len(revisions) == 0 {
		return nil
	}
	if kept {
		if needed, err := r.keepsBack(ctx, name, ledger.Spec, revisions); needed || err != nil {
			return err
		}
	}
	_, err := r.hub.Rollouts.Clients.Rollouts.Get(ctx, name, metav1.GetOptions{})
	if err := hub.ConfirmAbsent("AddOnRollout "+name, err); err != nil {
		return err
	}
	if kept {
		return r.patchLedger.Delete(ctx, ledger) // Its event brings us back, when no add-on needs the rest.
	}
	_, err = r.hub.Rollouts.Clients.Ledgers.Get(ctx, name, metav1.GetOptions{})
	if err := hub.ConfirmAbsent("AddOnLedger "+name, err); err != nil {
		return err
	}
	for _, stored := range revisions {
		if err := r.patchRevision.Delete(ctx, stored); err != nil {
			return fmt.Errorf("clearing the rollout of %s: %w", name, err)
		}
	}
	return nil
}

// keepsBack reports whether the add-on's configs are still a revision that has not passed
// its waves. The next edit ends that, and goes to every cluster at once.
func (r *Reviser) keepsBack(ctx context.Context, name string, ledger v1alpha1.Ledger, revisions []*v1alpha1.AddOnRevision) (bool, error) {
	if len(revisions) == 0 || ledger.Stage == v1alpha1.StageAdopting ||
		ledger.Stage == v1alpha1.StageComplete && ledger.Target >= revisions[len(revisions)-1].Spec.Number {
		return false, nil
	}
	switch d, err := r.draft(ctx, name); {
	case err != nil:
		return true, err
	case d == nil:
		return len(r.fleets.ByIndex(hub.ByName, name)) > 0, nil
	case d.spec.Problem != "" || revision.Compare(d.spec, d.lastWhole) != revision.Edited:
		return true, nil
	default:
		return false, r.confirm(ctx, d)
	}
}
