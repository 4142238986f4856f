package chaos_test

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"pennant.dev/pennant/devfleet"
	identityv1 "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
)

// renewal is the first cluster's credential for the hub. Each move waits for a new token that works.
type renewal struct {
	place
	renewing bool
}

func newRenewal(p place) model { return renewal{place: p} }

func (m renewal) moves() []move {
	after := renewal{m.place, true}
	if !m.renewing {
		return []move{{name: "hand over the credential", weight: 1, after: after, declarative: true, perform: renewedAfter(handOver)}}
	}
	return []move{
		{name: "age the credential", weight: 2, after: after, declarative: true, perform: renewedAfter(age)},
		{name: "expire the tokens", weight: 1, after: after, declarative: true, perform: renewedAfter(expire)},
	}
}

func (m renewal) expect(want *expectation) {
	if m.renewing {
		want.has(key("ManagedCluster", "", m.cluster), condition("pennant.dev/CredentialRenewed", "True", ""), field("", "metadata", "annotations", "pennant.dev/second-holder"))
	}
}

// renewedAfter takes a function that makes a renewal due, and returns the token that it leaves with the agents.
func renewedAfter(cause func(context.Context, *site) (string, error)) func(context.Context, *site) error {
	return func(ctx context.Context, s *site) error {
		old, err := cause(ctx, s)
		if err != nil {
			return err
		}
		return s.await(ctx, func(ctx context.Context) error {
			access := s.hub.Admin
			if access.Token, err = agentsToken(ctx, s); err != nil {
				return err
			} else if access.Token == old {
				return errors.New("the agents have no new token")
			}
			client, err := devfleet.NewClient(access)
			if err == nil {
				_, err = client.Works.WorkV1().ManifestWorks(s.name).List(ctx, metav1.ListOptions{Limit: 1})
			}
			return cmp.Or(err, answeredInFull(ctx, s))
		})
	}
}

// answeredInFull fails while the hub owes a token. It sends those that it could issue, and tries the others again.
func answeredInFull(ctx context.Context, s *site) error {
	requests, err := s.hub.Dynamic.Resource(identityv1.CredentialRequests).Namespace(s.name).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, request := range requests.Items {
		if len(items(request.Object, "status", "credentials")) >= 3 { // The agents', the courier's, and that for recovery.
			return nil
		}
	}
	return errors.New("the hub's answer lacks a token")
}

func agentsToken(ctx context.Context, s *site) (token string, err error) {
	err = await(ctx, func(ctx context.Context) error {
		secret, err := s.managed.Kube.CoreV1().Secrets(s.first.AgentNamespace).Get(ctx, credential.AgentsSecret, metav1.GetOptions{})
		if err == nil {
			_, token = credential.ReadSecret(secret.Data)
		}
		return err
	})
	return token, err
}

// handOver writes the agents' Secret, as "kubectl pennant join" does.
func handOver(ctx context.Context, s *site) (string, error) {
	identity := s.first.Identity
	address := credential.Address{Server: s.first.agents[clusterIdentity].toHub.URL, CA: identity.CA}
	kubeconfig, err := address.Kubeconfig(clientcmdapi.AuthInfo{Token: identity.Token})
	if err != nil {
		return "", err
	}
	return identity.Token, editSecret(ctx, s, credential.AgentsSecret, func(data map[string][]byte) {
		clear(data)
		data[credential.KubeconfigKey] = kubeconfig
	})
}

const stateKey = "identity.json"

var (
	askedInState   = regexp.MustCompile(`"asked":"[^"]+"`)
	courierInState = regexp.MustCompile(`("courier":"[^"]+)`)
)

// age backdates the last renewal.
func age(ctx context.Context, s *site) (string, error) {
	token, err := agentsToken(ctx, s)
	return token, errors.Join(err, editSecret(ctx, s, credential.IdentitySecret, func(data map[string][]byte) {
		data[stateKey] = askedInState.ReplaceAll(data[stateKey], []byte(`"asked":"2020-01-01T00:00:00Z"`))
	}))
}

// expire spoils the signatures of the tokens that expire, which leaves the recovery token. The hub
// refuses both kinds alike, and the shortest real wait would be ten minutes.
func expire(ctx context.Context, s *site) (string, error) {
	err := errors.Join(
		editSecret(ctx, s, credential.IdentitySecret, func(data map[string][]byte) {
			data[stateKey] = courierInState.ReplaceAll(data[stateKey], []byte("${1}AAAA"))
		}),
		editSecret(ctx, s, credential.AgentsSecret, func(data map[string][]byte) {
			data[credential.TokenKey] = append(data[credential.TokenKey], "AAAA"...)
		}))
	token, aged := age(ctx, s)
	return token, errors.Join(err, aged)
}

// editSecret changes a Secret in the agents' namespace, which it creates if need be.
func editSecret(ctx context.Context, s *site, name string, edit func(data map[string][]byte)) error {
	secrets := s.managed.Kube.CoreV1().Secrets(s.first.AgentNamespace)
	return await(ctx, func(ctx context.Context) error {
		secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{}}
			edit(secret.Data)
			_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		case err == nil:
			edit(secret.Data)
			_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		return err
	})
}
