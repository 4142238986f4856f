package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

// The media types of a chart's layer.
const (
	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayer = "application/tar+gzip"
)

func fromRegistry(ctx context.Context, a access, from v1alpha1.OCISource) ([]byte, error) {
	// A tag cannot hold the plus of a version, so Helm writes an underscore.
	repository, err := remote.NewRepository(strings.ReplaceAll(strings.TrimPrefix(from.Reference, "oci://"), "+", "_"))
	if err != nil {
		return nil, err
	}
	repository.PlainHTTP = from.PlainHTTP
	repository.Client = &auth.Client{Client: &http.Client{Transport: a.transport}, Credential: a.credential, Cache: auth.NewCache()}
	archive, err := pull(ctx, repository)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, errors.New("the registry has no such chart or version")
	}
	return archive, discreet(err)
}

// pull checks both the manifest and the layer against their digests.
func pull(ctx context.Context, repository *remote.Repository) ([]byte, error) {
	descriptor, body, err := repository.FetchReference(ctx, repository.Reference.Reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if descriptor.Size > MaxArchiveSize {
		return nil, tooLarge("the manifest", MaxArchiveSize)
	}
	encoded, err := content.ReadAll(body, descriptor)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(encoded, &manifest) != nil {
		return nil, errors.New("the registry did not answer with a manifest")
	}
	for _, layer := range manifest.Layers {
		if layer.MediaType != chartLayer && layer.MediaType != legacyChartLayer {
			continue
		}
		if layer.Size > MaxArchiveSize {
			return nil, tooLarge("the archive", MaxArchiveSize)
		}
		return content.FetchAll(ctx, repository.Blobs(), layer)
	}
	return nil, errors.New("it is not a Helm chart, but an image or another artifact")
}
