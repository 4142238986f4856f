// Package wallet reads and writes the three Secrets in the service's own namespace: the
// join token, the cluster's keys, and the credential that the agents mount.
package wallet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/telemetry"
)

const stateKey = "identity.json"

// Names are those of the Secrets that a user may choose.
type Names struct{ Agents, JoinToken string }

// Wallet holds the Secrets.
type Wallet struct{ state, agents, joinToken slot }

// Watch registers the caches with svc.
func Watch(svc *app.Service, names Names) *Wallet {
	return &Wallet{newSlot(svc, credential.IdentitySecret), newSlot(svc, names.Agents), newSlot(svc, names.JoinToken)}
}

// OnChange calls handle when one of the Secrets changes.
func (w *Wallet) OnChange(handle func(telemetry.Cause)) {
	for _, s := range []slot{w.state, w.agents, w.joinToken} {
		s.cache.OnChange(func(change informer.Change[*corev1.Secret]) { handle(change.Observed()) })
	}
}

// Given is what the agents reach the hub with.
type Given struct {
	Hub   credential.Address
	Token string
}

// Contents are the Secrets at one moment. A write through them fails if its Secret has
// changed since.
type Contents struct {
	State State
	Given Given
	// JoinToken is its text, or empty.
	JoinToken string

	wallet        *Wallet
	state, agents *corev1.Secret
}

// Read returns what the caches hold.
func (w *Wallet) Read() (*Contents, error) {
	c := &Contents{wallet: w, state: w.state.get(), agents: w.agents.get(), JoinToken: string(dataOf(w.joinToken.get())[credential.TokenKey])}
	c.Given.Hub, c.Given.Token = credential.ReadSecret(dataOf(c.agents))
	if c.state != nil && json.Unmarshal(c.state.Data[stateKey], &c.State) != nil { // The error may quote a key.
		return nil, fmt.Errorf(`the Secret %s is damaged: restore it, or delete it and run "kubectl pennant join --rotate"`, credential.IdentitySecret)
	}
	return c, nil
}

// Save stores a state, if it differs.
func (c *Contents) Save(ctx context.Context, state State) error {
	encoded, err := json.Marshal(state)
	if err == nil {
		c.state, err = c.wallet.state.put(ctx, c.state, map[string][]byte{stateKey: encoded})
	}
	if err == nil {
		c.State = state
	}
	return err
}

// Confirm fails if the cache is behind another replica's write of the state.
func (c *Contents) Confirm(ctx context.Context) error {
	live, err := c.wallet.state.client.Get(ctx, credential.IdentitySecret, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("confirming the Secret %s: %w", credential.IdentitySecret, err)
	} else if c.state == nil || live.ResourceVersion != c.state.ResourceVersion {
		return fmt.Errorf("the Secret %s has changed since it was cached", credential.IdentitySecret)
	}
	return nil
}

// Has reports whether the agents' Secret has this data.
func (c *Contents) Has(data map[string][]byte) bool {
	for key, value := range data {
		if string(dataOf(c.agents)[key]) != string(value) {
			return false
		}
	}
	return true
}

// Give writes data into the agents' Secret, and keeps its other keys.
func (c *Contents) Give(ctx context.Context, data map[string][]byte) (err error) {
	c.agents, err = c.wallet.agents.put(ctx, c.agents, data)
	return err
}

// slot is one Secret. Watching it by name needs no right to the others.
type slot struct {
	meta   metav1.ObjectMeta
	client coreclient.SecretInterface
	cache  *informer.Cache[*corev1.Secret]
}

func newSlot(svc *app.Service, name string) slot {
	s := slot{meta: metav1.ObjectMeta{Namespace: svc.Namespace, Name: name}, client: svc.Local.Kube.CoreV1().Secrets(svc.Namespace)}
	s.cache = informer.New(s.client, informer.Options[*corev1.Secret]{
		Name: "Secret " + name, FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String(),
	})
	svc.Watch(s.cache)
	return s
}

func (s slot) get() *corev1.Secret {
	secret, _ := s.cache.Get(s.meta.Namespace, s.meta.Name)
	return secret
}

func (s slot) put(ctx context.Context, live *corev1.Secret, data map[string][]byte) (*corev1.Secret, error) {
	write := patcher.NewFixed(s.client, s.cache)
	if live == nil {
		return write.Create(ctx, &corev1.Secret{ObjectMeta: s.meta, Data: data})
	}
	return write.Patch(ctx, live, func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{}
		maps.Copy(secret.Data, live.Data)
		maps.Copy(secret.Data, data)
	})
}

func dataOf(secret *corev1.Secret) map[string][]byte {
	if secret == nil {
		return nil
	}
	return secret.Data
}
