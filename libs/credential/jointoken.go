package credential

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const (
	joinTokenPrefix = "pennant1."
	// maxJoinToken leaves room for a long chain of CAs, in UTF-16.
	maxJoinToken = 512 << 10
)

// JoinToken is all that a cluster needs to ask a hub to admit it.
type JoinToken struct {
	Address
	// Name is that of the hub's record, and Namespace is where requests go.
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Bearer may create a request, and Key signs it.
	Bearer string `json:"bearer"`
	Key    []byte `json:"key"`
}

// Encode returns the token as one word that needs no quoting in a shell, in YAML or
// in Helm's --set.
func (t JoinToken) Encode() string {
	encoded, _ := json.Marshal(t) // It holds only strings and bytes.
	return joinTokenPrefix + base64.RawURLEncoding.EncodeToString(encoded)
}

// ParseJoinToken takes a token as it may have been saved or pasted: wrapped, padded or
// with a byte order mark. Its errors never quote the text.
func ParseJoinToken(text string) (token JoinToken, err error) {
	if len(text) > maxJoinToken {
		return JoinToken{}, fmt.Errorf("it has %d bytes, and a join token at most %d", len(text), maxJoinToken)
	}
	text = strings.Map(func(r rune) rune {
		// In UTF-16, each character has a zero byte beside it and the mark is not UTF-8.
		if unicode.IsSpace(r) || r == 0 || r == '\uFEFF' || r == unicode.ReplacementChar {
			return -1
		}
		return r
	}, text)
	body, ok := strings.CutPrefix(text, joinTokenPrefix)
	if !ok {
		return JoinToken{}, errors.New(`it is not a join token: one starts with "` + joinTokenPrefix + `", and "kubectl pennant token create" prints it`)
	}
	decoded, err := base64.RawURLEncoding.DecodeString(body)
	if err != nil || json.Unmarshal(decoded, &token) != nil || len(token.Key) != len(SigningKey{}) || !strings.HasPrefix(token.Server, "https://") {
		return JoinToken{}, errors.New("the join token is cut short or damaged: copy all of it again")
	}
	return token, nil
}
