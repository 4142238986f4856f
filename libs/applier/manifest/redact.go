package manifest

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// shortestSecret keeps a value such as "1" from being cut out of every word.
const shortestSecret = 4

// IsSecret reports whether the manifest holds values that must stay out of
// logs and conditions.
func (m *Manifest) IsSecret() bool {
	return m.Meta.Group == "" && m.Meta.Kind == "Secret"
}

// Redact removes a Secret's values from text. The API server and its webhooks
// quote what they refuse.
func (m *Manifest) Redact(text string) string {
	if !m.IsSecret() {
		return text
	}
	for _, field := range []string{"data", "stringData"} {
		values, _ := m.Object.Object[field].(map[string]any)
		for _, value := range values {
			written := fmt.Sprint(value)
			decoded, _ := base64.StdEncoding.DecodeString(written)
			quoted := fmt.Sprintf("%q", written)
			for _, form := range []string{base64.StdEncoding.EncodeToString([]byte(written)), quoted[1 : len(quoted)-1], written, string(decoded)} {
				if len(form) >= shortestSecret {
					text = strings.ReplaceAll(text, form, "[redacted]")
				}
			}
		}
	}
	return text
}
