package hub

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/libs/traceid"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/libs/waves"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
)

// Rollouts knows which revision each add-on may have. A nil store paces none, and nor
// does one on a hub that lacks the CRDs.
type Rollouts struct {
	Clients   waves.Clients
	Declared  *informer.Cache[*v1alpha1.AddOnRollout]
	Ledgers   *informer.Cache[*v1alpha1.AddOnLedger]
	Revisions *informer.Cache[*v1alpha1.AddOnRevision]

	addons *informer.Cache[*AddOn]
	// grants and loaded spare an object from being read for every event in the fleet.
	grants memo[*v1alpha1.AddOnLedger, grants]
	loaded memo[*v1alpha1.AddOnRevision, loaded]
}

type loaded struct {
	revision *revision.Revision
	err      error
}

// WatchRollouts makes the hub follow AddOnRollouts. It is for use during setup.
func (h *Hub) WatchRollouts(svc *app.Service) error {
	clients, err := waves.NewClients(svc.Hub)
	if err != nil {
		return err
	}
	served := func(resource schema.GroupVersionResource) func(context.Context) (bool, error) {
		return func(ctx context.Context) (bool, error) { return app.Served(ctx, svc.Hub, resource) }
	}
	r := &Rollouts{Clients: clients, addons: h.AddOns}
	r.Declared = informer.New(informer.Optional(clients.Rollouts, &v1alpha1.AddOnRolloutList{}, served(v1alpha1.AddOnRollouts)),
		informer.Options[*v1alpha1.AddOnRollout]{Trim: func(r *v1alpha1.AddOnRollout) { *r = v1alpha1.AddOnRollout{ObjectMeta: r.ObjectMeta} }})
	r.Ledgers = informer.New(informer.Optional(clients.Ledgers, &v1alpha1.AddOnLedgerList{}, served(v1alpha1.AddOnLedgers)),
		informer.Options[*v1alpha1.AddOnLedger]{})
	r.Revisions = informer.New(informer.Optional(clients.Revisions, &v1alpha1.AddOnRevisionList{}, served(v1alpha1.AddOnRevisions)),
		informer.Options[*v1alpha1.AddOnRevision]{Indexes: map[string]func(*v1alpha1.AddOnRevision) []string{byAddOn: waves.AddOnOf, byClusterValues: clusterValuesOf}})
	r.Ledgers.OnChange(r.grants.forgetDeleted)
	r.Revisions.OnChange(r.loaded.forgetDeleted)
	svc.Watch(r.Declared, r.Ledgers, r.Revisions)
	h.Rollouts, h.essential = r, append(h.essential, r.Declared, r.Ledgers, r.Revisions)
	return nil
}

// Of returns the revisions of an add-on, in rising order.
func (r *Rollouts) Of(addon string) []*v1alpha1.AddOnRevision {
	return slices.SortedFunc(slices.Values(r.Revisions.ByIndex(byAddOn, addon)), func(a, b *v1alpha1.AddOnRevision) int {
		return cmp.Compare(a.Spec.Number, b.Spec.Number)
	})
}

// Pace returns what a rollout lets an add-on have.
func (r *Rollouts) Pace(addon *AddOn) revision.Pace {
	if r == nil {
		return revision.Pace{}
	}
	ledger, ok := r.Ledgers.Get("", addon.Name)
	if !ok {
		_, declared := r.Declared.Get("", addon.Name)
		return revision.Pace{Paced: declared}
	}
	g := r.grants.get(ledger, grantsIn).of(addon)
	pace := revision.Pace{Paced: true, Granted: g.granted, Number: g.number}
	switch stored, ok := r.Revisions.Get("", v1alpha1.RevisionName(addon.Name, g.number)); {
	case !ok:
		pace.Missing = fmt.Errorf("AddOnRevision %s is not found", v1alpha1.RevisionName(addon.Name, g.number))
	case stored.Spec.Problem != "":
		return revision.Pace{Paced: true}
	default:
		l := r.loaded.get(stored, func(stored *v1alpha1.AddOnRevision) (l loaded) {
			l.revision, l.err = revision.Load(stored.Spec)
			return l
		})
		pace.Revision, pace.Missing = l.revision, l.err
	}
	if pace.Missing != nil && addon.DeletionTimestamp != nil {
		return revision.Pace{Paced: true} // Nothing may keep it from going.
	}
	return pace
}

// Move returns the span under which a rollout moves an add-on to a revision that it
// has not reported on yet, or the zero Span.
func (r *Rollouts) Move(addon *AddOn) traceid.Span {
	if r == nil {
		return traceid.Span{}
	}
	ledger, ok := r.Ledgers.Get("", addon.Name)
	if !ok {
		return traceid.Span{}
	}
	key := v1alpha1.LedgerKey(addon)
	standing := r.grants.get(ledger, grantsIn).standings[key]
	if standing.Revision == verdict.RevisionOf(addon.Status.Conditions).Number {
		return traceid.Span{}
	}
	return waves.Move(ledger, key, standing)
}

// OnChange calls handle for each add-on whose pace changes. It is for use during setup.
func (r *Rollouts) OnChange(handle func(*AddOn, telemetry.Cause)) {
	if r == nil {
		return
	}
	r.Declared.OnChange(func(change informer.Change[*v1alpha1.AddOnRollout]) {
		if change.Added() || change.Deleted() {
			for _, addon := range r.addons.ByIndex(ByName, change.Object().Name) {
				handle(addon, change.Observed())
			}
		}
	})
	r.Ledgers.OnChange(func(change informer.Change[*v1alpha1.AddOnLedger]) {
		before, after := grantsIn(change.Old), grantsIn(change.New)
		for _, addon := range r.addons.ByIndex(ByName, change.Object().Name) {
			if before.of(addon) != after.of(addon) {
				handle(addon, change.Observed())
			}
		}
	})
	// A ledger may be seen, or restored, before the revision that it grants.
	r.Revisions.OnChange(func(change informer.Change[*v1alpha1.AddOnRevision]) {
		spec := change.Object().Spec
		if ledger, ok := r.Ledgers.Get("", spec.AddOn); ok && change.Added() {
			granted := r.grants.get(ledger, grantsIn)
			for _, addon := range r.addons.ByIndex(ByName, spec.AddOn) {
				if granted.of(addon).number == spec.Number {
					handle(addon, change.Observed())
				}
			}
		}
	})
}

// NamesClusterValues reports whether a revision reads each cluster's values from an object of some kind and name.
func (r *Rollouts) NamesClusterValues(kind, name string) bool {
	return r != nil && len(r.Revisions.ByIndex(byClusterValues, kind+"/"+name)) > 0
}

const byClusterValues = "cluster values"

func clusterValuesOf(stored *v1alpha1.AddOnRevision) (keys []string) {
	for _, ref := range revision.ClusterValues(stored.Spec) {
		keys = append(keys, ref.Kind+"/"+ref.Name)
	}
	return keys
}

// grants is a ledger, read.
type grants struct {
	standings    map[string]v1alpha1.Standing
	good, target int64
}

type grant struct {
	number  int64
	granted bool
}

func grantsIn(ledger *v1alpha1.AddOnLedger) grants {
	if ledger == nil {
		return grants{}
	}
	return grants{ledger.Spec.Standings(), ledger.Spec.Good, ledger.Spec.Target}
}

// of gives an add-on that has no grant the target to be compared with.
func (g grants) of(addon *AddOn) grant {
	number := g.good
	if standing, ok := g.standings[v1alpha1.LedgerKey(addon)]; ok {
		number = standing.Revision
	}
	return grant{cmp.Or(number, g.target), number > 0}
}

// memo keeps what was made from the last version of each object of a cache.
type memo[T informer.Object, V any] struct {
	mu   sync.Mutex
	last map[string]memoized[T, V]
}

type memoized[T, V any] struct {
	from  T
	value V
}

func (m *memo[T, V]) get(object T, from func(T) V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.last == nil {
		m.last = map[string]memoized[T, V]{}
	}
	if m.last[object.GetName()].from != object {
		m.last[object.GetName()] = memoized[T, V]{object, from(object)}
	}
	return m.last[object.GetName()].value
}

func (m *memo[T, V]) forgetDeleted(change informer.Change[T]) {
	if change.Deleted() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.last, change.Old.GetName())
	}
}
