package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

func TestLargeIndexIsNotParsedWhole(t *testing.T) {
	section := func(name string, padding int) string {
		return fmt.Sprintf("  %s:\n  - description: |\n      %s\n\n      more\n    urls:\n    - %[1]s.tgz\n    version: v1.0.0\n", name, strings.Repeat("x", padding))
	}
	block := "apiVersion: v1\nentries:\n" + section("app-extras", maxParsedSize) + section("app", 1) + section("last", 1) + "generated: now\n"
	for form, listing := range map[string]string{
		"as Helm writes it": block,
		"from Windows":      "\ufeff" + strings.ReplaceAll(block, "\n", "\r\n"),
		"indented further":  strings.ReplaceAll(block, "\n  ", "\n    "),
		"with quoted names": strings.ReplaceAll(block, "  app:", `  "app":`),
		"JSON": fmt.Sprintf(`{"entries": {"app-extras": [{"description": %q}], "app": [{"version": "1.0.0", "urls": ["app.tgz"]}],
			"last": [{"version": "1.0.0", "urls": ["last.tgz"]}]}}`, strings.Repeat("x", maxParsedSize)),
	} {
		for _, chart := range []string{"app", "last"} {
			if got, err := find([]byte(listing), chart, "1.0.0"); err != nil || got.URLs[0] != chart+".tgz" {
				t.Errorf("%s, %s: got %v, %v", form, chart, got, err)
			}
		}
		if _, err := find([]byte(listing), "absent", "1.0.0"); err == nil || !strings.Contains(err.Error(), "no such chart") {
			t.Errorf("%s: an absent chart gives %v", form, err)
		}
	}
}

// repository serves an index whose one chart is on another server.
func repository(t *testing.T, storage http.HandlerFunc) func(context.Context) ([]byte, error) {
	elsewhere := httptest.NewServer(storage)
	t.Cleanup(elsewhere.Close)
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `entries: {app: [{version: 1.0.0, urls: ["%s/app.tgz?signature=hunter2"]}]}`, elsewhere.URL)
	}))
	t.Cleanup(own.Close)
	a, err := newAccess(map[string][]byte{"username": []byte("fleet"), "password": []byte("hunter2")})
	if err != nil {
		t.Fatal(err)
	}
	return func(ctx context.Context) ([]byte, error) {
		return fromRepository(ctx, a, v1alpha1.RepositorySource{URL: own.URL, Chart: "app", Version: "1.0.0"})
	}
}

func TestCredentialsStayWithTheRepository(t *testing.T) {
	fetch := repository(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%s]", r.Header.Get("Authorization")) })
	if got, err := fetch(t.Context()); err != nil || string(got) != "[]" {
		t.Errorf("the other server saw %s, %v", got, err)
	}
}

func TestEndlessArchiveIsRefused(t *testing.T) {
	fetch := repository(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write(make([]byte, 1<<16))
		}
	})
	if _, err := fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestSilentServerEndsWithTheDeadline(t *testing.T) {
	fetch := repository(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := fetch(ctx); !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func FuzzNarrowingKeepsTheChartsEntry(f *testing.F) {
	f.Add("app-extras", "two\n\n  app:\nlines")
	f.Add("entries", "- app: #")
	f.Fuzz(func(t *testing.T, other, text string) {
		listing, err := yaml.Marshal(map[string]any{"apiVersion": text, "entries": map[string]any{
			other + "-": []any{map[string]any{"description": text, "version": "1", "urls": []string{"other.tgz"}}},
			"app":       []any{map[string]any{"description": text, "version": "1", "urls": []string{"app.tgz"}}},
		}})
		if _, unread := find(listing, "app", "1"); err != nil || unread != nil || len(validation.IsDNS1123Subdomain(other)) > 0 {
			return
		}
		if got, err := find(narrow(listing, "app"), "app", "1"); err != nil || got.URLs[0] != "app.tgz" {
			t.Errorf("got %v and %v from:\n%s", got, err, listing)
		}
	})
}
