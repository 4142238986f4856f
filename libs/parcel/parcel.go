// Package parcel keeps content of any size in Secrets, and checks it against its
// digest when it is read back. The first Secret has the parcel's name, and says how
// many there are.
package parcel

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// partSize is what a Secret holds, less room for the first one's other keys.
	partSize = 1<<20 - 4096
	// partInfix cannot be in the name of a parcel by chance.
	partInfix = ".part--of--archive."

	contentKey, digestKey, partsKey = "archive", "digest", "parts"
)

// Errors of [Get].
var (
	ErrAbsent  = errors.New("it is not stored")
	ErrDamaged = errors.New("the stored copy is damaged")
)

// Lost reports whether an error of [Get] means that the content must be had elsewhere.
func Lost(err error) bool { return errors.Is(err, ErrAbsent) || errors.Is(err, ErrDamaged) }

// Digest returns the digest of some content.
func Digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// Names returns the names of the Secrets that hold a parcel of a size.
func Names(name string, size int) []string {
	names := []string{name}
	for i := 1; i*partSize < size; i++ {
		names = append(names, partName(name, i))
	}
	return names
}

// NameOf returns the name of the parcel that a Secret may be a part of.
func NameOf(secret string) string {
	name, _, _ := strings.Cut(secret, partInfix)
	return name
}

func partName(name string, i int) string { return name + partInfix + strconv.Itoa(i) }

// Get returns a parcel's content, and the data of its first Secret.
func Get(ctx context.Context, secrets corev1client.SecretInterface, name string) (content []byte, head map[string][]byte, err error) {
	first, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil, ErrAbsent
	} else if err != nil {
		return nil, nil, err
	}
	content = first.Data[contentKey]
	parts, _ := strconv.Atoi(string(first.Data[partsKey]))
	for i := 1; i < parts; i++ {
		part, err := secrets.Get(ctx, partName(name, i), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, nil, ErrDamaged
		} else if err != nil {
			return nil, nil, err
		}
		content = append(content, part.Data[contentKey]...)
	}
	if Digest(content) != string(first.Data[digestKey]) {
		return nil, nil, ErrDamaged
	}
	return content, first.Data, nil
}

// Put stores content in place of whatever is left of an earlier attempt. Every Secret
// gets the metadata and type of head, and the first its data too. That one is written
// last, so that a reader finds all of the parcel or nothing.
func Put(ctx context.Context, secrets corev1client.SecretInterface, head *corev1.Secret, content []byte) error {
	parts := slices.Collect(slices.Chunk(content, partSize))
	for i, part := range slices.Backward(parts) {
		secret := &corev1.Secret{ObjectMeta: *head.ObjectMeta.DeepCopy(), Type: head.Type, Data: map[string][]byte{contentKey: part}}
		if i > 0 {
			secret.Name = partName(head.Name, i)
		} else {
			maps.Copy(secret.Data, head.Data)
			secret.Data[digestKey], secret.Data[partsKey] = []byte(Digest(content)), []byte(strconv.Itoa(len(parts)))
		}
		if err := Replace(ctx, secrets, secret); err != nil {
			return fmt.Errorf("writing Secret %s: %w", secret.Name, err)
		}
	}
	return nil
}

// Replace creates a Secret, or overwrites the one of its name.
func Replace(ctx context.Context, secrets corev1client.SecretInterface, secret *corev1.Secret) error {
	_, err := secrets.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}
