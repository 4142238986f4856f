package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/engine"
)

const (
	releasePrefix = "pennant-release."
	releaseKey    = "release"
)

// Release is the latest revision of one add-on on one cluster.
type Release struct {
	// AddOn is the add-on that it was made for.
	AddOn types.UID `json:"addOn"`
	// Revision counts from 1, and is 0 if there is no record. ID is never used again.
	Revision int    `json:"revision"`
	ID       string `json:"id"`
	Upgrade  bool   `json:"upgrade"`

	// Inputs is a digest of the chart, its values, and the release's name and
	// namespace. Setting is one of all else that the output depends on.
	Inputs  string `json:"inputs"`
	Setting string `json:"setting"`
	// Output is a digest of what they gave.
	Output string `json:"output"`

	Generated engine.Generated `json:"generated,omitempty"`

	// Shipped is what the works held when the inputs last changed.
	Shipped Shipped `json:"shipped,omitzero"`

	// Secret is the UID of the Secret that it was written to.
	Secret types.UID `json:"secret"`
	// Stored is the Secret that it was read from, or nil.
	Stored *corev1.Secret `json:"-"`
}

// Shipped keeps the generated values that a cluster runs on, in case later
// revisions never reach it.
type Shipped struct {
	Inputs    string           `json:"inputs"`
	Generated engine.Generated `json:"generated,omitempty"`
	// Works is a digest of the manifests in the deploy works.
	Works string `json:"works"`
}

// Restored reports whether the record is a copy, such as a backup tool makes.
func (r Release) Restored() bool { return r.Stored != nil && r.Stored.UID != r.Secret }

// ReleaseName returns the name of the Secret for an add-on's release.
func ReleaseName(addon types.NamespacedName) string {
	return releasePrefix + addon.Namespace + "." + addon.Name
}

// AddOnOf is the reverse of [ReleaseName].
func AddOnOf(secret string) (addon types.NamespacedName, ok bool) {
	rest, prefixed := strings.CutPrefix(secret, releasePrefix)
	addon.Namespace, addon.Name, ok = strings.Cut(rest, ".")
	return addon, prefixed && ok
}

// Release reads an add-on's record. If there is none, it is the zero value.
func (s Store) Release(ctx context.Context, addon types.NamespacedName) (Release, error) {
	secret, err := s.Secrets.Get(ctx, ReleaseName(addon), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Release{}, nil
	} else if err != nil {
		return Release{}, fmt.Errorf("reading the record of the release: %w", err)
	}
	release := Release{Stored: secret}
	if json.Unmarshal(secret.Data[releaseKey], &release) != nil {
		return Release{}, fmt.Errorf("the record of the release, Secret %s/%s, is damaged: restore it, or delete it to generate anew what the chart generates",
			secret.Namespace, secret.Name)
	}
	return release, nil
}

// PutRelease writes a record, unless another has been written since it was read.
func (s Store) PutRelease(ctx context.Context, addon types.NamespacedName, release Release) error {
	if release.Stored != nil {
		release.Secret = release.Stored.UID
	}
	encoded, err := json.Marshal(release)
	if err != nil {
		return fmt.Errorf("encoding the record of the release: %w", err)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: ReleaseName(addon)}, Type: api.Group + "/release"}
	if release.Stored != nil {
		secret = release.Stored.DeepCopy()
	}
	secret.Data = map[string][]byte{releaseKey: encoded}
	if release.Stored == nil {
		if release.Stored, err = s.Secrets.Create(ctx, secret, metav1.CreateOptions{}); err == nil {
			return s.PutRelease(ctx, addon, release) // Only now is its UID known.
		}
	} else {
		_, err = s.Secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("writing the record of the release: %w", err)
	}
	return nil
}
