package wallet

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/satoken"
)

// maxFormer bounds State.Former.
const maxFormer = 16

// State is all that a cluster remembers. It is stored as JSON, and every later version
// must read it. Each key is stored before it is first used.
type State struct {
	// Identity is the UID of the cluster's ServiceAccount. It is empty before it has one.
	Identity types.UID          `json:"identity,omitempty"`
	Hub      credential.Address `json:"hub"`
	Keys
	// Serial and Asked belong to the latest request. Asked is zero before the first.
	Serial int64     `json:"serial"`
	Asked  time.Time `json:"asked,omitzero"`
	// Courier and Recovery carry requests, also when the agents' token has no rights.
	Courier  string `json:"courier,omitempty"`
	Recovery string `json:"recovery,omitempty"`

	// JoinedWith names the join token that bought the identity, if one did.
	JoinedWith string `json:"joinedWith,omitempty"`
	// Joining is an attempt to get a new identity. The old one stays until it succeeds.
	Joining *Attempt `json:"joining,omitempty"`
	// Former lists earlier identities, so that an old token which is put back is not followed.
	Former []types.UID `json:"former,omitempty"`
}

// Keys are the private keys of a request.
type Keys struct {
	IdentityKey credential.SigningKey `json:"identityKey"`
	SealingKey  credential.SealingKey `json:"sealingKey"`
}

// NewKeys returns random keys.
func NewKeys() Keys { return Keys{credential.NewSigningKey(), credential.NewSealingKey()} }

// Attempt is a request to join with one token.
type Attempt struct {
	Token string `json:"token"`
	Keys
}

// Become returns the state of a new identity.
func (s State) Become(uid types.UID, hub credential.Address, keys Keys) State {
	former := s.Former
	if s.Identity != "" {
		former = append(slices.Clone(former[max(0, len(former)-maxFormer+1):]), s.Identity)
	}
	return State{Identity: uid, Hub: hub, Keys: keys, Former: former}
}

// Follow returns the state after a look at the agents' Secret. An administrator's
// "kubectl pennant join" writes there, to give the cluster an identity or a new address.
func (s State) Follow(cluster string, given Given) State {
	switch claims, ok := satoken.Parse(given.Token); {
	case !ok || claims.Namespace != cluster || slices.Contains(s.Former, claims.UID):
	case claims.UID != s.Identity:
		return s.Become(claims.UID, given.Hub, NewKeys())
	default:
		s.Hub = given.Hub
	}
	return s
}

// AnswerIn returns the hub's answer to the latest request, if the object holds it.
func (s State) AnswerIn(object *identity.CredentialRequest) (identity.Answer, bool) {
	if object == nil || object.Status.SealingKey != s.SealingKey.Public() {
		return identity.Answer{}, false
	}
	return object.Status, true
}

// Open returns a token of an answer, or "" if it has none for that purpose.
func (k Keys) Open(answer identity.Answer, purpose identity.Purpose, addOn string) (string, error) {
	if sealed := answer.Find(purpose, addOn); sealed != nil {
		return k.SealingKey.Open(*sealed)
	}
	return "", nil
}
