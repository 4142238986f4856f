package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// user is numeric, because the kubelet cannot check runAsNonRoot against a name.
const user = "65532:65532"

var architectures = map[elf.Machine]string{
	elf.EM_X86_64:  "amd64",
	elf.EM_AARCH64: "arm64",
	elf.EM_PPC64:   "ppc64le",
	elf.EM_S390:    "s390x",
}

// build returns an image whose only file is the binary, as /program. It holds
// no timestamp, so the same binary always gives the same digest.
func build(binary, program, version string) (v1.Image, *v1.Platform, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, nil, err
	}
	platform, err := platformOf(content)
	if err != nil {
		return nil, nil, err
	}
	layer, err := layerOf(program, content)
	if err != nil {
		return nil, nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + program},
			User:       user,
			Labels: map[string]string{
				"org.opencontainers.image.title":    program,
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, nil, err
	}
	image, err = mutate.AppendLayers(image, layer)
	return image, platform, err
}

// platformOf refuses a binary that could not start in an otherwise empty image.
func platformOf(content []byte) (*v1.Platform, error) {
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("it is not a Linux program: %w", err)
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return nil, errors.New("it is dynamically linked; build it with CGO_ENABLED=0")
	}
	architecture, ok := architectures[file.Machine]
	if !ok {
		return nil, fmt.Errorf("its architecture %s is not supported", file.Machine)
	}
	return &v1.Platform{OS: "linux", Architecture: architecture}, nil
}

func layerOf(name string, content []byte) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o555, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	if _, err := w.Write(content); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
