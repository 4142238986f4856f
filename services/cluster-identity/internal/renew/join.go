package renew

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/cluster-identity/internal/hublink"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

// A join token has no right to watch, which would show it the requests of other clusters.
const (
	answerPoll  = time.Second
	refusalPoll = 30 * time.Second
)

// join takes one step toward an identity, with the token in the wallet.
func (c *controller) join(ctx context.Context, contents *wallet.Contents) (queue.Result, error) {
	token, err := credential.ParseJoinToken(contents.JoinToken)
	if err != nil {
		c.tell(ctx, slog.LevelError, "cannot join: "+err.Error())
		return queue.Done, nil //nolint:nilerr // Only another token cures it.
	}
	state := contents.State
	if state.JoinedWith == token.Name {
		return queue.Done, nil
	}
	if state.Joining == nil || state.Joining.Token != token.Name {
		state.Joining = &wallet.Attempt{Token: token.Name, Keys: wallet.NewKeys()}
		return queue.Done, contents.Save(ctx, state)
	}

	answer, err := c.askToJoin(ctx, token, state.Joining.Keys)
	switch {
	case apierrors.IsUnauthorized(err):
		c.tell(ctx, slog.LevelError, `cannot join: the join token has expired or been revoked: create another with "kubectl pennant token create"`)
		return queue.After(refusalPoll), nil
	case err != nil:
		return queue.Done, fmt.Errorf("asking the hub at %s to admit this cluster: %w", token.Server, err)
	case answer.SealingKey == "":
		c.tell(ctx, slog.LevelInfo, "waiting for cluster-register on the hub to answer the request to join")
		return queue.After(answerPoll), nil
	case answer.Refusal != "":
		c.tell(ctx, slog.LevelError, "cannot join: "+answer.Refusal)
		return queue.After(refusalPoll), nil
	}
	joined := state.Become(answer.Identity, token.Address, state.Joining.Keys)
	joined.Serial, joined.JoinedWith = 1, token.Name
	if joined.Courier, err = joined.Open(answer, identity.ForCourier, ""); err != nil {
		return queue.Done, err
	}
	if err := contents.Save(ctx, joined); err != nil {
		return queue.Done, err
	}
	slog.InfoContext(ctx, "joined the hub", "server", token.Server)
	return queue.Done, nil
}

// askToJoin makes the request if the hub does not hold it, and returns the answer so far.
func (c *controller) askToJoin(ctx context.Context, token credential.JoinToken, keys wallet.Keys) (identity.Answer, error) {
	id, err := c.link.ClusterID(ctx)
	if err != nil {
		return identity.Answer{}, err
	}
	hub, err := hublink.Connect(token.Address, func() []string { return []string{token.Bearer} })
	if err != nil {
		return identity.Answer{}, err
	}
	client, err := credential.NewClient(hub.Config, hub.HTTP)
	if err != nil {
		return identity.Answer{}, err
	}
	requests, name := client.Requests(token.Namespace), fmt.Sprintf("join-%.16x", sha256.Sum256([]byte(keys.SealingKey.Public())))
	object, err := requests.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		request := credential.SigningKey(token.Key).Sign(name, identity.Request{
			Cluster: c.cluster, ClusterID: id, JoinToken: token.Name, Serial: 1, IdentityKey: keys.IdentityKey.Public(), SealingKey: keys.SealingKey.Public(),
		})
		object, err = requests.Create(ctx, &identity.CredentialRequest{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: request}, metav1.CreateOptions{})
	}
	if err != nil {
		return identity.Answer{}, err
	}
	return object.Status, nil
}
