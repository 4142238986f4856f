package lineage

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// A new hub gives the same secret values another version, so a ChartRelease cannot show
// whether they have changed. chart-release notes their digest where work-apply can compare it.

const (
	// ValuesKey holds the values, in their Secret on the hub.
	ValuesKey = "values"
	// ValuesDigestKey holds the digest of those that run, in the Secret that [StateSecret] names.
	ValuesDigestKey = "values-digest"
)

// StateSecret names the Secret in which chart-release keeps a release's state.
func StateSecret(release string) string { return "pennant-state." + release }

// ValuesDigest is as secret as the values.
func ValuesDigest(values map[string]any) string {
	encoded, _ := json.Marshal(values) // They were parsed from JSON.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}
