package credential

import (
	"strings"
	"testing"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
)

func TestAHugeJoinTokenIsRefused(t *testing.T) {
	if _, err := ParseJoinToken(joinTokenPrefix + strings.Repeat("A", maxJoinToken)); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseJoinToken(f *testing.F) {
	key := NewSigningKey()
	sound := JoinToken{Address: Address{Server: "https://hub.example"}, Name: "a", Bearer: "b", Key: key[:]}.Encode()
	for _, seed := range []string{sound, "\uFEFF" + sound + "\r\n", sound[:len(sound)/2], ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseJoinToken(text)
		if err != nil {
			return
		}
		if again, err := ParseJoinToken(token.Encode()); err != nil || again.Encode() != token.Encode() || len(token.Key) != len(key) {
			t.Errorf("a token that was read does not survive being written: %v", err)
		}
	})
}

func FuzzOnlyWhatWasSealedOpens(f *testing.F) {
	key := SealingKey{1}
	sealed, _ := Seal(key.Public(), "token")
	f.Add(sealed)
	f.Add(sealed[:40])
	f.Fuzz(func(t *testing.T, sealed []byte) {
		if token, err := key.Open(identity.Credential{Sealed: sealed}); err == nil && token != "token" {
			t.Errorf("opened %q", token)
		}
	})
}
