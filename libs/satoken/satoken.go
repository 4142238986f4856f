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

type payload struct {
	Issued     int64 `json:"iat"`
	Expires    int64 `json:"exp"`
	Kubernetes struct {
		Namespace      string
		ServiceAccount struct{ UID types.UID }
	} `json:"kubernetes.io"`
}

// Parse returns false for anything but a JSON Web Token that expires.
func Parse(token string) (Claims, bool) {
	p, ok := read(token)
	if !ok {
		return Claims{}, false
	}
	return Claims{p.Kubernetes.Namespace, p.Kubernetes.ServiceAccount.UID, time.Unix(p.Expires, 0)}, true
}

// Issued returns when a token was issued, on its issuer's clock. That is the zero
// time for a token that [Parse] refuses.
func Issued(token string) time.Time {
	if p, ok := read(token); ok {
		return time.Unix(p.Issued, 0)
	}
	return time.Time{}
}

func read(token string) (p payload, ok bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return p, false
	}
	decoded, err := base64.RawURLEncoding.DecodeString(parts[1])
	ok = err == nil && json.Unmarshal(decoded, &p) == nil && p.Expires != 0
	return p, ok
}
