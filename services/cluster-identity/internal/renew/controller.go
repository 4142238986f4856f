// Package renew gets and keeps the cluster's own credential. It joins with a token, or
// takes up what "kubectl pennant join" left, and from then on asks for new tokens with
// the cluster's key, well before the old ones expire.
package renew

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/satoken"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/cluster-identity/internal/hublink"
	"pennant.dev/pennant/services/cluster-identity/internal/schedule"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

const key = "credential"

var (
	renewals = promauto.NewCounter(prometheus.CounterOpts{
		Name: "pennant_credential_renewals_total", Help: "New hub tokens that were given to the agents.",
	})
	// A vector has no series until it is set, as on a replica that does not renew.
	renewalDue = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "pennant_credential_renewal_due_timestamp_seconds", Help: "When the cluster's hub token is to be renewed, or was.",
	}, nil)
)

type controller struct {
	cluster string
	wallet  *wallet.Wallet
	link    *hublink.Link
	policy  schedule.Policy
	// contest slows a fight with a second holder, or with whatever else writes the agents' Secret.
	contest *contest.Tracker[string]
	told    string
}

// Setup registers the controller.
func Setup(svc *app.Service, w *wallet.Wallet, link *hublink.Link, policy schedule.Policy) {
	c := &controller{cluster: svc.ClusterName, wallet: w, link: link, policy: policy, contest: contest.New[string](key)}
	q := app.Queue(svc, queue.Controller[string]{
		Name: key, Reconcile: c.reconcile, Keys: func() []string { return []string{key} }, Forget: func(string) { renewalDue.Reset() },
	})
	add := func(cause telemetry.Cause) { q.Add(key, cause) }
	w.OnChange(add)
	link.OnSession(func(s *hublink.Session) { s.OnRequest(add) })
}

func (c *controller) reconcile(ctx context.Context, _ string) (queue.Result, error) {
	contents, err := c.wallet.Read()
	if err != nil {
		return queue.Done, err
	}
	if followed := contents.State.Follow(c.cluster, contents.Given); !reflect.DeepEqual(followed, contents.State) {
		return queue.Done, contents.Save(ctx, followed)
	}
	switch session := c.link.For(contents.State); {
	case session.Mailbox() != nil:
		return c.renew(ctx, contents, session)
	case contents.JoinToken != "" && (contents.State.Identity == "" || session.Stranded()):
		return c.join(ctx, contents)
	case contents.State.Identity == "":
		c.tell(ctx, slog.LevelWarn, fmt.Sprintf(`there is no hub token of cluster %s to renew: set a join token, or run "kubectl pennant join"`, c.cluster))
	}
	return queue.Done, nil
}

func (c *controller) renew(ctx context.Context, contents *wallet.Contents, session *hublink.Session) (queue.Result, error) {
	now, mailbox := time.Now(), session.Mailbox()
	if mailbox == nil {
		return queue.Done, nil
	}
	plan, err := decide(contents.State, contents.Given, mailbox, c.policy, now)
	if err != nil {
		return queue.Done, err
	}
	if err := contents.Save(ctx, plan.state); err != nil {
		return queue.Done, err
	}
	if plan.state.Courier != "" { // A cluster that the hub has never renewed is not late.
		renewalDue.WithLabelValues().Set(float64(plan.due.Unix()))
	}
	switch {
	case plan.send:
		return c.send(ctx, contents, session, mailbox)
	case plan.refusal != "":
		c.tell(ctx, slog.LevelError, "the hub refuses to renew the credential: "+plan.refusal)
		return queue.Done, nil
	case !plan.answered:
		return queue.Done, nil
	case plan.token == "":
		c.tell(ctx, slog.LevelWarn, fmt.Sprintf(`the hub does not accept this cluster: an administrator can run "kubectl pennant accept %s"`, c.cluster))
		return queue.At(plan.due), nil
	}
	return c.give(ctx, contents, plan)
}

func (c *controller) send(ctx context.Context, contents *wallet.Contents, session *hublink.Session, mailbox *identity.CredentialRequest) (queue.Result, error) {
	state, now := contents.State, time.Now()
	if yield := c.contest.Check("request", string(state.SealingKey.Public()), now); yield.Active() {
		c.tell(ctx, slog.LevelError, "somebody else keeps replacing this cluster's request for credentials")
		return queue.At(yield.Until), nil
	}
	id, err := c.link.ClusterID(ctx)
	if err != nil {
		return queue.Done, err
	}
	// An old request, sent from a stale cache, would pass for that of a second holder.
	if err := contents.Confirm(ctx); err != nil {
		return queue.Done, err
	}
	request := state.IdentityKey.Sign(mailbox.Name, identity.Request{
		Cluster: c.cluster, ClusterID: id, Serial: state.Serial, IdentityKey: state.IdentityKey.Public(), SealingKey: state.SealingKey.Public(),
	})
	if _, err = patcher.NewFixed(session.Requests, session.Request).Patch(ctx, mailbox, func(object *identity.CredentialRequest) { object.Spec = request }); err == nil {
		c.contest.Wrote("request", string(request.SealingKey), now)
	}
	return queue.Done, err
}

func (c *controller) give(ctx context.Context, contents *wallet.Contents, plan plan) (queue.Result, error) {
	data, err := contents.State.Hub.Renewable(plan.token)
	if err != nil || contents.Has(data) {
		return queue.At(plan.due), err
	}
	now, version := time.Now(), string(contents.State.SealingKey.Public())
	if yield := c.contest.Check("secret", version, now); yield.Active() {
		c.tell(ctx, slog.LevelError, "something else keeps writing the agents' Secret: stop it, or the agents restart each time")
		return queue.At(slices.MinFunc([]time.Time{yield.Until, plan.due}, time.Time.Compare)), nil
	}
	if err := contents.Give(ctx, data); err != nil {
		return queue.Done, err
	}
	c.contest.Wrote("secret", version, now)
	renewals.Inc()
	claims, _ := satoken.Parse(plan.token)
	slog.InfoContext(ctx, "the agents have a new hub token", "expires", claims.Expires.UTC(), "renewal", plan.due.UTC())
	c.told = ""
	return queue.At(plan.due), nil
}

// tell logs what holds things up, once.
func (c *controller) tell(ctx context.Context, level slog.Level, message string) {
	if c.told != message {
		c.told = message
		slog.Log(ctx, level, message)
	}
}
