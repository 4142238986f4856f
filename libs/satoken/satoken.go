// Package satoken reads what a ServiceAccount token says of itself. It checks no
// signature, so it is for a token's holder and never for whoever must trust it.
package satoken

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Claims are the parts of a token that Pennant uses.
type Claims struct {
	// Namespace and UID are the ServiceAccount's.
	Namespace string
	UID       types.UID
	Expires   time.Time
}

// Parse returns false for anything but a JSON Web Token that expires.
func Parse(token string) (Claims, bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return Claims{}, false
	}
	var payload struct {
		Expires    int64 `json:"exp"`
		Kubernetes struct {
			Namespace      string
			ServiceAccount struct{ UID types.UID }
		} `json:"kubernetes.io"`
	}
	decoded, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(decoded, &payload) != nil || payload.Expires == 0 {
		return Claims{}, false
	}
	return Claims{payload.Kubernetes.Namespace, payload.Kubernetes.ServiceAccount.UID, time.Unix(payload.Expires, 0)}, true
}
