package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const image = "registry.example/pennant/work-status:v1.2.3"

func TestArchiveHoldsOnlyTheBinaryAndRunsAsNonRoot(t *testing.T) {
	program := executable(t, elf.EM_X86_64, elf.PT_LOAD)
	got, err := tarball.ImageFromPath(archiveOf(t, program), new(name.MustParseReference(image).(name.Tag)))
	must(t, err)
	must(t, validate.Image(got))

	config, err := got.ConfigFile()
	must(t, err)
	if c := config.Config; c.User != "65532:65532" || !cmp.Equal(c.Entrypoint, []string{"/work-status"}) {
		t.Errorf("the image runs %q as %q", c.Entrypoint, c.User)
	}
	if diff := cmp.Diff(map[string][]byte{"work-status": read(t, program)}, filesOf(t, got)); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func TestSameBinaryGivesSameArchive(t *testing.T) {
	first := archiveOf(t, executable(t, elf.EM_X86_64, elf.PT_LOAD))
	second := archiveOf(t, executable(t, elf.EM_X86_64, elf.PT_LOAD))
	if !bytes.Equal(read(t, first), read(t, second)) {
		t.Error("the archives differ")
	}
}

func TestPushPutsEveryArchitectureUnderOneTag(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/pennant/work-status:v1.2.3")
	must(t, err)
	amd64, arm64 := executable(t, elf.EM_X86_64, elf.PT_LOAD), executable(t, elf.EM_AARCH64, elf.PT_LOAD)

	must(t, run(t.Context(), options{image: tag.String(), out: t.TempDir(), push: true, binaries: []string{amd64, arm64}}))

	for architecture, program := range map[string]string{"amd64": amd64, "arm64": arm64} {
		got, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		must(t, err)
		if !bytes.Equal(filesOf(t, got)["work-status"], read(t, program)) {
			t.Errorf("the %s image holds another binary", architecture)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	static := executable(t, elf.EM_X86_64, elf.PT_LOAD)
	for _, tc := range []struct{ image, binary, want string }{
		{"work-status:v1", static, "is not REGISTRY/NAME:TAG"},
		{"pennant/work-status:v1", static, "is not REGISTRY/NAME:TAG"},
		{"registry.example/work-status", static, "is not REGISTRY/NAME:TAG"},
		{image, "image_test.go", "not a Linux program"},
		{image, executable(t, elf.EM_X86_64, elf.PT_INTERP), "dynamically linked"},
		{image, executable(t, elf.EM_MIPS, elf.PT_LOAD), "EM_MIPS is not supported"},
	} {
		err := run(t.Context(), options{image: tc.image, out: t.TempDir(), binaries: []string{tc.binary}})
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s from %s: got %v, want an error with %q", tc.image, tc.binary, err, tc.want)
		}
	}
}

// executable writes the headers of a program with one segment.
func executable(t *testing.T, machine elf.Machine, segment elf.ProgType) string {
	t.Helper()
	header := elf.Header64{
		Ident:   [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
		Phoff: 64, Phentsize: 56, Phnum: 1,
	}
	var content bytes.Buffer
	must(t, binary.Write(&content, binary.LittleEndian, header))
	must(t, binary.Write(&content, binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))
	path := filepath.Join(t.TempDir(), "program")
	must(t, os.WriteFile(path, content.Bytes(), 0o600))
	return path
}

func archiveOf(t *testing.T, program string) string {
	t.Helper()
	out := t.TempDir()
	must(t, run(t.Context(), options{image: image, out: out, binaries: []string{program}}))
	return filepath.Join(out, "work-status-linux-amd64.tar")
}

func filesOf(t *testing.T, image v1.Image) map[string][]byte {
	t.Helper()
	content := mutate.Extract(image)
	defer content.Close()
	files := map[string][]byte{}
	for r := tar.NewReader(content); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		files[header.Name], err = io.ReadAll(r)
		must(t, err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
