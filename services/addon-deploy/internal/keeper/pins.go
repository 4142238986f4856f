package keeper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/parcel"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/chart"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/digest"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Pinner pins what charts refer to, for the revisions of rollouts.
type Pinner struct {
	*keeper
	// missed has the time at which each chart's optional objects of values were found to have gone.
	missed sync.Map
}

// PinnerOf returns the pinner of sources that were [Attach]ed.
func PinnerOf(sources []source.Source) *Pinner {
	i := slices.IndexFunc(sources, func(src source.Source) bool {
		_, ok := src.(*keeper)
		return ok
	})
	return &Pinner{keeper: sources[i].(*keeper)}
}

// Pin implements reviser.Pinner. A chart's archive never changes under its name, and its
// values are copied.
func (k *Pinner) Pin(ctx context.Context, addon string, c config.Config, revisions []*v1alpha1.AddOnRevision) (pins revision.Pins, err error) {
	if c.Kind() != v1alpha1.AddOnCharts.GroupResource() {
		return pins, nil
	}
	named := &addOnChart{}
	if err := c.Decode(named); err != nil {
		return pins, source.Permanent(err)
	}
	archive, err := k.store.Archive(ctx, store.ArchiveName(named))
	if parcel.Lost(err) {
		return pins, k.awaited(named)
	} else if err != nil {
		return pins, err
	}
	pins.Archive, pins.Version = archive.Name, archive.Chart+" "+archive.Version
	for _, ref := range revision.SharedValues(named) {
		if slices.ContainsFunc(pins.Values, func(v v1alpha1.PinnedValues) bool { return v.Kind == ref.Kind && v.Name == ref.Name }) {
			continue
		}
		values := v1alpha1.PinnedValues{Kind: ref.Kind, Name: ref.Name}
		copies := copiesOf(values, revisions)
		values.Copy, err = k.copyValues(ctx, addon, values, copies)
		switch missed := named.Name + "/" + ref.Kind + "/" + ref.Name; {
		case err == nil:
			k.missed.Delete(missed)
		case !apierrors.IsNotFound(err):
			return pins, fmt.Errorf("copying the values in %s %s/%s: %w", ref.Kind, k.namespace, ref.Name, err)
		case !ref.Optional:
			return pins, chart.ValuesMissing(*ref, k.namespace, ref.Name)
		case len(copies) > 0 && copies[0] != "" && k.awaitsReturn(named.Name, missed):
			return pins, source.ErrPending
		}
		pins.Values = append(pins.Values, values)
	}
	return pins, nil
}

// awaitsReturn gives optional values that have gone the grace that a rendering does.
func (k *Pinner) awaitsReturn(chartName, values string) bool {
	since, known := k.missed.LoadOrStore(values, time.Now())
	if !known {
		time.AfterFunc(chart.ValuesGrace, func() { k.changed(refTo(chartName), telemetry.Because("a wait for values ended")) })
	}
	return time.Since(since.(time.Time)) < chart.ValuesGrace
}

// copiesOf returns the copies that revisions have of some values, the newest first.
func copiesOf(values v1alpha1.PinnedValues, revisions []*v1alpha1.AddOnRevision) (copies []string) {
	for _, stored := range slices.Backward(revisions) {
		for _, c := range stored.Spec.Configs {
			for _, v := range c.Values {
				if v.Kind == values.Kind && v.Name == values.Name && !slices.Contains(copies, v.Copy) {
					copies = append(copies, v.Copy)
				}
			}
		}
	}
	return copies
}

// copyPrefix starts the names of an add-on's copies.
func copyPrefix(addon string) string { return revision.CopyPrefix + digest.Of(addon)[:10] + "." }

// copyValues returns the name of a copy of some values: an earlier one, if they are the
// same. A new one has a random name, as a digest would let a password be guessed.
func (k *Pinner) copyValues(ctx context.Context, addon string, values v1alpha1.PinnedValues, earlier []string) (string, error) {
	core := k.hub.Kube.CoreV1()
	meta := metav1.ObjectMeta{Name: copyPrefix(addon) + values.Name + "." + strings.ToLower(rand.Text()[:8])}
	if values.Kind == "Secret" {
		return copyOnce(ctx, core.Secrets(k.namespace), values.Name, earlier, func(s *corev1.Secret) *corev1.Secret {
			return &corev1.Secret{ObjectMeta: meta, Type: api.Group + "/values", Immutable: new(true), Data: s.Data}
		})
	}
	return copyOnce(ctx, core.ConfigMaps(k.namespace), values.Name, earlier, func(c *corev1.ConfigMap) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: meta, Immutable: new(true), Data: c.Data, BinaryData: c.BinaryData}
	})
}

type copier[T any] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

func copyOnce[T metav1.Object](ctx context.Context, client copier[T], name string, earlier []string, copyOf func(T) T) (string, error) {
	original, err := client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	for _, name := range slices.DeleteFunc(slices.Clone(earlier), func(name string) bool { return name == "" }) {
		if copied, err := client.Get(ctx, name, metav1.GetOptions{}); err == nil && equality.Semantic.DeepEqual(copyOf(copied), copyOf(original)) {
			return name, nil
		} else if err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
	}
	created, err := client.Create(ctx, copyOf(original), metav1.CreateOptions{})
	if err != nil {
		return "", errors.New(err.Error()) // Whatever it is, the original was found.
	}
	return created.GetName(), nil
}
