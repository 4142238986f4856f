package devfleet

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// bareMachine has an empty cache, and a PATH that holds only the returned folder.
func bareMachine(t *testing.T) (path string) {
	path = t.TempDir()
	t.Setenv("PATH", path)
	t.Setenv("PENNANT_CACHE", t.TempDir())
	t.Setenv("KUBEBUILDER_ASSETS", "")
	return path
}

func script(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+body), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAPIServerIsFoundInAssetsBeforePath(t *testing.T) {
	want := script(t, bareMachine(t), "kube-apiserver", "")
	if got, err := findAPIServer(io.Discard); got != want {
		t.Errorf("found %q, %v; want the one on PATH", got, err)
	}

	assets := t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	if _, err := findAPIServer(io.Discard); err == nil || !strings.Contains(err.Error(), "KUBEBUILDER_ASSETS") {
		t.Errorf("empty assets gave %v, want an error that names the variable", err)
	}
	want = script(t, assets, "kube-apiserver", "")
	if got, err := findAPIServer(io.Discard); got != want {
		t.Errorf("found %q, %v; want the one in the assets", got, err)
	}
}

func TestAPIServerIsInstalledOnce(t *testing.T) {
	for tool, install := range map[string]string{
		"micromamba": `install -D /bin/true "$5/bin/kube-apiserver"`,
		"go":         `install -D /bin/true "$6/k8s/kube-apiserver" && echo "$6/k8s"`,
	} {
		t.Run(tool, func(t *testing.T) {
			path := bareMachine(t)
			const failure = "echo no network >&2; exit 1"

			script(t, path, tool, install+"\n"+failure)
			if _, err := findAPIServer(io.Discard); err == nil || !strings.Contains(err.Error(), "no network") {
				t.Fatalf("a failed install gave %v, want its cause", err)
			}
			if _, err := findAPIServer(io.Discard); err == nil {
				t.Fatal("what a failed install left was taken for complete")
			}

			script(t, path, tool, install)
			installed, err := findAPIServer(io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			script(t, path, tool, failure)
			if again, err := findAPIServer(io.Discard); again != installed {
				t.Errorf("found %q, %v; want the cached %q", again, err, installed)
			}
		})
	}
}
