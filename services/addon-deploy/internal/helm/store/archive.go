// Package store keeps in Secrets, in addon-deploy's own namespace, what must
// outlive a process: the archive of each AddOnChart, and a record of each release.
// No managed cluster can read or write there.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/fetch"
)

const (
	archivePrefix = "pennant-chart."
	// partSize is what a Secret holds, less room for the head's other keys.
	partSize = 1<<20 - 4096
)

// Errors of [Store.Archive].
var (
	ErrAbsent  = errors.New("the chart is not stored")
	ErrDamaged = errors.New("the stored chart is damaged")
)

// Store reads and writes the Secrets of one namespace, with no cache.
type Store struct{ Secrets corev1client.SecretInterface }

// Archive is a packaged chart.
type Archive struct {
	Chart, Version, Digest string
	Content                []byte
}

// ArchiveName returns the name of the Secret for a chart's current source. It
// changes with the source, but not with how that is reached.
func ArchiveName(chart *v1alpha1.AddOnChart) string {
	from := chart.Spec.Source.DeepCopy()
	if from.SecretName = ""; from.OCI != nil {
		from.OCI.PlainHTTP = false
	}
	identity, _ := json.Marshal([]any{chart.Name, from}) // API types always encode.
	return fmt.Sprintf("%s%s.%x", archivePrefix, strings.TrimRight(fmt.Sprintf("%.63s", chart.Name), ".-"), hash(identity)[:8])
}

// ArchiveOf returns the AddOnChart that a Secret holds an archive of, or a part
// of one, and the name of that archive.
func ArchiveOf(secret metav1.Object) (chart *metav1.OwnerReference, archive string, ok bool) {
	chart = metav1.GetControllerOf(secret)
	archive, _, _ = strings.Cut(secret.GetName(), partInfix)
	return chart, archive, chart != nil && chart.Kind == "AddOnChart" && strings.HasPrefix(archive, archivePrefix)
}

// partInfix cannot be in the name of an archive by chance.
const partInfix = ".part--of--archive."

func partName(name string, i int) string { return name + partInfix + strconv.Itoa(i) }

// Archive reads an archive, and checks it against its digest.
func (s Store) Archive(ctx context.Context, name string) (Archive, error) {
	head, err := s.Secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Archive{}, ErrAbsent
	} else if err != nil {
		return Archive{}, fmt.Errorf("reading the stored chart: %w", err)
	}
	archive := Archive{Chart: string(head.Data["chart"]), Version: string(head.Data["version"]), Digest: string(head.Data["digest"]), Content: head.Data["archive"]}
	parts, _ := strconv.Atoi(string(head.Data["parts"]))
	for i := 1; i < parts; i++ {
		part, err := s.Secrets.Get(ctx, partName(name, i), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return Archive{}, ErrDamaged
		} else if err != nil {
			return Archive{}, fmt.Errorf("reading the stored chart: %w", err)
		}
		archive.Content = append(archive.Content, part.Data["archive"]...)
	}
	if fetch.Digest(archive.Content) != archive.Digest {
		return Archive{}, ErrDamaged
	}
	return archive, nil
}

// PutArchive stores a chart's archive in place of whatever is left of an earlier
// attempt. The head is written last, so that a reader finds all of it or nothing.
func (s Store) PutArchive(ctx context.Context, chart *v1alpha1.AddOnChart, archive Archive) error {
	name, parts := ArchiveName(chart), slices.Collect(slices.Chunk(archive.Content, partSize))
	owner := metav1.NewControllerRef(chart, v1alpha1.GroupVersion.WithKind("AddOnChart"))
	owner.BlockOwnerDeletion = nil
	for i, part := range slices.Backward(parts) {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: partName(name, i), OwnerReferences: []metav1.OwnerReference{*owner}},
			Type:       api.Group + "/chart",
			Data:       map[string][]byte{"archive": part},
		}
		if i == 0 {
			secret.Name = name
			secret.Data["chart"], secret.Data["version"] = fmt.Appendf(nil, "%.250s", archive.Chart), fmt.Appendf(nil, "%.250s", archive.Version)
			secret.Data["digest"], secret.Data["parts"] = []byte(archive.Digest), []byte(strconv.Itoa(len(parts)))
		}
		_, err := s.Secrets.Create(ctx, secret, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			_, err = s.Secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		if err != nil {
			return fmt.Errorf("storing the chart in Secret %s: %w", secret.Name, err)
		}
	}
	return nil
}

// Delete deletes exactly this version of a Secret.
func (s Store) Delete(ctx context.Context, secret metav1.Object) error {
	err := s.Secrets.Delete(ctx, secret.GetName(), metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: new(secret.GetUID()), ResourceVersion: new(secret.GetResourceVersion())},
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Secret %s: %w", secret.GetName(), err)
	}
	return nil
}

func hash(content []byte) []byte {
	sum := sha256.Sum256(content)
	return sum[:]
}
