package applier

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/internal/object"
	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/applier/internal/pruning"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
)

// Entry is one object of an inventory.
type Entry = inventory.Entry

// Set is the objects that one owner wants. The applier keeps none of it.
type Set struct {
	// Key names the set, to the applier and in [Options.OnChange].
	Key string
	// Edition is any text that changes when the owner is edited. That retries
	// failures at once.
	Edition string
	Owner   Owner
	// Client reads and writes the objects. The default is the applier's own,
	// which is always the one that watches.
	Client dynamic.Interface

	// Manifests may be in any order. Of two for one object, the last counts.
	Manifests []*manifest.Manifest
	// Policy says how to apply a manifest. Nil gives each the zero Policy.
	Policy func(*manifest.Manifest) Policy
	// Keep says which objects are never deleted, whether they have a manifest or not.
	Keep func(manifest.ID) bool
	// DeletesContents says that a Namespace or CRD which Keep does not name goes, whatever it
	// holds. Otherwise an add-on leaves one that holds something which is not its own to delete.
	DeletesContents bool

	// Inventory is what Save last stored. Save is called only on a change, and
	// before anything is created that it does not list.
	Inventory []Entry
	Save      func(context.Context, []Entry) error
	// Confirm, if set, comes before pruning. An error forbids it.
	Confirm func(context.Context) error
	// Spare, if set, says which listed objects with no manifest are not to be pruned.
	Spare func(manifest.ID) bool

	// Postpone, if not empty, is a reason to prune nothing yet.
	Postpone string
	// Siblings, if set, describes the other sets of the same version of an add-on.
	// It is called only when there is something to remove, or a kind is not served.
	Siblings func(context.Context) Siblings
}

// Siblings is the part of a version that other sets hold.
type Siblings struct {
	// Manifests must be resolved. Nothing that they need is removed.
	Manifests []*manifest.Manifest
	// Refusals say why some of them are not applied. Nothing is pruned meanwhile
	// but what is in their way.
	Refusals []Refusal
	// Deadline is until when Remove waits for the siblings to be removed too. After
	// it, what they need is left on the cluster.
	Deadline time.Time
}

// Refusal is why the cluster did not accept an object.
type Refusal = pruning.Refusal

// Owner is who wants a set: a work, which has an AppliedWork, or a Helm release.
type Owner struct {
	// AddOn is the add-on that the set belongs to. Without one, objects that exist
	// are adopted as by stock OCM.
	AddOn string
	// AppliedWork is a work's AppliedManifestWork, which becomes an owner of the objects.
	AppliedWork *metav1.OwnerReference
	// Release gives the objects Helm's label, annotations and field manager.
	Release types.NamespacedName
	// TakeOver allows taking objects that are somebody else's.
	TakeOver bool
}

// AddOnOfWork returns [Owner.AddOn] for a work, by its name, or "".
func (a *Applier) AddOnOfWork(name string) string {
	return ownership.AddOnOfWork(name, a.options.ClusterName)
}

func (a *Applier) ownerOf(set Set) ownership.Owner {
	o := set.Owner
	return ownership.Owner{AddOn: o.AddOn, AppliedWork: o.AppliedWork, Release: o.Release, TakeOver: o.TakeOver, Cluster: a.options.ClusterName}
}

func (s Set) keeps(id manifest.ID) bool { return s.Keep != nil && s.Keep(id) }

// Policy says how one manifest is applied.
type Policy struct {
	// Strategy defaults to Update for a work, and for a release to server-side
	// apply with force.
	Strategy workv1.UpdateStrategy
	// Settled says that this very manifest was applied before, for when the
	// applier has restarted and cannot know.
	Settled bool
	// Done says that the object has served its purpose. It is neither written nor watched.
	Done bool
	// Unlabelled leaves out a release's label and annotations, as Helm does for
	// hooks and crds/.
	Unlabelled bool
	Rerun      Rerun
	// Recreate allows deleting an object that holds no data, to change an immutable field.
	Recreate bool

	// Check, if set, comes before each look at the object, and its error stops
	// that. If the error has a method RetryAfter() time.Duration, that sets the wait.
	Check func(context.Context) error `json:"-"`
	// CheckKey is any text that changes when Check must be made again.
	CheckKey string
}

// Rerun says when an object that runs to an end is created again.
type Rerun = object.Rerun

const (
	// RerunNever runs each version of a Job once.
	RerunNever = object.RerunNever
	// RerunUnfinished runs a Job again only if it was seen to be deleted unfinished.
	// Any object is created again only after some seconds, and after [Set.Confirm],
	// so that the owner has time to learn that it is done.
	RerunUnfinished = object.RerunUnfinished
	// RerunAlways treats a Job as any other object.
	RerunAlways = object.RerunAlways
)

// retrier is an error that knows when to try again.
type retrier interface {
	error
	RetryAfter() time.Duration
}
