package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/parcel"
)

const (
	valuesPrefix   = "pennant-values."
	handoverPrefix = "pennant-handover."

	// GrantsAnnotation on a record lists the Secrets that the add-on's cluster needs,
	// for those who watch only metadata.
	GrantsAnnotation = api.Group + "/grants"
	// MoveAnnotation on a record changes when a hand-over begins and when it ends.
	MoveAnnotation = api.Group + "/move"
)

// OnCluster is the record of a release that chart-release runs.
type OnCluster struct {
	// Readable are the Secrets with its archive and values.
	Readable []string `json:"readable"`
	// Handover is set while the release moves, in either direction.
	Handover *v1alpha1.Handover `json:"handover,omitempty"`
}

func (c *OnCluster) grants() string {
	switch {
	case c == nil:
		return ""
	case c.Handover != nil:
		return strings.Join(append([]string{c.Handover.Secret}, c.Readable...), " ")
	}
	return strings.Join(c.Readable, " ")
}

// move returns the next value of [MoveAnnotation].
func (c *OnCluster) move(last string) string {
	if c != nil && c.Handover != nil {
		return "begun-" + c.Handover.ID
	}
	return strings.Replace(last, "begun-", "ended-", 1)
}

// Grants returns the names of the Secrets that a record's cluster needs.
func Grants(record metav1.Object) []string {
	return strings.Fields(record.GetAnnotations()[GrantsAnnotation])
}

// ValuesName returns the name of the Secret with the values that a cluster is given.
func ValuesName(addon types.NamespacedName) string {
	return valuesPrefix + addon.Namespace + "." + addon.Name
}

// HandoverName returns the name of the one Secret that a cluster may write.
func HandoverName(addon types.NamespacedName) string {
	return handoverPrefix + addon.Namespace + "." + addon.Name
}

// PutValues stores the values for a cluster, unless they are there, and says where they
// are. A dry run writes nothing.
func (s Store) PutValues(ctx context.Context, addon types.NamespacedName, values []byte, dryRun bool) (*v1alpha1.StoredValues, error) {
	secret, err := s.Secrets.Get(ctx, ValuesName(addon), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: ValuesName(addon)}, Type: api.Group + "/values"}, nil
	}
	if err == nil && !bytes.Equal(secret.Data[helmrelease.ValuesKey], values) {
		secret.Data = map[string][]byte{helmrelease.ValuesKey: values, helmrelease.SaltKey: []byte(rand.Text())}
		switch {
		case dryRun:
			return &v1alpha1.StoredValues{Name: secret.Name, Version: "new"}, nil
		case secret.UID == "":
			_, err = s.Secrets.Create(ctx, secret, metav1.CreateOptions{})
		default:
			_, err = s.Secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("storing the cluster's values in Secret %s: %w", ValuesName(addon), err)
	}
	return &v1alpha1.StoredValues{Name: secret.Name, Version: helmrelease.ValuesVersion(secret.Data)}, nil
}

// BeginHandover stores an offer, in place of whatever is left of an earlier hand-over.
func (s Store) BeginHandover(ctx context.Context, addon types.NamespacedName, to v1alpha1.RenderOn, offer helmrelease.Handover) (*v1alpha1.Handover, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: HandoverName(addon)}, Type: api.Group + "/handover"}
	offer.ID = rand.Text()
	offer.Write(secret)
	if err := parcel.Replace(ctx, s.Secrets, secret); err != nil {
		return nil, fmt.Errorf("storing the hand-over in Secret %s: %w", secret.Name, err)
	}
	return &v1alpha1.Handover{To: to, Secret: secret.Name, ID: offer.ID}, nil
}

// Handover returns the state of a hand-over, unless it has been deleted or replaced.
func (s Store) Handover(ctx context.Context, begun *v1alpha1.Handover) (state helmrelease.Handover, found bool, err error) {
	secret, err := s.Secrets.Get(ctx, begun.Secret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return state, false, nil
	} else if err != nil {
		return state, false, fmt.Errorf("reading the hand-over: %w", err)
	}
	state, err = helmrelease.ReadHandover(secret)
	return state, state.ID == begun.ID, err
}
