// Package credential holds what the hub, a cluster and the CLI must agree on to hand
// over hub credentials: signed requests, sealed answers, the join token's text and the
// Secrets that hold the result. A request is signed with a key that never leaves its
// cluster, and answered to a key that is used once, so a token alone renews nothing and
// nobody learns a token by reading the hub's objects.
package credential

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/hpke"
	"crypto/rand"
	"encoding/base64"
	"fmt"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
)

// SigningKey is the seed of an Ed25519 key.
type SigningKey [ed25519.SeedSize]byte

// NewSigningKey returns a random key.
func NewSigningKey() (key SigningKey) {
	_, _ = rand.Read(key[:]) // It never fails.
	return key
}

// Public returns the half that the hub keeps.
func (k SigningKey) Public() identity.PublicKey {
	return identity.PublicKey(encode(ed25519.NewKeyFromSeed(k[:]).Public().(ed25519.PublicKey)))
}

// Sign returns request, signed for the object of the given name.
func (k SigningKey) Sign(name string, request identity.Request) *identity.Request {
	request.Signature = encode(ed25519.Sign(ed25519.NewKeyFromSeed(k[:]), signed(name, request)))
	return &request
}

// Verify reports whether an object's request was signed for it with a key.
func Verify(object *identity.CredentialRequest, key identity.PublicKey) bool {
	public := decode(string(key))
	return object.Spec != nil && len(public) == ed25519.PublicKeySize &&
		ed25519.Verify(public, signed(object.Name, *object.Spec), decode(object.Spec.Signature))
}

// signed is a wire format: old and new services must give the same bytes.
func signed(name string, r identity.Request) []byte {
	return fmt.Appendf(nil, "pennant.dev/credential-request/1 %x %x %x %x %d %x %x",
		name, r.Cluster, r.ClusterID, r.JoinToken, r.Serial, r.IdentityKey, r.SealingKey)
}

func encode(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

// decode gives too few bytes for a key or a signature if text is not base64.
func decode(text string) []byte {
	data, _ := base64.StdEncoding.DecodeString(text)
	return data
}

// SealingKey is an X25519 private key.
type SealingKey [32]byte

const sealInfo = "pennant.dev/credential/1"

// NewSealingKey returns a random key.
func NewSealingKey() SealingKey { return SealingKey(NewSigningKey()) }

func (k SealingKey) private() *ecdh.PrivateKey {
	key, _ := ecdh.X25519().NewPrivateKey(k[:]) // Any 32 bytes are a key.
	return key
}

// Public returns the half to which the hub seals.
func (k SealingKey) Public() identity.PublicKey {
	return identity.PublicKey(encode(k.private().PublicKey().Bytes()))
}

// Seal encrypts a token, with HPKE.
func Seal(to identity.PublicKey, token string) ([]byte, error) {
	key, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(decode(string(to)))
	if err != nil {
		return nil, fmt.Errorf("reading the sealing key: %w", err)
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(sealInfo), []byte(token))
}

// Open returns the token of a credential that was sealed to this key.
func (k SealingKey) Open(credential identity.Credential) (string, error) {
	key, err := hpke.NewDHKEMPrivateKey(k.private())
	if err != nil {
		return "", err
	}
	token, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(sealInfo), credential.Sealed)
	if err != nil {
		return "", fmt.Errorf("opening the %s credential: %w", credential.Purpose, err)
	}
	return string(token), nil
}
