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

// maxManifests bounds how many are read in search of a chart.
const maxManifests = 32

// pull takes the first chart in a manifest, or in those of an image index. It checks each
// manifest and the layer against their digests.
func pull(ctx context.Context, repository *remote.Repository) ([]byte, error) {
	references := []string{repository.Reference.Reference}
	for i := 0; i < min(len(references), maxManifests); i++ {
		layers, listed, err := readManifest(ctx, repository, references[i])
		if err != nil {
			return nil, err
		}
		for _, layer := range layers {
			if layer.MediaType != chartLayer && layer.MediaType != legacyChartLayer {
				continue
			}
			if layer.Size > MaxArchiveSize {
				return nil, tooLarge("the archive", MaxArchiveSize)
			}
			return content.FetchAll(ctx, repository.Blobs(), layer)
		}
		for _, manifest := range listed {
			references = append(references, manifest.Digest.String())
		}
	}
	return nil, errors.New("it is not a Helm chart, but an image or another artifact")
}

func readManifest(ctx context.Context, repository *remote.Repository, reference string) (layers, listed []ocispec.Descriptor, err error) {
	descriptor, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return nil, nil, err
	}
	defer body.Close()
	if descriptor.Size > MaxArchiveSize {
		return nil, nil, tooLarge("the manifest", MaxArchiveSize)
	}
	encoded, err := content.ReadAll(body, descriptor)
	if err != nil {
		return nil, nil, err
	}
	var manifest struct{ Layers, Manifests []ocispec.Descriptor }
	if json.Unmarshal(encoded, &manifest) != nil {
		return nil, nil, errors.New("the registry did not answer with a manifest")
	}
	return manifest.Layers, manifest.Manifests, nil
}
