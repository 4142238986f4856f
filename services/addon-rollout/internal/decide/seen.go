package decide

import (
	"crypto/sha256"
	"time"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/waves"
)

// Seen is all that is known of one add-on's rollout. Nothing in it is changed.
type Seen struct {
	Rollout *v1alpha1.AddOnRollout
	// Refusal, if set, says why the add-on cannot be rolled out in waves.
	Refusal *Cause
	// Paused is true if the whole add-on is.
	Paused bool
	// OldDeployers are the live replicas of addon-deploy that ignore rollouts.
	OldDeployers []string

	// Sighted is since when the hub has been watched without a break.
	Sighted time.Time
	// Ledger and Approval are nil if there is none.
	Ledger   *v1alpha1.Ledger
	Approval *v1alpha1.AddOnApprovalSpec
	// Revisions are in rising order, and Clusters in that of their names.
	Revisions []Revision
	Clusters  []Cluster
}

// Cause is a reason and a message, as in a condition.
type Cause struct{ Reason, Message string }

// Revision is what a decision needs of an AddOnRevision.
type Revision struct {
	Number                   int64
	Digest, Version, Problem string
}

// Cluster is a cluster that has the add-on. From Absence on, its fields may be
// the cluster's own word.
type Cluster struct {
	// Key stands for it in the ledger.
	Name, Key string
	Labels    map[string]string
	// Installed is when its add-on was created, and Leaving true while that is being deleted.
	Installed time.Time
	Leaving   bool
	// Absence is the reason why it cannot take part now, or "".
	Absence string

	// Paced is true once addon-deploy has looked at it under this rollout, and Revision
	// is the one that the rest is about. That is 0 if it keeps what it has.
	Paced    bool
	Revision int64
	Health   readiness.Health
	Progress readiness.Progress
	// Blocked is true while it waits for another add-on.
	Blocked bool
	// Refused is true if it has failed before its objects could run, as in rendering or applying.
	Refused bool
	// Cause says why it is not ready, and Since from when it has been so or not.
	Cause Cause
	Since time.Time
}

func (c *Cluster) answers() bool { return c.Absence == "" }

// ready reports whether a revision has arrived on the cluster and serves in full.
func (c *Cluster) ready(revision int64) bool {
	return c.Revision == revision && c.Progress == readiness.Arrived && c.Health == readiness.Serving
}

func (c *Cluster) unwell() bool {
	return c.Progress == readiness.Failed || c.Health == readiness.Unavailable || c.Health == readiness.Degraded
}

func (c *Cluster) podsFail() bool { return readiness.Reason(c.Cause.Reason).OfPods() }

// ailment tells apart the faults that may end when pods try again, and is 0 if there is none. It
// has few values, because the ledger needs an entry for each.
func (c *Cluster) ailment() int32 {
	if !c.unwell() || c.Progress == readiness.Failed && !c.podsFail() {
		return 0
	}
	return 1 + int32(sha256.Sum256([]byte(c.Cause.Reason + c.Cause.Message))[0])
}

// Plan is what to do about a rollout, in the order of its fields.
type Plan struct {
	// Ledger is nil if there is to be none yet.
	Ledger *v1alpha1.Ledger
	Status v1alpha1.AddOnRolloutStatus
	// Prune are the revisions to delete.
	Prune []int64
	// RecheckAt is when to decide again, if nothing happens before.
	RecheckAt time.Time
}

// wave is a wave with its clusters.
type wave struct {
	waves.Wave
	members []*Cluster
}
