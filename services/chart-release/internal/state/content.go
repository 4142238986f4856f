package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/parcel"
)

// Content is the objects of a revision. Most passes need few of them, so they stay JSON.
type Content struct {
	Hooks   []*unstructured.Unstructured `json:"hooks"`
	CRDs    []json.RawMessage            `json:"crds"`
	Objects []json.RawMessage            `json:"objects"`
}

// ErrTooLarge is the error for a revision that Helm could not record either.
var ErrTooLarge = errors.New("the chart, its values and its objects are larger than the 1 MiB that Helm's record of a release holds, even when compressed")

func contentOf(id string) string { return "objects." + id }
func recordOf(id string) string  { return "record." + id }

// PutRevision stores a revision, before any state names it.
func (s *Store) PutRevision(ctx context.Context, id string, revision *helmrelease.Revision) error {
	record := helmrelease.Pack(revision.Record)
	if !helmrelease.Fits(record) {
		return ErrTooLarge
	}
	content := helmrelease.Pack(map[string]any{"hooks": revision.Hooks, "crds": revision.CRDs, "objects": revision.Objects})
	if err := errors.Join(parcel.Put(ctx, s.secrets, s.newSecret(recordOf(id)), record), parcel.Put(ctx, s.secrets, s.newSecret(contentOf(id)), content)); err != nil {
		return fmt.Errorf("storing the revision: %w", err)
	}
	s.packed[id] = content
	return nil
}

// Content returns a private copy of a revision's objects. The error may be [parcel.Lost].
func (s *Store) Content(ctx context.Context, id string) (content Content, err error) {
	if s.packed[id] == nil {
		s.packed[id], _, err = parcel.Get(ctx, s.secrets, s.name(contentOf(id)))
	}
	if err == nil {
		err = helmrelease.Unpack(s.packed[id], &content)
	}
	if err != nil {
		return content, fmt.Errorf("reading the revision's objects: %w", err)
	}
	return content, nil
}

// Record returns Helm's record of a revision, without a status. The error may be [parcel.Lost].
func (s *Store) Record(ctx context.Context, id string) (record helmrelease.Record, err error) {
	packed, _, err := parcel.Get(ctx, s.secrets, s.name(recordOf(id)))
	if err == nil {
		err = helmrelease.Unpack(packed, &record)
	}
	if err != nil {
		return record, fmt.Errorf("reading the revision's record: %w", err)
	}
	return record, nil
}
