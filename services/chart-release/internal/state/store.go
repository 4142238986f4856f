package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/parcel"
)

const (
	releaseLabel = api.Group + "/release"
	stateKey     = "state"
)

// Store holds the Secrets of one release. It is not safe for concurrent use.
type Store struct {
	release  string
	secrets  corev1client.SecretInterface
	metadata metadata.ResourceInterface

	// stored is the state as last read or written, or nil if there is none.
	stored *corev1.Secret
	// packed keeps the content of the revisions in use. It is small until it is unpacked.
	packed map[string][]byte
}

// Open reads a release's state.
func Open(ctx context.Context, secrets corev1client.SecretInterface, listed metadata.ResourceInterface, release string) (*Store, State, error) {
	s := &Store{release: release, secrets: secrets, metadata: listed, packed: map[string][]byte{}}
	var state State
	secret, err := secrets.Get(ctx, lineage.StateSecret(s.release), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return s, state, nil
	} else if err != nil {
		return nil, state, fmt.Errorf("reading the release's state: %w", err)
	}
	if s.stored = secret; helmrelease.Unpack(secret.Data[stateKey], &state) != nil {
		return nil, state, fmt.Errorf("reading the release's state: %w: delete Secret %s/%s to continue from Helm's history", parcel.ErrDamaged, secret.Namespace, secret.Name)
	}
	return s, state, nil
}

func (s *Store) name(what string) string { return "pennant-" + what + "." + s.release }

func (s *Store) newSecret(what string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: s.name(what), Labels: map[string]string{releaseLabel: s.release}},
		Type:       api.Group + "/chart-release",
	}
}

// ErrUnsaved is in the error of [Store.Save]. Nobody then knows what is stored, so the
// store must be opened again.
var ErrUnsaved = errors.New("storing the release's state")

// Save writes a state that has changed, unless another has been written since it was read.
func (s *Store) Save(ctx context.Context, state State) (err error) {
	secret := s.newSecret(stateKey)
	secret.Name = lineage.StateSecret(s.release)
	secret.Data = map[string][]byte{stateKey: helmrelease.Pack(state), lineage.ValuesDigestKey: []byte(state.Latest.Values)}
	switch {
	case s.stored == nil && bytes.Equal(secret.Data[stateKey], blank), s.stored != nil && bytes.Equal(secret.Data[stateKey], s.stored.Data[stateKey]):
		return nil
	case s.stored == nil:
		secret, err = s.secrets.Create(ctx, secret, metav1.CreateOptions{})
	default:
		secret.UID, secret.ResourceVersion = s.stored.UID, s.stored.ResourceVersion
		secret, err = s.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnsaved, err)
	}
	s.stored = secret
	return nil
}

var blank = helmrelease.Pack(State{})

// Archive returns the copy of the chart, or nil unless it has that digest.
func (s *Store) Archive(ctx context.Context, digest string) ([]byte, error) {
	archive, _, err := parcel.Get(ctx, s.secrets, s.name("archive"))
	if err != nil && !parcel.Lost(err) {
		return nil, fmt.Errorf("reading the cluster's copy of the chart: %w", err)
	}
	if parcel.Digest(archive) != digest {
		return nil, nil
	}
	return archive, nil
}

// PutArchive replaces the copy of the chart.
func (s *Store) PutArchive(ctx context.Context, archive []byte) error {
	if err := parcel.Put(ctx, s.secrets, s.newSecret("archive"), archive); err != nil {
		return fmt.Errorf("keeping a copy of the chart: %w", err)
	}
	return nil
}

// Sweep deletes what was stored for revisions that a state no longer has.
func (s *Store) Sweep(ctx context.Context, state State) error {
	keep := []string{lineage.StateSecret(s.release), s.name("archive")}
	for _, id := range []string{state.Latest.ID, state.Previous.ID} {
		keep = append(keep, s.name(contentOf(id)), s.name(recordOf(id)))
	}
	for id := range s.packed {
		if id != state.Latest.ID && id != state.Previous.ID {
			delete(s.packed, id)
		}
	}
	return s.deleteBut(ctx, keep)
}

// Clear deletes everything, the state last.
func (s *Store) Clear(ctx context.Context) error {
	if err := s.deleteBut(ctx, []string{lineage.StateSecret(s.release)}); err != nil || s.stored == nil {
		return err
	}
	s.stored = nil
	return s.delete(ctx, lineage.StateSecret(s.release))
}

func (s *Store) deleteBut(ctx context.Context, keep []string) error {
	list, err := s.metadata.List(ctx, metav1.ListOptions{LabelSelector: releaseLabel + "=" + s.release})
	if err != nil {
		return fmt.Errorf("listing the release's stored revisions: %w", err)
	}
	for _, secret := range list.Items {
		if !slices.Contains(keep, parcel.NameOf(secret.Name)) {
			err = errors.Join(err, s.delete(ctx, secret.Name))
		}
	}
	return err
}

func (s *Store) delete(ctx context.Context, name string) error {
	if err := s.secrets.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Secret %s: %w", name, err)
	}
	return nil
}
