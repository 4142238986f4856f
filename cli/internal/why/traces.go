package why

import (
	"encoding/hex"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/traceid"
)

// Traces are IDs to look up. A trace exists only if tracing was on and sampled it.
type Traces struct {
	// LastChange is the trace that gave the add-on its present status.
	LastChange string `json:"lastChange,omitempty"`
	// Rollout is that of the last change to what is deployed. It may be the same.
	Rollout string `json:"rollout,omitempty"`
	// The URLs show each in a viewer, if one is configured. They are http or https.
	LastChangeURL string `json:"lastChangeURL,omitempty"`
	RolloutURL    string `json:"rolloutURL,omitempty"`

	// tracingSeen is true if an object carries context, which only a traced service writes.
	tracingSeen bool
}

// Viewer is the address of a trace viewer, with a place for a trace's ID. The zero Viewer is none.
type Viewer string

const idPlace = "{traceId}"

// ParseViewer takes an address with {traceId} in it, or else that of a Jaeger UI.
func ParseViewer(address string) (Viewer, error) {
	if address = strings.TrimSpace(address); address == "" {
		return "", nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil {
		return "", errors.New("the trace viewer's address must be an http or https URL with no password, such as https://jaeger.example/trace/" + idPlace +
			": correct --trace-viewer or " + hub.TraceViewerVariable)
	}
	if !strings.Contains(address, idPlace) {
		address = strings.TrimRight(address, "/") + "/trace/" + idPlace
	}
	return Viewer(address), nil
}

func (v Viewer) link(id string) string {
	if id == "" {
		return ""
	}
	return strings.ReplaceAll(string(v), idPlace, id)
}

var statusWriters = []string{hub.Deployer, hub.Healthcheck, "addon-lease"}

func (e Evidence) traces() (t Traces) {
	t.LastChange = traceid.Latest(e.AddOn.Status.Conditions).Span.TraceID()
	if t.tracingSeen = t.LastChange != ""; !t.tracingSeen && lastWrittenByPennant(e.AddOn) {
		id, _ := traceid.Of(e.AddOn)
		t.LastChange = hex.EncodeToString(id[:])
	}
	var latest time.Time
	for _, work := range e.Works {
		if span := traceid.Annotated(work); span.Valid() && !specWritten(work).Before(latest) {
			t.Rollout, t.tracingSeen, latest = span.TraceID(), true, specWritten(work)
		}
	}
	t.LastChangeURL, t.RolloutURL = e.Viewer.link(t.LastChange), e.Viewer.link(t.Rollout)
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
