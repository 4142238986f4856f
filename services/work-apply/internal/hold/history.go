// Package hold decides whether a work may be applied once the hub has been restored or
// replaced, when it may be older than what the cluster runs. All of it is pure.
package hold

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/lineage"
)

// Version identifies what a work asks for.
type Version struct {
	// Digest is of its manifests, and for hooks of their position too.
	Digest string
	Memo   lineage.Memo
}

// VersionOf reads a work.
func VersionOf(work *workv1.ManifestWork) Version {
	hash := sha256.New()
	hash.Write([]byte(work.Annotations[api.HookStepAnnotation]))
	for _, m := range work.Spec.Workload.Manifests {
		hash.Write(m.Raw)
	}
	return Version{Digest: fmt.Sprintf("%.16x", hash.Sum(nil)), Memo: lineage.MemoOn(work)}
}

// name is the same each time that one edit is sent, whatever a chart generates.
func (v Version) name() string { return cmp.Or(v.Memo.Inputs, v.Digest) }

// History is what a cluster remembers of one work's past. It is stored as JSON.
type History struct {
	// Reported is the generation that the hub is known to have had a status for.
	Reported int64 `json:"reported,omitempty"`
	// Current and Previous name the last two versions. Undone is set if Current was a
	// return from it, and Forgotten if the hub has lost its memory of that since.
	Current   string `json:"current,omitempty"`
	Previous  string `json:"previous,omitempty"`
	Undone    string `json:"undone,omitempty"`
	Forgotten string `json:"forgotten,omitempty"`
	// Revision is the chart's that runs, and Finished the last whose hooks have all ended.
	Revision string `json:"revision,omitempty"`
	Finished string `json:"finished,omitempty"`
	// Owed is a revision whose delivery has begun after its hooks, and has yet to reach this work.
	Owed string `json:"owed,omitempty"`
	// Onto is for hooks before a delivery: the [History.Running] of the add-on when they began.
	Onto string `json:"onto,omitempty"`
	// LeftOut are the digests of the manifests of the objects that are kept on doubt. A new hub
	// may have put those into another work.
	LeftOut []string `json:"leftOut,omitempty"`
	// Settled is how a hold was settled. Declined are the digests of the hub's works then.
	Settled  api.Choice `json:"settled,omitempty"`
	Declined []string   `json:"declined,omitempty"`
}

// Running names what was last applied.
func (h History) Running() string { return cmp.Or(h.Revision, h.Current) }

// Runs reports whether a version is the one that was last applied.
func (h History) Runs(v Version) bool { return h.Current == v.name() }

// Pass is one application of a work.
type Pass struct {
	Version
	// Reported is as in [History].
	Reported int64
	// Doubted says that the work came from a hub that had lost its past, and Repeated that
	// this generation had been applied before.
	Doubted, Repeated bool
	// Contested says that the add-on's hooks are held, or would be. A choice is then about
	// them, and outlasts this pass.
	Contested bool
	// Finished says that another work knows the revision's hooks to have ended.
	Finished bool
	// Keeps says that objects are kept on doubt, and LeftOut has those that this pass has added.
	Keeps   bool
	LeftOut []string
}

// After returns the history once a work has been applied.
func (h History) After(p Pass) History {
	if name := p.name(); name != h.Current {
		if h.Undone, h.Forgotten = "", ""; name == h.Previous {
			h.Undone = h.Current
		}
		h.Current, h.Previous = name, h.Current
	} else if p.Doubted {
		h.Forgotten = h.Undone
	}
	if !p.Contested {
		h.Settled, h.Declined = "", nil
	}
	if p.Finished || h.Revision == "" && p.Repeated { // The second ran before anything took note of its hooks.
		h.Finished = p.Memo.ID
	}
	if h.Revision != p.Memo.ID {
		h.Owed = ""
	}
	if h.LeftOut = slices.Concat(h.LeftOut, p.LeftOut); !p.Keeps {
		h.LeftOut = nil
	}
	h.Revision, h.Reported = p.Memo.ID, p.Reported
	return h
}

// Contradicts reports whether a work shows that the hub has gone back in time, although
// its UID and generation may not: it has lost a status, or asks for what was undone.
func (h History) Contradicts(work *workv1.ManifestWork) bool {
	applied := conditions.Get(work.Status.Conditions, workv1.WorkApplied)
	return applied.Type != "" && applied.ObservedGeneration < h.Reported || h.Revives(work)
}

// Revives reports whether a work asks for a version whose undoing the hub has forgotten.
func (h History) Revives(work *workv1.ManifestWork) bool {
	return h.Forgotten != "" && h.Forgotten == VersionOf(work).name()
}

// Reason returns why a work's status says that it is held, or "".
func Reason(work *workv1.ManifestWork) string {
	if reason := conditions.Get(work.Status.Conditions, workv1.WorkApplied).Reason; slices.Contains(api.HoldReasons, reason) {
		return reason
	}
	return ""
}
