// Package applied decides what goes in an AppliedManifestWork: the managed
// cluster's own list of which objects a work has put there.
package applied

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
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
)

// Work is an AppliedManifestWork, or applied work for short.
type Work = workv1.AppliedManifestWork

// MaxWorkName is the longest name of a work whose AppliedManifestWork can be named after it.
const MaxWorkName = validation.DNS1123SubdomainMaxLength - 2*sha256.Size - len("-")

// StampAnnotation holds an applied work's stamp, as JSON.
const StampAnnotation = api.Group + "/applied-work"

// stamp says which work an applied work last followed. It lives on the managed cluster
// because that is the only way to notice that the hub has gone back in time.
type stamp struct {
	Agent      string    `json:"agent"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
	// Step is the position among its add-on's hooks that the work had.
	Step string `json:"step,omitempty"`
	// Kept lists the objects that the work lost without an edit that we saw.
	Kept []string `json:"kept,omitempty"`
	// First lists the objects that the applied work was created for. A create cannot
	// set status, so listing them there would cost every new work another write.
	First []listed `json:"first,omitempty"`
}

// maxFirst keeps the annotation small. A larger work hardly feels one more write.
const maxFirst = 32

func (s stamp) put(aw *Work) {
	encoded, _ := json.Marshal(s) // Strings and a number always encode.
	metav1.SetMetaDataAnnotation(&aw.ObjectMeta, StampAnnotation, string(encoded))
}

// stampOf returns false if there is no stamp, or another agent has had the applied work since.
func stampOf(aw *Work) (stamp, bool) {
	var s stamp
	if json.Unmarshal([]byte(aw.Annotations[StampAnnotation]), &s) != nil || s.Agent != aw.Spec.AgentID {
		return stamp{}, false
	}
	return s, true
}

// Agent is who keeps applied works.
type Agent struct {
	ID      string
	HubHash string
}

// HubHash identifies a hub by its address, as stock OCM does.
func HubHash(server string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(server)))
}

// Name returns the name for a work's new AppliedManifestWork.
func (a Agent) Name(work string) string { return a.HubHash + "-" + work }

// Owns reports whether the applied work is this agent's.
func (a Agent) Owns(aw *Work) bool { return aw.Spec.AgentID == a.ID }

// MayAdopt reports whether the applied work is this agent's or a stock agent's, and
// not that of another Pennant agent on the same cluster.
func (a Agent) MayAdopt(aw *Work) bool {
	_, stamped := stampOf(aw)
	return a.Owns(aw) || !stamped
}

// Pick returns the applied work to carry on with, of those with one work's name: our
// own, else a stock agent's for this hub, else a stock agent's newest. It
// returns nil if there is none.
func (a Agent) Pick(works []*Work) *Work {
	works = slices.DeleteFunc(slices.Clone(works), func(aw *Work) bool { return !a.MayAdopt(aw) })
	if len(works) == 0 {
		return nil
	}
	rank := func(aw *Work) int {
		return slices.Index([]bool{a.Owns(aw), aw.Spec.HubHash == a.HubHash, true}, true)
	}
	return slices.MinFunc(works, func(x, y *Work) int {
		return cmp.Or(cmp.Compare(rank(x), rank(y)), y.CreationTimestamp.Compare(x.CreationTimestamp.Time), cmp.Compare(x.Name, y.Name))
	})
}

func (a Agent) stampFor(work *workv1.ManifestWork) stamp {
	return stamp{Agent: a.ID, UID: work.UID, Generation: work.Generation, Step: work.Annotations[api.HookStepAnnotation]}
}

// New returns a work's first AppliedManifestWork.
func (a Agent) New(work *workv1.ManifestWork, manifests ...*manifest.Manifest) *Work {
	aw := &Work{ObjectMeta: metav1.ObjectMeta{Name: a.Name(work.Name), Labels: maps.Clone(work.Labels)}}
	a.Adopt(aw, work, nil)
	first := inventory.Index{}
	for _, m := range manifests {
		if m.Err == nil {
			first[m.ID()] = inventory.For(m)
		}
	}
	if len(first) <= maxFirst {
		s := a.stampFor(work)
		s.First = listing(first.Sorted())
		s.put(aw)
	}
	return aw
}

// Doubts reports whether the work may be older than what the applied work has seen,
// as after a restore from backup, or come from another hub.
func (a Agent) Doubts(aw *Work, work *workv1.ManifestWork) bool {
	s, stamped := stampOf(aw)
	if !stamped {
		return aw.Spec.HubHash != a.HubHash
	}
	return s.UID != work.UID || work.Generation < s.Generation
}

// Stamped is false for an applied work that no Pennant agent has adopted yet.
func Stamped(aw *Work) bool {
	_, stamped := stampOf(aw)
	return stamped
}

// Step returns the position among hooks that its work last had, or "".
func Step(aw *Work) string {
	s, _ := stampOf(aw)
	return s.Step
}

// Follows reports whether the applied work was last adopted for just this version of a work.
func Follows(aw *Work, uid types.UID, generation int64) bool {
	s, stamped := stampOf(aw)
	return stamped && s.UID == uid && s.Generation == generation
}

// FollowsAnother reports whether the applied work belongs to another work of the same name.
func FollowsAnother(aw *Work, work *workv1.ManifestWork) bool {
	s, stamped := stampOf(aw)
	return stamped && s.UID != work.UID
}

// Adopt makes the applied work this agent's, following this generation of the work.
// Objects that a doubtful work lacks are kept from then on, until a manifest
// names them again.
func (a Agent) Adopt(aw *Work, work *workv1.ManifestWork, manifests []*manifest.Manifest) {
	next := a.stampFor(work)
	// Once the status has taken over, First goes with the next write of the stamp.
	if last, _ := stampOf(aw); len(aw.Status.AppliedResources) == 0 || last.UID == next.UID && last.Generation == next.Generation {
		next.First = last.First
	}
	doubtful := a.Doubts(aw, work)
	prunable, kept := Leftovers(aw, manifests)
	if doubtful {
		kept = append(kept, prunable...)
	}
	next.Kept = describe(kept)
	next.put(aw)

	aw.Spec = workv1.AppliedManifestWorkSpec{HubHash: a.HubHash, AgentID: a.ID, ManifestWorkName: work.Name}
	if !slices.Contains(aw.Finalizers, workv1.AppliedManifestWorkFinalizer) {
		aw.Finalizers = append(aw.Finalizers, workv1.AppliedManifestWorkFinalizer)
	}
}

// KeepLeftovers keeps all that an applied work, once adopted, has and the manifests lack, as on a doubt.
func KeepLeftovers(aw *Work, manifests []*manifest.Manifest) {
	s, _ := stampOf(aw)
	s.Kept = describe(inventory.Leftovers(Inventory(aw), manifests))
	s.put(aw)
}

// GiveUpKept lets the objects that an applied work, once adopted, has kept be pruned.
func GiveUpKept(aw *Work) {
	s, _ := stampOf(aw)
	s.Kept = nil
	s.put(aw)
}

func describe(entries []inventory.Entry) (names []string) {
	for _, entry := range entries {
		names = append(names, manifest.Describe(entry.ID))
	}
	slices.Sort(names)
	return names
}

// Owner returns the reference that the applied work's objects carry.
func Owner(aw *Work) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: workv1.GroupVersion.String(), Kind: "AppliedManifestWork", Name: aw.Name, UID: aw.UID}
}
