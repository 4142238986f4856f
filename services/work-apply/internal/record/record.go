// Package record decides what goes in an AppliedManifestWork: the managed
// cluster's own record of which objects a work has put there.
package record

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/work-apply/internal/manifest"
)

// Record is an AppliedManifestWork.
type Record = workv1.AppliedManifestWork

// MaxWorkName is the longest name of a work whose record can be named after it.
const MaxWorkName = validation.DNS1123SubdomainMaxLength - 2*sha256.Size - len("-")

// StampAnnotation holds a record's stamp, as JSON.
const StampAnnotation = api.Group + "/applied-work"

// stamp says which work a record last followed. It lives on the managed cluster
// because that is the only way to notice that the hub has gone back in time.
type stamp struct {
	Agent      string    `json:"agent"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
	// Kept lists the objects that the work lost without an edit that we saw.
	Kept []string `json:"kept,omitempty"`
	// First lists the objects that the record was created for. A create cannot
	// set status, so listing them there would cost every new work another write.
	First []Entry `json:"first,omitempty"`
}

// maxFirst keeps the annotation small. A larger work hardly feels one more write.
const maxFirst = 32

func (s stamp) put(record *Record) {
	encoded, _ := json.Marshal(s) // Strings and a number always encode.
	metav1.SetMetaDataAnnotation(&record.ObjectMeta, StampAnnotation, string(encoded))
}

// stampOf returns false if there is no stamp, or another agent has had the record since.
func stampOf(record *Record) (stamp, bool) {
	var s stamp
	if json.Unmarshal([]byte(record.Annotations[StampAnnotation]), &s) != nil || s.Agent != record.Spec.AgentID {
		return stamp{}, false
	}
	return s, true
}

// Agent is who keeps records.
type Agent struct {
	ID      string
	HubHash string
}

// HubHash identifies a hub by its address, as stock OCM does.
func HubHash(server string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(server)))
}

// Name returns the name for a new record of a work.
func (a Agent) Name(work string) string { return a.HubHash + "-" + work }

// Owns reports whether the record is this agent's.
func (a Agent) Owns(record *Record) bool { return record.Spec.AgentID == a.ID }

// MayClaim reports whether the record is this agent's or a stock agent's, and
// not that of another Pennant agent on the same cluster.
func (a Agent) MayClaim(record *Record) bool {
	_, stamped := stampOf(record)
	return a.Owns(record) || !stamped
}

// Pick returns the record to carry on with, of those with one work's name: our
// own, else a stock agent's for this hub, else a stock agent's newest. It
// returns nil if there is none.
func (a Agent) Pick(records []*Record) *Record {
	records = slices.DeleteFunc(slices.Clone(records), func(r *Record) bool { return !a.MayClaim(r) })
	if len(records) == 0 {
		return nil
	}
	rank := func(r *Record) int {
		return slices.Index([]bool{a.Owns(r), r.Spec.HubHash == a.HubHash, true}, true)
	}
	return slices.MinFunc(records, func(x, y *Record) int {
		return cmp.Or(cmp.Compare(rank(x), rank(y)), y.CreationTimestamp.Compare(x.CreationTimestamp.Time), cmp.Compare(x.Name, y.Name))
	})
}

// New returns the first record of a work.
func (a Agent) New(work *workv1.ManifestWork, manifests ...*manifest.Manifest) *Record {
	record := &Record{ObjectMeta: metav1.ObjectMeta{Name: a.Name(work.Name), Labels: maps.Clone(work.Labels)}}
	a.Claim(record, work, nil)
	first := Entries{}
	for _, m := range manifests {
		if m.Err == nil {
			first.Set(m, "")
		}
	}
	if len(first) <= maxFirst {
		stamp{Agent: a.ID, UID: work.UID, Generation: work.Generation, First: first.sorted()}.put(record)
	}
	return record
}

// Doubts reports whether the work may be older than what the record has seen,
// as after a restore from backup, or come from another hub.
func (a Agent) Doubts(record *Record, work *workv1.ManifestWork) bool {
	s, stamped := stampOf(record)
	if !stamped {
		return record.Spec.HubHash != a.HubHash
	}
	return s.UID != work.UID || work.Generation < s.Generation
}

// FollowsAnother reports whether the record belongs to another work of the same name.
func FollowsAnother(record *Record, work *workv1.ManifestWork) bool {
	s, stamped := stampOf(record)
	return stamped && s.UID != work.UID
}

// Claim makes the record this agent's, following this generation of the work.
// Objects that a doubtful work lacks are kept from then on, until a manifest
// names them again.
func (a Agent) Claim(record *Record, work *workv1.ManifestWork, manifests []*manifest.Manifest) {
	next := stamp{Agent: a.ID, UID: work.UID, Generation: work.Generation}
	// Once the status has taken over, First goes with the next write of the stamp.
	if last, _ := stampOf(record); len(record.Status.AppliedResources) == 0 || last.UID == next.UID && last.Generation == next.Generation {
		next.First = last.First
	}
	doubtful := a.Doubts(record, work)
	prunable, kept := Leftovers(record, manifests)
	if doubtful {
		kept = append(kept, prunable...)
	}
	for _, entry := range kept {
		next.Kept = append(next.Kept, manifest.Describe(entry.ResourceIdentifier))
	}
	slices.Sort(next.Kept)
	next.put(record)

	record.Spec = workv1.AppliedManifestWorkSpec{HubHash: a.HubHash, AgentID: a.ID, ManifestWorkName: work.Name}
	if !slices.Contains(record.Finalizers, workv1.AppliedManifestWorkFinalizer) {
		record.Finalizers = append(record.Finalizers, workv1.AppliedManifestWorkFinalizer)
	}
}

// Owner returns the reference that the record's objects carry.
func Owner(record *Record) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: workv1.GroupVersion.String(), Kind: "AppliedManifestWork", Name: record.Name, UID: record.UID}
}
