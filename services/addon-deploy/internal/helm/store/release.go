package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/render"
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

	Rules Rules `json:"rules,omitempty"`
	// HooksRan says that chart-release ran the revision's hooks, and then handed it over.
	HooksRan bool `json:"hooksRan,omitempty"`

	// Base is the last revision that was taken up from the cluster, after the hub had lost
	// it, and Start the first of this one's hooks that had yet to run there.
	Base  string `json:"base,omitempty"`
	Start int    `json:"start,omitempty"`
	// Presumed says that only a backup vouches for the revision's being installed.
	Presumed bool `json:"presumed,omitempty"`
	// Generated also has what the revision's lookups of its own objects found. Standing
	// answers those of later revisions, for objects that stay outside the deploy works.
	Generated render.Generated `json:"generated,omitempty"`
	Standing  render.Generated `json:"standing,omitempty"`

	// Unseen are Secrets that the chart looks up, and that may be older than the add-on.
	Unseen []render.Query `json:"unseen,omitempty"`

	// Cluster is set while the works hold a ChartRelease.
	Cluster *OnCluster `json:"cluster,omitempty"`

	// Optional lists the optional objects of values that the add-on runs with, as
	// Kind/name. Each has the time since which it is missing, or the zero time.
	Optional map[string]time.Time `json:"optional,omitempty"`

	// Shipped is what the works held when the inputs last changed.
	Shipped Shipped `json:"shipped,omitzero"`

	// Secret is the UID of the Secret that it was written to.
	Secret types.UID `json:"secret"`
	// Stored is the Secret that it was read from, or nil.
	Stored *corev1.Secret `json:"-"`
}

// Rules say how a revision is rendered. They are fixed when its inputs are.
type Rules int

const (
	// FirstRules let built-in values win over the user's, and add no final line break.
	FirstRules Rules = iota
	// CurrentRules are those of new inputs.
	CurrentRules
)

// Shipped keeps the generated values that a cluster runs on, in case later
// revisions never reach it.
type Shipped struct {
	Inputs    string           `json:"inputs"`
	Generated render.Generated `json:"generated,omitempty"`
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
func AddOnOf(secret string) (types.NamespacedName, bool) { return addOnOf(secret, releasePrefix) }

// SharedWith is the reverse of [ValuesName] and [HandoverName].
func SharedWith(secret string) (types.NamespacedName, bool) {
	if addon, ok := addOnOf(secret, valuesPrefix); ok {
		return addon, true
	}
	return addOnOf(secret, handoverPrefix)
}

func addOnOf(secret, prefix string) (addon types.NamespacedName, ok bool) {
	rest, prefixed := strings.CutPrefix(secret, prefix)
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

// PutRelease writes a record, unless another has been written since it was read. It
// deletes the values and the hand-over that the record no longer names.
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
	if delete(secret.Annotations, GrantsAnnotation); release.Cluster != nil {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, GrantsAnnotation, release.Cluster.grants())
	}
	if move := release.Cluster.move(secret.Annotations[MoveAnnotation]); move != "" {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, MoveAnnotation, move)
	}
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
	for _, name := range Grants(release.Stored) {
		if _, own := SharedWith(name); own && !slices.Contains(Grants(secret), name) {
			if err := s.Secrets.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("deleting Secret %s: %w", name, err)
			}
		}
	}
	return nil
}
