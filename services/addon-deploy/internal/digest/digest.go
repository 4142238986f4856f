// Package digest stands in for values that need only be compared.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Of returns 128 bits of the hash of some values, which must encode as JSON.
func Of(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values) // Only API types and strings come here.
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
