package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

// hubTimeout keeps a hub that hangs from holding up repairs.
const hubTimeout = 15 * time.Second

// hub is this cluster's works.
type hub struct {
	cluster   *kubeclient.Cluster
	namespace string
	client    workclient.ManifestWorkInterface
	works     *informer.Cache[*workv1.ManifestWork]
	patch     *patcher.Patcher[*workv1.ManifestWork]
}

func newHub(cluster *kubeclient.Cluster, namespace string, familyOf func(work string) string) *hub {
	client := cluster.Work.WorkV1().ManifestWorks(namespace)
	works := informer.New(client, informer.Options[*workv1.ManifestWork]{
		Indexes: map[string]func(*workv1.ManifestWork) []string{
			byAddOn:  func(work *workv1.ManifestWork) []string { return []string{work.Labels[addonv1alpha1.AddonLabelKey]} },
			byFamily: func(work *workv1.ManifestWork) []string { return []string{familyOf(work.Name)} },
		},
	})
	return &hub{cluster: cluster, namespace: namespace, client: client, works: works, patch: patcher.NewFixed(client, works)}
}

func (h *hub) work(name string) (*workv1.ManifestWork, bool) {
	return h.works.Get(h.namespace, name)
}

func (h *hub) addFinalizer(ctx context.Context, work *workv1.ManifestWork) (*workv1.ManifestWork, error) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	return h.patch.AddFinalizer(ctx, work, workv1.ManifestWorkFinalizer)
}

// annotate sets one of a work's annotations, or with "" removes it.
func (h *hub) annotate(ctx context.Context, work *workv1.ManifestWork, key, value string) (*workv1.ManifestWork, error) {
	if work.Annotations[key] == value {
		return work, nil
	}
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	return h.patch.Patch(ctx, work, func(work *workv1.ManifestWork) {
		if metav1.SetMetaDataAnnotation(&work.ObjectMeta, key, value); value == "" {
			delete(work.Annotations, key)
		}
	})
}

func (h *hub) letGo(ctx context.Context, work *workv1.ManifestWork) error {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	_, err := h.patch.RemoveFinalizers(ctx, work, workv1.ManifestWorkFinalizer)
	return err
}

// report writes nothing while the hub is away. Every work is reconciled when it is back.
func (h *hub) report(ctx context.Context, work *workv1.ManifestWork, edit func(*workv1.ManifestWork)) (*workv1.ManifestWork, error) {
	if away := h.works.Err() != nil; away {
		return work, nil
	}
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	return h.patch.Status(ctx, work, edit)
}

// read asks the hub itself for a work. It returns nil only on the API server's
// word that this work does not exist: not for a proxy's 404, or a missing CRD.
func (h *hub) read(ctx context.Context, name string) (*workv1.ManifestWork, error) {
	if err := h.works.Err(); err != nil {
		return nil, fmt.Errorf("the hub is out of reach: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	work, err := h.client.Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		return work, nil
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		if details := status.ErrStatus.Details; details != nil && details.Name == name {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("reading work %s from the hub: %w", name, err)
}

// confirm fails unless the hub still says what the cached work says. It comes
// before every step that cannot be undone.
func (h *hub) confirm(ctx context.Context, work *workv1.ManifestWork) error {
	live, err := h.read(ctx, work.Name)
	if err != nil {
		return err
	}
	if live == nil || live.UID != work.UID || live.Generation != work.Generation || wishesOf(live) != wishesOf(work) ||
		report.Concerns(&live.Status, &work.Status) {
		return behind(work.Name)
	}
	return nil
}

// behind is the error for a cache that has yet to show a change. Its event is on the way.
func behind(work string) error {
	return apierrors.NewConflict(kubeclient.ManifestWorks.GroupResource(), work, errors.New("it has changed since it was cached"))
}
