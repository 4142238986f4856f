package ui_test

import (
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/browser"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/helm"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

// post sends what a confirmation's button would, and expects a text on the page that follows.
func post(t *testing.T, address, want string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, nil)
	harness.Check(t, err)
	request.Header.Set("Origin", "http://"+request.Host)
	response, err := http.DefaultClient.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	if !strings.Contains(string(page), want) {
		t.Fatalf("no %q in: %s", want, page)
	}
}

func account(t *testing.T, hub *harness.Server, name string) devfleet.Access {
	t.Helper()
	hub.Apply(t, `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: default, name: %s}}`, name)
	access, err := hub.AccessAs(t.Context(), "default", name)
	harness.Check(t, err)
	return access
}

func grant(t *testing.T, hub *harness.Server, account, role string) {
	t.Helper()
	hub.Apply(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %q},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]q}, subjects: [{kind: ServiceAccount, namespace: default, name: %s}]}`, role, account)
}

func TestViewerSeesAndCannotAct(t *testing.T) {
	t.Parallel()
	b, logs := browser.Start(t), install(t, "logs")
	logs.pace()
	logs.edit("bad")
	logs.await(2, v1alpha1.PhaseHalted)
	address := serve(t, account(t, logs.hub, "viewer")).url
	b.Open(address)
	b.Shows("#alarm", "A right is missing", "is forbidden")

	logs.hub.Apply(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: least},
  rules: [{apiGroups: [cluster.open-cluster-management.io, addon.open-cluster-management.io], resources: ["*"], verbs: [list, watch]}]}`)
	grant(t, logs.hub, "viewer", "least")
	b.Shows(row("logs-canary0"), "bad", "ImagePullFailed")
	b.Shows("#unseen", "You lack the right to list addonrollouts, so rollouts do not show.", "list leases")

	path, err := harness.Fleet(t).Helm()
	harness.Check(t, err)
	logs.hub.Apply(t, "%s", helm.Client{Path: path, Namespace: "pennant"}.Run(t,
		"template", "roles", filepath.Join(harness.Fleet(t).Root, "charts", "pennant-tenancy"), "--show-only", "templates/roles.yaml"))
	grant(t, logs.hub, "viewer", "pennant:pennant:viewer")
	b.Shows("#rollouts", "logs revision 2 · agent:bad Halted")

	b.Open(address + "clusters/logs-canary0/logs")
	b.Shows("#cause", "the played image cannot be pulled")
	b.Shows("#warnings", "You may not read ManifestWorks")
	b.Click("What changed")
	b.Shows("#unread", "A right is missing", "addonrevisions")
	b.Click("logs")
	b.Shows("#history", "Revision 2 Halted", "You lack the right to get addonrevisions")
	b.Shows("#heading", "You lack the right to patch addonrollouts logs.", "You lack the right to patch clustermanagementaddons logs.")
	b.Await(`Array.from(document.querySelectorAll("#heading :disabled"), (button) => button.innerText)`, "Retry,Undo to revision 1,Pause")
	post(t, address+"addons/logs?confirm=pause", "You lack the right")

	// An administrator's wall offers nothing either.
	wall := serve(t, logs.hub.Admin, "--read-only").url + "addons/logs"
	b.Open(wall)
	b.Shows("#history", "Revision 2 agent:bad Halted")
	b.Await(`document.querySelectorAll('[href*="confirm"], main button').length`, "0")
	post(t, wall+"?confirm=pause", "this page is read-only")
}

func TestPageSaysWhenItIsOutOfDate(t *testing.T) {
	t.Parallel()
	b, mesh := browser.Start(t), install(t, "mesh")
	route, access, cluster := mesh.hub.NewProxy(t), mesh.hub.Admin, mesh.clusters[1]
	access.URL = route.URL
	running := serve(t, access)
	b.Open(running.url + "clusters/" + cluster)
	b.Shows("#addons", "mesh agent:1.0")

	// What a cluster says stays text.
	const markup = `<img src=x onerror="document.title='ran'"><a href="/">link</a> & {{.}}`
	for i, outage := range []func() func(){route.Cut, func() func() { return route.Hang() }} {
		heal, says := outage(), markup+strings.Repeat("!", i)
		b.Shows("#alarm", "The hub is out of reach", "This is how the fleet stood")
		b.Shows("#addons", "mesh")
		mesh.report(cluster, "False", says)
		heal()
		b.Shows("#cause", says)
		b.Shows(".pulse", "Live")
		b.Await(`document.querySelectorAll("#alarm, main img").length`, "0")
	}

	running.Kill()
	b.Shows("#stopped", "This page is out of date")
}

func TestOnlyItsOwnPagesAreServed(t *testing.T) {
	t.Parallel()
	admin := harness.Hub(t).Admin
	address, err := url.Parse(serve(t, admin).url)
	harness.Check(t, err)
	other, err := url.Parse(serve(t, admin).url)
	harness.Check(t, err)
	own := "http://" + address.Host
	for _, c := range []struct {
		method, path, host, origin string
		want                       int
	}{
		{"GET", address.Path, "", "", http.StatusOK},
		{"GET", address.Path, "localhost:8080", "", http.StatusOK},
		{"GET", address.Path + "assets/main.js", "", own, http.StatusOK},
		{"GET", "/", "", "", http.StatusForbidden},
		{"GET", "/assets/main.js", "", "", http.StatusForbidden},
		{"GET", other.Path, "", "", http.StatusForbidden},
		{"GET", address.Path, "elsewhere.example", "", http.StatusMisdirectedRequest},
		{"GET", address.Path, "", "http://" + other.Host, http.StatusForbidden},
		{"POST", address.Path, "", "http://" + other.Host, http.StatusForbidden},
		{"POST", address.Path, "", "null", http.StatusForbidden},
		{"POST", address.Path, "", "", http.StatusForbidden},
		{"POST", address.Path, "", own, http.StatusOK},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, own+c.path, nil)
		harness.Check(t, err)
		if request.Host = c.host; c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		response, err := http.DefaultClient.Do(request)
		harness.Check(t, err)
		response.Body.Close()
		if policy := response.Header.Get("Content-Security-Policy"); response.StatusCode != c.want || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%+v was answered with %d, and the policy %q", c, response.StatusCode, policy)
		}
	}

	for flag, want := range map[string]string{address.Host: "address already in use", "8080": "write 127.0.0.1:8080", "127.0.0.1:99999": "invalid port"} {
		if refused := start(t, admin, "ui", "--address", flag); refused.ExitCode() != 2 || !strings.Contains(refused.Logs(), want) {
			t.Errorf("--address %s gave: %s", flag, refused.Logs())
		}
	}
}
