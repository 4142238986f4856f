package fleet

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Works outlive a deleted add-on for as long as its objects do. They are large,
// so only their metadata is listed, and only a few are then read.

// maxExplained bounds the works that are read to learn what holds them.
const maxExplained = 20

type outline = metav1.PartialObjectMetadata

func outlines(h *hub.Hub) metadata.ResourceInterface {
	return h.Metadata.Resource(schema.GroupVersion(workv1.GroupVersion).WithResource("manifestworks"))
}

// works selects in every namespace, since a hosted add-on's works are in its host's.
func (s Scope) works() metav1.ListOptions {
	if s.AddOn == "" {
		return hub.Labelled(addonv1alpha1.AddonLabelKey)
	}
	return hub.Labelled(addonv1alpha1.AddonLabelKey + "=" + s.AddOn)
}

// LeavingWorks returns the works of one add-on on one cluster that are being deleted.
func LeavingWorks(ctx context.Context, h *hub.Hub, cluster, addon string) ([]*hub.Work, error) {
	return readLeaving(ctx, h, Scope{Cluster: cluster, AddOn: addon})
}

func readLeaving(ctx context.Context, h *hub.Hub, scope Scope) ([]*hub.Work, error) {
	all, err := hub.List[*outline](ctx, outlines(h), scope.works())
	if err != nil {
		return nil, ignoreUnreadable(err)
	}
	return explain(ctx, h, scope, all, map[types.UID]*hub.Work{}), nil
}

func followLeaving(ctx context.Context, f *hub.Follower, h *hub.Hub, scope Scope) (func() []*hub.Work, error) {
	probe := scope.works()
	probe.Limit = 1
	if _, err := outlines(h).List(ctx, probe); err != nil {
		return func() []*hub.Work { return nil }, ignoreUnreadable(err)
	}
	all, read := hub.Follow(ctx, f, &outline{}, outlines(h), scope.works()), map[types.UID]*hub.Work{}
	return func() []*hub.Work { return explain(ctx, h, scope, all(), read) }, nil
}

// ignoreUnreadable lets a reader who may not see works have all the rest. A bad
// request is a name that no label can hold, and so no work has.
func ignoreUnreadable(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return nil
	}
	return err
}

// explain returns the works that are being deleted: whole where it could read them,
// and otherwise with their metadata alone. read saves it requests from call to call.
func explain(ctx context.Context, h *hub.Hub, scope Scope, all []*outline, read map[types.UID]*hub.Work) (leaving []*hub.Work) {
	all = slices.DeleteFunc(all, func(o *outline) bool {
		return o.DeletionTimestamp == nil || scope.Cluster != "" && works.AddOnOf(o).Namespace != scope.Cluster
	})
	slices.SortFunc(all, func(a, b *outline) int {
		return cmp.Or(a.DeletionTimestamp.Compare(b.DeletionTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for i, o := range all {
		if known := read[o.UID]; i < maxExplained && (known == nil || known.ResourceVersion != o.ResourceVersion) {
			read[o.UID], _ = hub.Find(ctx, h.Works(o.Namespace).Get, o.Name) // Its metadata will do.
		}
		leaving = append(leaving, cmp.Or(read[o.UID], &hub.Work{ObjectMeta: o.ObjectMeta}))
	}
	return leaving
}

// Removals files the works that are being deleted by their add-on, for the clusters in scope.
func (s Snapshot) Removals() map[types.NamespacedName][]*hub.Work {
	chosen := map[string]bool{}
	for _, cluster := range s.Clusters {
		chosen[cluster.Name] = true
	}
	found := map[types.NamespacedName][]*hub.Work{}
	for _, work := range s.Leaving {
		if key := works.AddOnOf(work); chosen[key.Namespace] || s.Selector == "" {
			found[key] = append(found[key], work)
		}
	}
	return found
}
