package credential

import (
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/wire"
)

// The typed clients of the kinds.
type (
	// JoinTokens is the client of JoinTokens.
	JoinTokens = gentype.ClientWithList[*identity.JoinToken, *identity.JoinTokenList]
	// Requests is the client of CredentialRequests.
	Requests = gentype.ClientWithList[*identity.CredentialRequest, *identity.CredentialRequestList]
)

// Client reaches the kinds of the group identity.pennant.dev on a hub.
type Client struct {
	rest       rest.Interface
	parameters runtime.ParameterCodec
}

// NewClient builds a client on an existing connection.
func NewClient(config *rest.Config, connection *http.Client) (Client, error) {
	scheme := runtime.NewScheme()
	if err := identity.AddToScheme(scheme); err != nil {
		return Client{}, err
	}
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &identity.GroupVersion
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = wire.Codecs(scheme)
	client, err := rest.RESTClientForConfigAndClient(config, connection)
	return Client{client, runtime.NewParameterCodec(scheme)}, err
}

// JoinTokens returns the client of the hub's join tokens.
func (c Client) JoinTokens() *JoinTokens {
	return gentype.NewClientWithList(identity.JoinTokens.Resource, c.rest, c.parameters, "",
		func() *identity.JoinToken { return &identity.JoinToken{} },
		func() *identity.JoinTokenList { return &identity.JoinTokenList{} })
}

// Requests returns the client of a namespace's requests, or with "" of all.
func (c Client) Requests(namespace string) *Requests {
	return gentype.NewClientWithList(identity.CredentialRequests.Resource, c.rest, c.parameters, namespace,
		func() *identity.CredentialRequest { return &identity.CredentialRequest{} },
		func() *identity.CredentialRequestList { return &identity.CredentialRequestList{} })
}
