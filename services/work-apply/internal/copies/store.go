// Package copies keeps, on the managed cluster, the version of each work that was last
// applied there, so that repairs need no hub. A work may hold Secrets, so its copy is
// one. It is named after the work's applied work, which owns it.
package copies

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/hold"
)

const (
	secretType       = api.Group + "/work"
	headerAnnotation = api.Group + "/copy"
	contentKey       = "work"
)

// Header is what is known of a copy without reading it. It is stored as JSON.
type Header struct {
	Work       string    `json:"work"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
	Edition    string    `json:"edition"`
	// Shelved says that the hub has given the work up, so that it is not repaired.
	Shelved bool `json:"shelved,omitempty"`

	hold.History
}

// Store holds the copies in one namespace.
type Store struct {
	// Secrets must be run. It holds only their metadata.
	Secrets *informer.Cache[*corev1.Secret]

	namespace string
	core      corev1client.CoreV1Interface
	patch     *patcher.Patcher[*corev1.Secret]
}

// New returns the store in a namespace of the managed cluster.
func New(core corev1client.CoreV1Interface, namespace string) *Store {
	s := &Store{namespace: namespace, core: core, Secrets: informer.New(core.Secrets(namespace), informer.Options[*corev1.Secret]{
		Name: "the copies of works", FieldSelector: "type=" + secretType, Trim: func(secret *corev1.Secret) { secret.Data = nil },
	})}
	s.patch = patcher.NewFixed(core.Secrets(namespace), s.Secrets)
	return s
}

// NameOf returns the name of the Secret with an applied work's copy.
func NameOf(aw *applied.Work) string { return "pennant-work." + string(aw.UID) }

// HeaderOf returns the zero value for a Secret that has none.
func HeaderOf(secret *corev1.Secret) (h Header) {
	if secret == nil || json.Unmarshal([]byte(secret.Annotations[headerAnnotation]), &h) != nil {
		return Header{}
	}
	return h
}

func (h Header) put(secret *corev1.Secret) {
	encoded, _ := json.Marshal(h) // Strings, numbers and booleans always encode.
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, headerAnnotation, string(encoded))
}

// Header returns that of an applied work's copy, or the zero value if it has none.
func (s *Store) Header(aw *applied.Work) Header {
	secret, _ := s.Secrets.Get(s.namespace, NameOf(aw))
	return HeaderOf(secret)
}

// Read returns the work that an applied work follows, or nil if there is no copy of just that
// version. A repair from an earlier one would undo an upgrade.
func (s *Store) Read(ctx context.Context, aw *applied.Work) (*workv1.ManifestWork, error) {
	if h := s.Header(aw); !applied.Follows(aw, h.UID, h.Generation) {
		return nil, nil
	}
	secret, err := s.core.Secrets(s.namespace).Get(ctx, NameOf(aw), metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the copy of work %s: %w", aw.Spec.ManifestWorkName, err)
	}
	if work := unpack(secret.Data[contentKey]); work != nil && applied.Follows(aw, work.UID, work.Generation) {
		return work, nil
	}
	return nil, nil
}

// Keep brings an applied work's copy up to date with a work that has been applied. With
// [ErrTooLarge], which comes once for each version, only its header is kept.
func (s *Store) Keep(ctx context.Context, aw *applied.Work, work *workv1.ManifestWork, advance func(hold.History) hold.History) error {
	cached, _ := s.Secrets.Get(s.namespace, NameOf(aw))
	last := HeaderOf(cached)
	next := Header{Work: work.Name, UID: work.UID, Generation: work.Generation, Edition: editionOf(work), History: advance(last.History)}
	if reflect.DeepEqual(next, last) {
		return nil
	}
	content, unpackable := pack(work)
	return cmp.Or(s.put(ctx, aw, cached, next, content), unpackable)
}

// Note writes what edit changes in the header of an applied work's copy.
func (s *Store) Note(ctx context.Context, aw *applied.Work, edit func(*Header)) error {
	cached, exists := s.Secrets.Get(s.namespace, NameOf(aw))
	h := HeaderOf(cached)
	h.Work = aw.Spec.ManifestWorkName
	if edit(&h); !exists {
		return s.put(ctx, aw, nil, h, nil)
	}
	_, err := s.patch.Patch(ctx, cached, h.put)
	return err
}

// Drop deletes a copy.
func (s *Store) Drop(ctx context.Context, cached *corev1.Secret) error {
	return s.patch.Delete(ctx, cached)
}

// put writes a copy in the place of cached, which may be nil.
func (s *Store) put(ctx context.Context, aw *applied.Work, cached *corev1.Secret, h Header, content []byte) (err error) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: NameOf(aw), OwnerReferences: []metav1.OwnerReference{applied.Owner(aw)}},
		Type:       secretType, Data: map[string][]byte{contentKey: content},
	}
	if cached != nil {
		secret.ObjectMeta = *cached.ObjectMeta.DeepCopy()
	}
	if h.put(secret); cached != nil {
		secret, err = s.core.Secrets(s.namespace).Update(ctx, secret, metav1.UpdateOptions{})
	} else {
		secret, err = s.create(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("keeping a copy of work %s: %w", h.Work, err)
	}
	s.Secrets.Wrote(secret)
	return nil
}

// create also makes the namespace, which an agent that runs outside its cluster lacks there.
func (s *Store) create(ctx context.Context, secret *corev1.Secret) (*corev1.Secret, error) {
	created, err := s.core.Secrets(s.namespace).Create(ctx, secret, metav1.CreateOptions{})
	if !apierrors.IsNotFound(err) {
		return created, err
	}
	if _, err := s.core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	return s.core.Secrets(s.namespace).Create(ctx, secret, metav1.CreateOptions{})
}
