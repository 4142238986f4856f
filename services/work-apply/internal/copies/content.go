package copies

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

const (
	// compressAbove spares the usual, small work a compressor's megabyte of memory.
	compressAbove = 32 << 10
	// maxUnpacked is more than an API server stores of one work.
	maxUnpacked = 8 << 20
)

// ErrTooLarge is the error for a work that fits no Secret.
var ErrTooLarge = fmt.Errorf("the work is larger than the %d bytes that a Secret holds, even when compressed", corev1.MaxSecretSize)

// outline returns what a repair reads of a work, but for its spec. It leaves out all
// that changes while the work does not, so that health costs no write of the copy.
func outline(work *workv1.ManifestWork) *workv1.ManifestWork {
	lasting := func(list []metav1.Condition) (kept []metav1.Condition) {
		for _, kind := range []string{workv1.WorkApplied, workv1.WorkComplete} {
			if c := conditions.Get(list, kind); c.Status == metav1.ConditionTrue {
				kept = append(kept, metav1.Condition{Type: kind, Status: c.Status, ObservedGeneration: c.ObservedGeneration})
			}
		}
		return kept
	}
	short := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Namespace: work.Namespace, Name: work.Name, UID: work.UID, Generation: work.Generation, Labels: work.Labels, Annotations: maps.Clone(work.Annotations),
	}}
	maps.DeleteFunc(short.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, api.Group+"/") })
	short.Status.Conditions = lasting(work.Status.Conditions)
	for _, entry := range work.Status.ResourceStatus.Manifests {
		short.Status.ResourceStatus.Manifests = append(short.Status.ResourceStatus.Manifests,
			workv1.ManifestCondition{ResourceMeta: entry.ResourceMeta, Conditions: lasting(entry.Conditions)})
	}
	return short
}

// editionOf changes whenever the copy of a work has to.
func editionOf(work *workv1.ManifestWork) string {
	encoded, _ := json.Marshal(outline(work)) // API types always encode.
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

func pack(work *workv1.ManifestWork) ([]byte, error) {
	whole := outline(work)
	whole.Spec = work.Spec
	content, err := json.Marshal(whole)
	if err != nil || len(content) <= compressAbove {
		return content, err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write(content); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	if packed.Len() > corev1.MaxSecretSize {
		return nil, ErrTooLarge
	}
	return packed.Bytes(), nil
}

// unpack returns nil for content that is damaged. The cause could quote a secret.
func unpack(content []byte) *workv1.ManifestWork {
	var reader io.Reader = bytes.NewReader(content)
	if unzipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		reader = io.LimitReader(unzipped, maxUnpacked)
	}
	work := &workv1.ManifestWork{}
	if json.NewDecoder(reader).Decode(work) != nil {
		return nil
	}
	return work
}
