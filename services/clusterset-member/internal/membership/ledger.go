package membership

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
)

const (
	// Finalizer holds a ClusterSet for as long as its Ledger has entries.
	Finalizer = api.Group + "/withdraw-announces"
	// LedgerAnnotation holds a ClusterSet's Ledger.
	LedgerAnnotation = api.Group + "/announces"
)

// Place tells one announce from another. A leader's address and credentials
// are no part of it: they can change while the announce stays.
type Place struct {
	Leader    string `json:"leader"`
	Namespace string `json:"namespace"`
	Member    string `json:"member"`
}

// Announce is a MemberClusterAnnounce on a leader, with the way to reach it.
type Announce struct {
	Place
	Server string `json:"server"`
	Secret string `json:"secret"`
}

// same also recognises a leader that was renamed in the spec, by its address.
func (a Announce) same(b Announce) bool {
	return a.Namespace == b.Namespace && a.Member == b.Member && (a.Leader == b.Leader || a.Server == b.Server)
}

// Ledger lists the announces that may exist. Each is entered before it is
// made, so that any replica can withdraw it once the spec has stopped naming it.
type Ledger []Announce

type storedLedger struct {
	UID       types.UID `json:"uid"`
	Announces Ledger    `json:"announces"`
}

// ReadLedger returns the Ledger of a ClusterSet. One that was copied along
// with another ClusterSet's YAML lists another member's announces, and is ignored.
func ReadLedger(set metav1.Object) (Ledger, error) {
	text, ok := set.GetAnnotations()[LedgerAnnotation]
	if !ok {
		return nil, nil
	}
	var stored storedLedger
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, fmt.Errorf("reading annotation %s: %w", LedgerAnnotation, err)
	}
	if stored.UID != set.GetUID() {
		return nil, nil
	}
	return stored.Announces, nil
}

// WriteTo stores the Ledger in a ClusterSet's metadata, together with the Finalizer.
func (l Ledger) WriteTo(set *metav1.ObjectMeta) {
	if len(l) == 0 {
		delete(set.Annotations, LedgerAnnotation)
		set.Finalizers = slices.DeleteFunc(set.Finalizers, func(name string) bool { return name == Finalizer })
		return
	}
	text, _ := json.Marshal(storedLedger{UID: set.UID, Announces: l}) // Strings always marshal.
	metav1.SetMetaDataAnnotation(set, LedgerAnnotation, string(text))
	if set.DeletionTimestamp == nil && !slices.Contains(set.Finalizers, Finalizer) {
		set.Finalizers = append(set.Finalizers, Finalizer)
	}
}

// With enters announces, each in place of the entries that it supersedes.
func (l Ledger) With(announces []Announce) Ledger {
	return append(slices.Clone(announces), l.except(announces)...)
}

// Without strikes out the announces that have been withdrawn.
func (l Ledger) Without(withdrawn []Place) Ledger {
	return slices.DeleteFunc(slices.Clone(l), func(a Announce) bool { return slices.Contains(withdrawn, a.Place) })
}

// Unwanted returns the announces to withdraw under a plan. A spec or identity
// that is invalid may be a slip of the hand, so it withdraws nothing.
func (l Ledger) Unwanted(plan Plan) []Announce {
	if p := plan.Problem; p != nil && p.Reason != ReasonLeaving && p.Reason != ReasonIgnored {
		return nil
	}
	return l.except(plan.Wanted)
}

func (l Ledger) except(announces []Announce) []Announce {
	return slices.DeleteFunc(slices.Clone(l), func(a Announce) bool { return slices.ContainsFunc(announces, a.same) })
}
