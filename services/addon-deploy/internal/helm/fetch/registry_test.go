package fetch

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

func TestDockerHubCredentials(t *testing.T) {
	for _, key := range []string{"https://index.docker.io/v1/", "index.docker.io", "docker.io", "registry-1.docker.io"} {
		a, err := newAccess(map[string][]byte{dockerConfigKey: fmt.Appendf(nil, `{"auths": {%q: {"username": "fleet", "password": "hunter2"}}}`, key)})
		if err != nil {
			t.Fatal(err)
		}
		for host, want := range map[string]string{"registry-1.docker.io": "fleet", "registry.example": ""} {
			if got, err := a.credential(t.Context(), host); err != nil || got.Username != want {
				t.Errorf("a login at %s gives %s the user %q, %v", key, host, got.Username, err)
			}
		}
	}
}

func TestChartInAnImageIndex(t *testing.T) {
	type stored struct {
		ocispec.Descriptor
		body []byte
	}
	all := map[string]stored{}
	put := func(mediaType string, value any) ocispec.Descriptor {
		body, _ := json.Marshal(value)
		descriptor := content.NewDescriptorFromBytes(mediaType, body)
		all[descriptor.Digest.String()] = stored{descriptor, body}
		return descriptor
	}
	manifest := func(layer string) ocispec.Descriptor {
		return put(ocispec.MediaTypeImageManifest, ocispec.Manifest{Layers: []ocispec.Descriptor{put(layer, layer)}})
	}
	for tag, manifests := range map[string][]ocispec.Descriptor{
		"both": {manifest(ocispec.MediaTypeImageLayerGzip), manifest(chartLayer)}, "image": {manifest(ocispec.MediaTypeImageLayerGzip)},
	} {
		all[tag] = all[put(ocispec.MediaTypeImageIndex, ocispec.Index{Manifests: manifests}).Digest.String()]
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		found := all[path.Base(r.URL.Path)]
		w.Header().Set("Content-Type", found.MediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(found.body)))
		w.Header().Set("Docker-Content-Digest", found.Digest.String())
		_, _ = w.Write(found.body)
	}))
	defer server.Close()
	a, _ := newAccess(nil)
	pull := func(tag string) ([]byte, error) {
		return fromRegistry(t.Context(), a, v1alpha1.OCISource{Reference: "oci://" + server.Listener.Addr().String() + "/app:" + tag, PlainHTTP: true})
	}
	if got, err := pull("both"); err != nil || !strings.Contains(string(got), "helm.chart") {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := pull("image"); err == nil || !strings.Contains(err.Error(), "not a Helm chart") {
		t.Errorf("an index of images gives %v", err)
	}
}
