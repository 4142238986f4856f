package why

import (
	"encoding/hex"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/traceid"
)

// Traces are IDs to look up. A trace exists only if tracing was on and sampled it.
type Traces struct {
	// LastChange is the write that gave the add-on its present status.
	LastChange string `json:"lastChange,omitempty"`
	// Rollout is the last change to what is deployed.
	Rollout string `json:"rollout,omitempty"`
}

var (
	traceparent   = regexp.MustCompile(`^00-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}$`)
	statusWriters = []string{hub.Deployer, hub.Healthcheck, "addon-lease"}
)

func (e Evidence) traces() (t Traces) {
	if lastWrittenByPennant(e.AddOn) {
		id, _ := traceid.Of(e.AddOn)
		t.LastChange = hex.EncodeToString(id[:])
	}
	var latest time.Time
	for _, work := range e.Works {
		if match := traceparent.FindStringSubmatch(work.Annotations[api.TraceparentAnnotation]); match != nil && !specWritten(work).Before(latest) {
			t.Rollout, latest = match[1], specWritten(work)
		}
	}
	return t
}

// lastWrittenByPennant reports whether the add-on's resourceVersion came from a
// status write of ours, which is the only kind that IDs are derived from. Times
// are known to the second, and a tie with another writer leaves it in doubt.
func lastWrittenByPennant(addon *hub.AddOn) bool {
	var status, ownMetadata, others time.Time
	if addon.DeletionTimestamp != nil {
		others = addon.DeletionTimestamp.Time
	}
	for _, entry := range addon.ManagedFields {
		latest := &others
		switch ours := slices.Contains(statusWriters, entry.Manager); {
		case ours && entry.Subresource == "status":
			latest = &status
		case ours:
			latest = &ownMetadata // Written just before the status, in the same reconcile.
		}
		if entry.Time != nil && entry.Time.After(*latest) {
			*latest = entry.Time.Time
		}
	}
	return status.After(others) && !status.Before(ownMetadata)
}

// specWritten errs on the late side: a write to the work's metadata counts too.
func specWritten(work metav1.Object) time.Time {
	written := work.GetCreationTimestamp().Time
	for _, entry := range work.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(written) {
			written = entry.Time.Time
		}
	}
	return written
}
