package membership

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"pennant.dev/pennant/cli/internal/hub"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
)

// Tokens makes, lists and revokes a hub's join tokens.
type Tokens struct {
	hub    *hub.Hub
	client *credential.JoinTokens
}

// TokensOf contacts no server.
func TokensOf(h *hub.Hub) (Tokens, error) {
	connection, err := rest.HTTPClientFor(h.Config)
	if err != nil {
		return Tokens{}, err
	}
	client, err := credential.NewClient(h.Config, connection)
	return Tokens{h, client.JoinTokens()}, err
}

// Token describes a join token.
type Token struct {
	Name string `json:"name"`
	// State is Active, UsedUp or Expired.
	State   string            `json:"state"`
	Expires time.Time         `json:"expires"`
	Uses    int32             `json:"uses"`
	Accept  bool              `json:"accept"`
	Labels  map[string]string `json:"labels,omitempty"`
	Cluster string            `json:"cluster,omitempty"`
	// Joined lists the clusters that have used it.
	Joined []string `json:"joined"`
}

// Created is a new join token. It is the only place where the token itself shows.
type Created struct {
	Token
	Text     string   `json:"token"`
	Server   string   `json:"server"`
	Warnings []string `json:"warnings"`
}

// Create waits until cluster-register has made the token work. The token's key is made
// here, so that nothing on the hub is enough to rebuild it.
func (t Tokens) Create(ctx context.Context, spec identity.JoinTokenSpec, asked Address) (Created, error) {
	address, err := chooseAddress(asked, Address{}, false, t.hub.Config)
	if err != nil {
		return Created{}, err
	} else if !strings.HasPrefix(address.Server, "https://") {
		return Created{}, errors.New("your kubeconfig reaches the hub without TLS, and a cluster must not: pass --hub-server and --hub-ca-file")
	}
	signing, sealing := credential.NewSigningKey(), credential.NewSealingKey()
	spec.SigningKey, spec.SealingKey = signing.Public(), sealing.Public()
	name := strings.ToLower(rand.Text()[:10])
	token, err := t.client.Create(ctx, &identity.JoinToken{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return Created{}, explainTokens(err)
	}
	err = await(ctx, func(ctx context.Context) (_ string, err error) {
		if token, err = t.client.Get(ctx, name, metav1.GetOptions{}); err != nil || token.Status.Credential != nil {
			return "", err
		}
		return "cluster-register, which must run on the hub", nil
	})
	var bearer string
	if err == nil {
		bearer, err = sealing.Open(*token.Status.Credential)
	}
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = t.client.Delete(cleanup, name, metav1.DeleteOptions{}) // If it stays, nobody has its key.
		return Created{}, err
	}

	text := credential.JoinToken{Address: address.forAgents(), Name: name, Namespace: token.Status.Namespace, Bearer: bearer, Key: signing[:]}.Encode()
	created := Created{Token: t.describe(token), Text: text, Server: address.Server, Warnings: address.warnings()}
	if granted := created.Expires.Sub(token.CreationTimestamp.Time); granted < time.Duration(spec.LifetimeSeconds)*time.Second-time.Minute {
		created.Warnings = append(created.Warnings, fmt.Sprintf("The hub limits tokens to %s.", granted.Round(time.Minute)))
	}
	return created, nil
}

// List returns the tokens, the last to expire first.
func (t Tokens) List(ctx context.Context) ([]Token, error) {
	list, err := t.client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, explainTokens(err)
	}
	tokens := make([]Token, len(list.Items))
	for i := range list.Items {
		tokens[i] = t.describe(&list.Items[i])
	}
	slices.SortFunc(tokens, func(a, b Token) int { return cmp.Or(b.Expires.Compare(a.Expires), cmp.Compare(a.Name, b.Name)) })
	return tokens, nil
}

// Revoke takes a token's name, or the token itself. Clusters that have joined with it stay.
func (t Tokens) Revoke(ctx context.Context, name string) (Token, error) {
	if parsed, err := credential.ParseJoinToken(name); err == nil {
		name = parsed.Name
	} else if len(name) > 63 { // It may be most of a token, which no error may repeat.
		return Token{}, err
	}
	token, err := hub.Find(ctx, t.client.Get, name)
	if err != nil {
		return Token{}, explainTokens(err)
	} else if token == nil {
		return Token{}, fmt.Errorf(`the hub has no join token %q: "kubectl pennant token list" lists them`, name)
	}
	return t.describe(token), hub.IgnoreGone(t.client.Delete(ctx, name, exactlyThis(token)))
}

func exactlyThis(token *identity.JoinToken) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(token.UID))}
}

func (t Tokens) describe(token *identity.JoinToken) Token {
	spec := token.Spec
	described := Token{Name: token.Name, State: "Active", Uses: spec.Uses, Accept: spec.Accept, Labels: spec.Labels, Cluster: spec.Cluster, Joined: []string{}}
	described.Expires = token.Expiry().UTC()
	for _, use := range token.Status.Used {
		described.Joined = append(described.Joined, use.Cluster)
	}
	if !t.hub.Now().Before(described.Expires) {
		described.State = "Expired"
	} else if len(described.Joined) >= int(spec.Uses) {
		described.State = "UsedUp"
	}
	return described
}

func explainTokens(err error) error {
	if apierrors.IsNotFound(err) {
		return errors.New("this server has no join tokens: choose the hub with --context, or upgrade its pennant-hub chart, which brings cluster-register")
	}
	return err
}
