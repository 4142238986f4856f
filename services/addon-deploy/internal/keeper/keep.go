package keeper

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	metadataclient "k8s.io/client-go/metadata"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
)

// Keep implements reviser.Pinner. An archive that revisions use gets their rollout as a
// further owner, which keeps it from us and from the garbage collector when its AddOnChart
// moves on or is deleted.
func (k *Pinner) Keep(ctx context.Context, addon string, revisions []*v1alpha1.AddOnRevision, owners []metav1.OwnerReference) error {
	used, archives := sets.New[string](), sets.New[string]()
	for _, stored := range revisions {
		for _, c := range stored.Spec.Configs {
			archives.Insert(c.Archive)
			for _, values := range c.Values {
				used.Insert(values.Copy)
			}
		}
	}
	var errs []error
	for resource, cache := range map[string]*informer.Cache[*metadata]{"secrets": k.secrets, "configmaps": k.configMaps} {
		write := patcher.NewFixed(metadataClient{k.hub.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(k.namespace)}, cache)
		for _, object := range cache.List() {
			if strings.HasPrefix(object.Name, copyPrefix(addon)) && !used.Has(object.Name) {
				errs = append(errs, write.Delete(ctx, object))
			} else if _, archive, _ := store.ArchiveOf(object); cache == k.secrets && isArchive(archive) {
				errs = append(errs, k.own(ctx, write, object, addon, owners, archives.Has(archive)))
			}
		}
	}
	return errors.Join(errs...)
}

// own gives a part of an archive some owners for an add-on, or takes them away.
func (k *Pinner) own(ctx context.Context, write *patcher.Patcher[*metadata], part *metadata, addon string, owners []metav1.OwnerReference, used bool) error {
	wanted := slices.DeleteFunc(slices.Clone(part.OwnerReferences), func(o metav1.OwnerReference) bool {
		return isRollout(o) && o.Name == addon && (!used || !slices.Contains(owners, o))
	})
	for _, owner := range owners {
		if used && !slices.Contains(wanted, owner) {
			wanted = append(wanted, owner)
		}
	}
	switch {
	case slices.Equal(wanted, part.OwnerReferences):
		return nil
	case len(wanted) == 0:
		// A new AddOnChart of the same name and source has to fetch it again.
		defer k.queue.AddAll(telemetry.Because("an archive without an AddOnChart was deleted"))
		return write.Delete(ctx, part)
	}
	_, err := write.Patch(ctx, part, func(part *metadata) { part.OwnerReferences = wanted })
	return err
}

// isArchive goes by the name, as an archive may have outlived its AddOnChart.
func isArchive(name string) bool { return strings.HasPrefix(name, "pennant-chart.") }

// isRollout reports whether an owner of an archive is a rollout that needs it.
func isRollout(owner metav1.OwnerReference) bool {
	return owner.APIVersion == v1alpha1.GroupVersion.String() && (owner.Kind == "AddOnRollout" || owner.Kind == "AddOnLedger")
}

// metadataClient is what a patcher needs, of which we use all but Create.
type metadataClient struct {
	metadataclient.ResourceInterface
}

func (metadataClient) Create(context.Context, *metadata, metav1.CreateOptions) (*metadata, error) {
	return nil, errors.ErrUnsupported
}

func (c metadataClient) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	return c.ResourceInterface.Delete(ctx, name, options)
}
