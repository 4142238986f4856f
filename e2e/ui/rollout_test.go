package ui_test

import (
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/browser"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

func TestBadRolloutIsFollowedToItsCauseAndUndone(t *testing.T) {
	t.Parallel()
	b, web := browser.Start(t), install(t, "web")
	canary, url := web.clusters[0], serve(t, web.hub.Admin).url

	// It has a version before it has a rollout, here and in "status".
	b.Open(url)
	b.Shows(row(canary), "1.0")
	status := start(t, web.hub.Admin, "status", "web", "-o", "json")
	status.ExitCode()
	if got, want := strings.Join(strings.Fields(status.Logs()), ""), `"versions":[{"version":"agent:1.0","arrived":true,"clusters":["web-canary0","web-prod1","web-prod2"]}]`; !strings.Contains(got, want) {
		t.Errorf("status lacks %s in %s", want, got)
	}
	web.pace()

	// The grid changes by itself, under a keyboard that stays where it was.
	b.Press("/addon:web")
	b.Await("location.search", "?q=addon%3Aweb")
	b.Await(`document.querySelectorAll("#grid th").length`, "5")
	b.Press(browser.Down + browser.Right)
	web.edit("bad")
	b.Shows(row(canary), "bad", "ImagePullFailed")
	b.Shows(row(web.clusters[1]), "1.0")
	b.Shows("#rollouts", "web revision 2 · agent:bad Halted")
	b.Press(browser.Enter)

	b.Shows("#cause", "Deployment apps/agent", "the played image cannot be pulled", "Correct the image's name or tag", "kubectl describe deployment/agent")
	cell := b.Value("location.href")
	b.Click("What changed")
	if diff := b.Shows("main", "Deployment apps/agent", "- - image: agent:1.0", "+ - image: agent:bad", "Secret apps/login", "*** (after)"); strings.Contains(diff, "swordfish") {
		t.Errorf("the diff shows a Secret's value: %s", diff)
	}

	// Nothing happens without a confirmation.
	b.Open(cell)
	b.Click("Undo to revision 1")
	b.Shows("#confirmation", "Return web to revision 1?")
	b.Press(browser.Escape)
	b.Await("location.href", cell)
	if request := harness.Get[v1alpha1.AddOnRollout](t, web.hub, web.rollout()).Annotations[api.RolloutRequestAnnotation]; request != "" {
		t.Fatalf("a question that was cancelled asked for %s", request)
	}
	confirm(b, "Undo to revision 1", "web is returning to revision 1 (agent:1.0).")
	b.Shows("#version", "agent:1.0")
	b.Shows("#heading", "It is available")
	web.await(2, v1alpha1.PhaseUndone)

	b.Click("web")
	b.Shows("#history", "Revision 2 agent:bad Undone", "Revision 1 agent:1.0 Complete Good")
	confirm(b, "Retry", "Revision 2 (agent:bad) of web is being rolled out again")
	b.Shows(`[id="wave:canary"]`, "Halted", "1 failed")
}

// confirm takes an offer, agrees to it, and waits for its outcome.
func confirm(b *browser.Browser, label, outcome string) {
	b.Click(label)
	b.Shows("#confirmation")
	b.Click(label)
	b.Shows("#outcome", outcome)
}

func TestWavesAreApprovedAndPaused(t *testing.T) {
	t.Parallel()
	b, dns := browser.Start(t), install(t, "dns")
	dns.pace()
	dns.hub.Put(t, fixtures.MakeDefinition("ingress").Annotation(api.DependsOnAnnotation, "dns,absent"))
	url := serve(t, dns.hub.Admin).url
	b.Open(url + "addons/ingress")
	b.Shows("#dependencies", "Needs absent Not on this hub dns 3")
	b.Click("dns")
	b.Shows("#dependencies", "Needed by ingress")

	// A confirmation is for the revision that it names, and for no later one.
	dns.edit("2.0")
	b.Shows(`[id="wave:canary"]`, "Complete", "1 of 1 cluster")
	b.Click("Approve prod")
	b.Shows("#confirmation", "revision 2 (agent:2.0)")
	lapsed := b.Value("location.href")
	dns.edit("3.0")
	b.Shows("#confirmation", "no longer applies")
	dns.await(3, v1alpha1.PhaseAwaitingApproval)
	post(t, lapsed, "things have moved on")
	b.Click("Cancel")
	confirm(b, "Approve prod", "Wave prod of dns is approved for revision 3 (agent:3.0).")
	b.Shows(`[id="wave:prod"]`, "Complete", "2 of 2 clusters")
	b.Shows("#versions", "agent:3.0 revision 3 3 clusters")

	for _, brake := range []struct {
		page, suffix, where string
		object              ref.Object
	}{
		{"addons/dns", "", "every cluster", harness.Ref(fixtures.MakeDefinition("dns"))},
		{"clusters/dns-prod1/dns", " here", "dns-prod1", ref.Addon("dns-prod1", "dns")},
	} {
		b.Open(url + brake.page)
		for _, step := range [][3]string{{"Pause", "paused", "true"}, {"Resume", "resumed", ""}} {
			confirm(b, step[0]+brake.suffix, fmt.Sprintf("dns is %s on %s.", step[1], brake.where))
			object, err := dns.hub.Get(t.Context(), brake.object)
			harness.Check(t, err)
			if got := object.GetAnnotations()[api.PausedAnnotation]; got != step[2] {
				t.Fatalf("after %s, the brake of %s is %q", step[0], brake.object, got)
			}
		}
	}

	b.Resize(360, 700)
	for _, page := range []string{"", "?group=ring", "addons/dns", "addons/dns/diff?from=1&to=3", "clusters/dns-prod1", "clusters/dns-prod1/dns"} {
		b.Open(url + page)
		if b.Value("document.documentElement.scrollWidth <= innerWidth") != "true" {
			t.Errorf("the page %q is wider than a narrow window", page)
		}
	}
}

func TestFailedHookIsRetried(t *testing.T) {
	t.Parallel()
	// No deployer has this add-on, so its status stays as the test writes it.
	b, hub := browser.Start(t), harness.Hub(t)
	cluster := hub.JoinAs(t, "hooked", nil).Name
	step := fixtures.MakeWork(cluster, "addon-database-hooks", fixtures.MakeJob("apps", "migrate"))
	hub.Put(t, step, fixtures.MakeAddOn(cluster, "database"))
	hub.PatchStatus(t, ref.Addon(cluster, "database"), `status: {conditions: [
  {type: %s, status: "False", reason: %s, message: migrate has failed, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, api.HooksCondition, api.ReasonHookFailed)
	b.Open(serve(t, hub.Admin).url + "clusters/hooked/database")
	confirm(b, "Retry the hook", "The failed hook of database runs again on hooked.")
	hub.WaitGone(t, harness.Ref(step))
}
