package hublink

import (
	"net/http"
	"slices"

	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/version"
)

// Connect builds clients that present each of the tokens in turn, until the hub takes
// one. Only the hub can say which has expired: the cluster's clock may be wrong.
func Connect(address credential.Address, tokens func() []string) (*kubeclient.Cluster, error) {
	config := address.Config()
	config.UserAgent = "cluster-identity/" + version.Version + " (pennant)"
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return bearer{next, tokens} })
	return kubeclient.New("hub", config)
}

type bearer struct {
	next   http.RoundTripper
	tokens func() []string
}

func (b bearer) WrappedRoundTripper() http.RoundTripper { return b.next }

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	tokens := slices.DeleteFunc(b.tokens(), func(token string) bool { return token == "" })
	if len(tokens) == 0 {
		return b.next.RoundTrip(request)
	}
	for i := 0; ; i++ {
		attempt := request.Clone(request.Context())
		attempt.Header.Set("Authorization", "Bearer "+tokens[i])
		if i > 0 && request.GetBody != nil {
			var err error
			if attempt.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		response, err := b.next.RoundTrip(attempt)
		if err != nil || i == len(tokens)-1 || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
			return response, err
		}
		_ = response.Body.Close() // A refusal has nothing more to say.
	}
}
