package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

func fromRepository(ctx context.Context, a access, from v1alpha1.RepositorySource) ([]byte, error) {
	base, err := url.Parse(strings.TrimSuffix(strings.TrimSuffix(from.URL, "/index.yaml"), "/") + "/")
	if err != nil {
		return nil, discreet(err)
	}
	client := &http.Client{Transport: authorizer{a, base}}
	listing, err := get(ctx, client, base.JoinPath("index.yaml"), maxIndexSize, "it")
	if err != nil {
		return nil, fmt.Errorf("reading index.yaml: %w", err)
	}
	found, err := find(listing, from.Chart, from.Version)
	if err != nil {
		return nil, err
	}
	address, err := base.Parse(found.URLs[0])
	switch {
	case err != nil:
		return nil, errors.New("index.yaml gives an address that is not a URL")
	case address.Scheme == "oci":
		return nil, fmt.Errorf("the chart has moved to a registry: set spec.source.oci.reference to oci://%.200s", address.Host+address.Path)
	}
	return get(ctx, client, address, MaxArchiveSize, "the archive")
}

func get(ctx context.Context, client *http.Client, address *url.URL, limit int64, what string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, discreet(err)
	}
	if limit == MaxArchiveSize {
		// Some servers call an archive gzip-encoded, and Go would unpack it.
		request.Header.Set("Accept-Encoding", "identity")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, discreet(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response.StatusCode)
	}
	body, err := readAtMost(response.Body, response.ContentLength, limit, what)
	return body, discreet(err)
}

// authorizer sends credentials to the repository's own server, and to no other
// that an index or a redirect names.
type authorizer struct {
	access
	base *url.URL
}

func (a authorizer) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == a.base.Scheme && request.URL.Host == a.base.Host {
		credential, err := a.credential(request.Context(), a.base.Host)
		if err != nil {
			return nil, err
		}
		if credential.Username != "" {
			request = request.Clone(request.Context())
			request.SetBasicAuth(credential.Username, credential.Password)
		}
	}
	return a.transport.RoundTrip(request)
}
