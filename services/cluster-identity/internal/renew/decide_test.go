package renew

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/services/cluster-identity/internal/schedule"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func token(namespace, uid string, issued time.Time, lifetime time.Duration) string {
	payload := fmt.Sprintf(`{"iat":%d,"exp":%d,"kubernetes.io":{"namespace":%q,"serviceaccount":{"uid":%q}}}`, issued.Unix(), issued.Add(lifetime).Unix(), namespace, uid)
	return "h." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".s"
}

func answered(state wallet.State, tokens map[identity.Purpose]string) *identity.CredentialRequest {
	object := &identity.CredentialRequest{ObjectMeta: metav1.ObjectMeta{Name: "u"}, Status: identity.Answer{SealingKey: state.SealingKey.Public()}}
	object.Spec = state.IdentityKey.Sign("u", identity.Request{Serial: state.Serial, SealingKey: state.SealingKey.Public()})
	for purpose, text := range tokens {
		sealed, _ := credential.Seal(state.SealingKey.Public(), text)
		object.Status.Credentials = append(object.Status.Credentials, identity.Credential{Purpose: purpose, Sealed: sealed})
	}
	return object
}

func TestDecide(t *testing.T) {
	state := wallet.State{Identity: "u", Keys: wallet.NewKeys(), Serial: 7, Asked: start, Recovery: "kept"}
	hour := token("c", "u", start, time.Hour)
	agents := func(text string) *identity.CredentialRequest {
		return answered(state, map[identity.Purpose]string{identity.ForAgents: text})
	}
	edited := func(edit func(*identity.CredentialRequest)) *identity.CredentialRequest {
		object := agents(hour)
		edit(object)
		return object
	}
	for name, c := range map[string]struct {
		mailbox *identity.CredentialRequest
		given   string
		now     time.Duration
		want    string
	}{
		"fresh":                       {agents(hour), hour, 29 * time.Minute, "serial 7 send false token true due 30m0s"},
		"due":                         {agents(hour), hour, 30 * time.Minute, "serial 8 send true token false due 30m0s"},
		"a hub that is a day ahead":   {agents(token("c", "u", start.Add(24*time.Hour), time.Hour)), "", 0, "serial 7 send false token true due 30m0s"},
		"a hub that is a day behind":  {agents(token("c", "u", start.Add(-24*time.Hour), time.Hour)), "", 0, "serial 7 send false token true due 30m0s"},
		"an older token was put back": {agents(hour), token("c", "u", start.Add(-time.Hour), 8760*time.Hour), time.Minute, "serial 7 send false token true due 30m0s"},
		"join wrote a newer token":    {agents(hour), token("c", "u", start.Add(time.Minute), time.Hour), time.Minute, "serial 8 send true token false due 1m0s"},
		"cut off":                     {answered(state, map[identity.Purpose]string{identity.ForCourier: hour}), hour, 0, "serial 7 send false token false due 30m0s"},
		"unanswered":                  {edited(func(o *identity.CredentialRequest) { o.Status = identity.Answer{} }), hour, time.Hour, "serial 7 send false token false due 0s"},
		"refused":                     {edited(func(o *identity.CredentialRequest) { o.Status.Refusal = "no" }), hour, time.Hour, "serial 7 send false token false due 0s"},
		"the hub lost the request":    {edited(func(o *identity.CredentialRequest) { o.Spec = nil }), hour, 0, "serial 7 send true token false due 0s"},
		"somebody spoiled it":         {edited(func(o *identity.CredentialRequest) { o.Spec.Serial++ }), hour, 0, "serial 7 send true token false due 0s"},
	} {
		p, err := decide(state, wallet.Given{Token: c.given}, c.mailbox, schedule.Policy{Fraction: 0.5}, start.Add(c.now))
		got := fmt.Sprintf("serial %d send %t token %t due %s", p.state.Serial, p.send, p.token != "", p.due.Sub(start))
		if err != nil || got != c.want || p.state.Recovery != "kept" || (p.state.SealingKey != state.SealingKey) != (p.state.Serial != state.Serial) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestOnlyANewIdentityOfThisClusterIsFollowed(t *testing.T) {
	state := wallet.State{}
	for _, step := range []struct{ token, want string }{
		{"static", ""},
		{token("other", "x", start, time.Hour), ""},
		{token("c", "first", start, time.Hour), "first"},
		{token("c", "first", start.Add(time.Hour), time.Hour), "first"},
		{token("c", "rotated", start, time.Hour), "rotated"},
		{token("c", "first", start, time.Hour), "rotated"},
		{"", "rotated"},
	} {
		next := state.Follow("c", wallet.Given{Token: step.token})
		if string(next.Identity) != step.want || (next.IdentityKey != state.IdentityKey) != (next.Identity != state.Identity) {
			t.Fatalf("from %q it went to %q, want %q and a key for each identity", state.Identity, next.Identity, step.want)
		}
		state = next
	}
}
