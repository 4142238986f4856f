package addonchart_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

const password = "open-sesame"

// server is a chart repository or an OCI registry on loopback, behind a password.
type server struct {
	*httptest.Server
	t        *testing.T
	dir      string
	down     atomic.Bool
	archives atomic.Int32 // How often one was downloaded.
}

func newServer(t *testing.T, handler func(dir string) http.Handler) *server {
	s := &server{t: t, dir: t.TempDir()}
	next := handler(s.dir)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); s.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if user != "fleet" || given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			http.Error(w, fmt.Sprintf(`{"errors": [{"code": "DENIED", "message": "not %s"}]}`, given), http.StatusUnauthorized)
		} else {
			if r.Method == http.MethodGet && (strings.HasSuffix(r.URL.Path, ".tgz") || strings.Contains(r.URL.Path, "/blobs/sha256")) {
				s.archives.Add(1)
			}
			next.ServeHTTP(w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

func newRegistry(t *testing.T) *server {
	s := newServer(t, func(string) http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) })
	s.Start()
	return s
}

func newRepository(t *testing.T) *server {
	s := newServer(t, func(dir string) http.Handler { return http.FileServer(http.Dir(dir)) })
	s.StartTLS()
	return s
}

func (s *server) ca() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func (s *server) host() string { return s.Listener.Addr().String() }

func (s *server) reference(version string) string {
	return fmt.Sprintf(`{oci: {reference: "oci://%s/charts/app:%s", plainHTTP: true}, secretName: %%s}`, s.host(), version)
}

// write saves a version of a chart, and returns its path and digest.
func (s *server) write(version string, chart files) (path, digest string) {
	archive := chart.With(files{"Chart.yaml": "{apiVersion: v2, name: app, version: " + version + "}"}).Archive()
	path = filepath.Join(s.dir, "app-"+version+".tgz")
	harness.Check(s.t, os.WriteFile(path, archive, 0o600))
	return path, fmt.Sprintf("sha256:%x", sha256.Sum256(archive))
}

func (s *server) push(version string, chart files) (digest string) {
	path, digest := s.write(version, chart)
	newHelm(s.t, home).Run(s.t, "push", path, "oci://"+s.host()+"/charts", "--plain-http", "--username", "fleet", "--password", password)
	return digest
}

func edition(name string) files { return showValues.With(files{"values.yaml": "edition: " + name}) }

// ballast is a file that does not compress to less than size bytes.
func ballast(size int) files {
	noise := make([]byte, size)
	_, _ = rand.Read(noise)
	return files{"ballast": string(noise)}
}

func (f *fixture) status() v1alpha1.AddOnChartStatus {
	return harness.Get[v1alpha1.AddOnChart](f.t, f.Hub, f.chart()).Status
}

func (f *fixture) secretsNamed(prefix string) []corev1.Secret {
	secrets, err := f.Hub.Kube.CoreV1().Secrets(home).List(f.t.Context(), metav1.ListOptions{})
	harness.Check(f.t, err)
	return slices.DeleteFunc(secrets.Items, func(s corev1.Secret) bool { return !strings.HasPrefix(s.Name, prefix) })
}

func TestChartFromRegistry(t *testing.T) {
	f, r := newFixture(t), newRegistry(t)
	digest := r.push("1.0.0+build", edition("first").With(ballast(2<<20)))
	f.put("Secret", f.name, "username", "fleet", "password", "wrong-password")
	f.deployFrom(fmt.Sprintf(r.reference("1.0.0+build"), f.name), "")
	message := f.wait(f.chart(), "Ready", "False", "FetchFailed", "401", "spec.source.secretName") + f.waitRefused("401")
	if strings.Contains(message+f.deployer.Logs(), "wrong-password") {
		t.Error("the password is in a status or the log")
	}

	login := base64.StdEncoding.EncodeToString([]byte("fleet:" + password))
	f.put("Secret", f.name, ".dockerconfigjson", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.host(), login))
	f.waitValues("first")
	f.sibling().waitValues("first")
	f.wait(f.chart(), "Ready", "True", "Stored")
	first := f.status()
	harness.Check(t, equal([]string{"app", "1.0.0+build", digest}, []string{first.Chart, first.Version, first.Digest}))
	harness.Check(t, equal(1, r.archives.Load()))

	// The tag moves. Neither a new rendering nor the loss of our copy follows it.
	moved := r.push("1.0.0+build", edition("second"))
	f.set(`values: {other: true}`)
	f.waitValues("first", "other")
	stored := secret(home, strings.TrimPrefix(first.Archive, home+"/"))
	f.keepsWork(func() {
		f.Hub.Delete(t, stored)
		f.wait(f.chart(), "Ready", "False", "DigestMismatch", digest, moved)
	})
	f.set(`source: {digest: %q}`, moved)
	f.waitValues("second")

	f.keepsWork(func() {
		f.set(`source: {oci: {reference: "oci://%s/charts/app:9.9.9"}, digest: null}`, r.host())
		f.waitRefused("no such chart or version")
	})
	f.Hub.Delete(t, f.chart())
	harness.Eventually(t, func() error { return equal(0, len(f.secretsNamed("pennant-chart."+f.name))) })
}

func TestChartFromRepository(t *testing.T) {
	f, r := newFixture(t), newRepository(t)
	r.write("1.0.0", edition("first"))
	r.write("1.1.0", edition("second"))
	r.write("1.2.0", edition("huge").With(ballast(4<<20)))
	_, indexed := r.write("1.3.0", edition("indexed"))
	newHelm(t, home).Run(t, "repo", "index", r.dir)
	r.write("1.3.0", edition("swapped"))

	f.put("Secret", f.name, "username", "fleet", "password", password+"\n")
	f.deployFrom(fmt.Sprintf(`{repository: {url: %q, chart: app, version: 1.0.0}, secretName: %s}`, r.URL, f.name), "")
	f.waitRefused("certificate")
	f.put("Secret", f.name, "username", "fleet", "password", password+"\n", "ca.crt", r.ca())
	f.waitValues("first")

	f.keepsWork(func() {
		for version, cause := range map[string]string{"1.2.0": "limit of 4 MiB", "^1": "no such version"} {
			f.set(`source: {repository: {version: %q}}`, version)
			f.wait(f.chart(), "Ready", "False", "", cause)
			f.waitRefused(cause)
		}
	})
	// As in Helm, the index's digest may be stale. The user's may not.
	f.set(`source: {repository: {version: 1.3.0}, digest: %q}`, indexed)
	f.wait(f.chart(), "Ready", "False", "DigestMismatch")
	f.set(`source: {digest: null}`)
	f.waitValues("swapped")
	f.set(`source: {repository: {version: 1.1.0}}`)
	f.waitValues("second")
	harness.Eventually(t, func() error { return equal(1, len(f.secretsNamed("pennant-chart."+f.name))) })
}

func TestChartFromConfigMap(t *testing.T) {
	f := newFixture(t)
	f.deployFrom("{configMap: {name: "+f.name+"}}", "")
	f.waitRefused("not found")
	f.upload(f.name, []byte("not an archive"))
	f.wait(f.chart(), "Ready", "False", "ChartInvalid", "helm package")
	f.upload(f.name, edition("first").Archive())
	f.waitValues("first")

	second := edition("second").Archive()
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(second))
	f.keepsWork(func() {
		f.upload(f.name, second)
		f.wait(f.chart(), "Ready", "True", "Stored", "set spec.source.digest to "+digest)
	})
	f.set(`source: {digest: %q}`, digest)
	f.waitValues("second")
}

func TestBadSourcesAreRefused(t *testing.T) {
	t.Parallel()
	for source, cause := range map[string]string{
		`{}`: "exactly one",
		`{configMap: {name: a}, oci: {reference: "oci://127.0.0.1:1/a:1"}}`:          "exactly one",
		`{oci: {reference: "oci://127.0.0.1:1/a"}}`:                                  "chart:version",
		`{repository: {url: "https://me:secret@127.0.0.1:1", chart: a, version: v}}`: "no credentials",
	} {
		err := harness.Hub(t).ApplyYAML(t.Context(), "{apiVersion: pennant.dev/v1alpha1, kind: AddOnChart, metadata: {name: bad}, spec: {source: "+source+"}}")
		harness.Check(t, harness.Contains(fmt.Sprint(err), cause))
	}
}
