// Package store keeps in Secrets, in addon-deploy's own namespace, what must
// outlive a process: the archive of each AddOnChart, and a record of each release.
// A managed cluster can reach there only what its records grant it.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/parcel"
)

const archivePrefix = "pennant-chart."

// Store reads and writes the Secrets of one namespace, with no cache.
type Store struct{ Secrets corev1client.SecretInterface }

// Archive is a packaged chart.
type Archive struct {
	// Name is that of its first Secret.
	Name                   string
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
	chart, archive = metav1.GetControllerOf(secret), parcel.NameOf(secret.GetName())
	return chart, archive, chart != nil && chart.Kind == "AddOnChart" && strings.HasPrefix(archive, archivePrefix)
}

// Archive reads an archive. The error may be [parcel.Lost].
func (s Store) Archive(ctx context.Context, name string) (Archive, error) {
	content, head, err := parcel.Get(ctx, s.Secrets, name)
	if err != nil {
		return Archive{Name: name}, fmt.Errorf("reading the stored chart: %w", err)
	}
	return Archive{Name: name, Chart: string(head["chart"]), Version: string(head["version"]), Digest: parcel.Digest(content), Content: content}, nil
}

// PutArchive stores a chart's archive.
func (s Store) PutArchive(ctx context.Context, chart *v1alpha1.AddOnChart, archive Archive) error {
	owner := metav1.NewControllerRef(chart, v1alpha1.GroupVersion.WithKind("AddOnChart"))
	owner.BlockOwnerDeletion = nil
	if err := parcel.Put(ctx, s.Secrets, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: ArchiveName(chart), OwnerReferences: []metav1.OwnerReference{*owner}},
		Type:       api.Group + "/chart",
		Data:       map[string][]byte{"chart": fmt.Appendf(nil, "%.250s", archive.Chart), "version": fmt.Appendf(nil, "%.250s", archive.Version)},
	}, archive.Content); err != nil {
		return fmt.Errorf("storing the chart: %w", err)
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
