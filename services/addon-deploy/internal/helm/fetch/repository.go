package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

// maxParsedSize bounds the part of an index that is parsed, which takes some
// thirty times as much memory.
const maxParsedSize = 8 << 20

type index struct {
	Entries map[string][]entry `json:"entries"`
}

type entry struct {
	Version string   `json:"version"`
	Digest  string   `json:"digest"`
	URLs    []string `json:"urls"`
}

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
	archive, err := get(ctx, client, address, MaxArchiveSize, "the archive")
	if err == nil && found.Digest != "" {
		err = verify(archive, "sha256:"+strings.TrimPrefix(found.Digest, "sha256:"), "index.yaml's")
	}
	return archive, err
}

func find(listing []byte, chart, version string) (entry, error) {
	if len(listing) > maxParsedSize/8 {
		listing = narrow(listing, chart)
	}
	if len(listing) > maxParsedSize {
		return entry{}, tooLarge("the chart's part of index.yaml", maxParsedSize)
	}
	var parsed index
	if yaml.Unmarshal(listing, &parsed) != nil || parsed.Entries == nil {
		return entry{}, errors.New("index.yaml is not the index of a chart repository")
	}
	if len(parsed.Entries[chart]) == 0 {
		return entry{}, errors.New("the repository has no such chart")
	}
	for _, e := range parsed.Entries[chart] {
		if strings.TrimPrefix(e.Version, "v") == strings.TrimPrefix(version, "v") && len(e.URLs) > 0 {
			return e, nil
		}
	}
	return entry{}, errors.New("the repository has no such version: give an exact one, not a range")
}

// narrow cuts an index down to one chart, if it is laid out as Helm writes it.
func narrow(listing []byte, chart string) []byte {
	head := "\n  " + chart + ":\n"
	_, rest, ok := bytes.Cut(listing, []byte(head))
	if !ok && bytes.Contains(listing, []byte("\nentries:\n  ")) && !bytes.Contains(listing, []byte(chart)) {
		return []byte("entries: {}")
	} else if !ok {
		return listing
	}
	end := 0
	for line := range bytes.Lines(rest) {
		if len(bytes.TrimSpace(line)) > 0 && !bytes.HasPrefix(line, []byte("   ")) && !bytes.HasPrefix(line, []byte("  -")) {
			break
		}
		end += len(line)
	}
	return append([]byte("entries:"+head), rest[:end]...)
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
