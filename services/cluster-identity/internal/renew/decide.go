package renew

import (
	"cmp"
	"errors"
	"time"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/satoken"
	"pennant.dev/pennant/services/cluster-identity/internal/schedule"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

// plan is the next step of renewing.
type plan struct {
	// state is stored before anything else is done.
	state wallet.State
	// send is true if the hub does not hold the state's request.
	send     bool
	answered bool
	refusal  string
	// token is for the agents. It is empty if the hub does not accept the cluster.
	token string
	due   time.Time
}

// decide writes nothing. It is pure but for the random key of a new request.
func decide(state wallet.State, given wallet.Given, mailbox *identity.CredentialRequest, policy schedule.Policy, now time.Time) (plan, error) {
	ask := func() (plan, error) {
		state.SealingKey, state.Serial, state.Asked = credential.NewSealingKey(), state.Serial+1, now.UTC().Truncate(time.Millisecond)
		return plan{state: state, send: true, due: now}, nil
	}
	answer, answered := state.AnswerIn(mailbox)
	switch {
	case state.Asked.IsZero():
		return ask()
	case mailbox.Spec == nil || mailbox.Spec.SealingKey != state.SealingKey.Public() || !credential.Verify(mailbox, state.IdentityKey.Public()):
		return plan{state: state, send: true, due: state.Asked}, nil
	case !answered || answer.Refusal != "":
		return plan{state: state, refusal: answer.Refusal, due: state.Asked}, nil
	}

	courier, errCourier := state.Open(answer, identity.ForCourier, "")
	recovery, errRecovery := state.Open(answer, identity.ForRecovery, "")
	token, errToken := state.Open(answer, identity.ForAgents, "")
	if err := errors.Join(errCourier, errRecovery, errToken); err != nil {
		return plan{}, err
	}
	state.Courier, state.Recovery = cmp.Or(courier, state.Courier), cmp.Or(recovery, state.Recovery)

	// The hub gives all the tokens of an answer one lifetime, and issues none before the request.
	sample := cmp.Or(token, courier)
	claims, _ := satoken.Parse(sample)
	due := policy.Due(state.Asked, max(claims.Expires.Sub(satoken.Issued(sample)), credential.ShortestLifetime), now)
	// A token that an administrator has just put there is replaced by a newer one, not an older.
	other, _ := satoken.Parse(given.Token)
	overtaken := token != "" && other.UID == state.Identity && satoken.Issued(given.Token).After(satoken.Issued(token))
	if overtaken && now.Sub(state.Asked) >= patience || !now.Before(due) {
		return ask()
	}
	return plan{state: state, answered: true, token: token, due: due}, nil
}

// patience keeps a token whose time of issue lies in the future from causing endless renewals.
const patience = 2 * time.Second
