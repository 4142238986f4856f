package ui

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/verdict"
)

// fleetOf has each add-on on each cluster, at revision 1. Of every ten clusters, the fourth
// is lost. The first add-on is paused on the sixth, and fails at revision 2 on the eighth,
// which is a canary. Even clusters are in prod, and the last has no labels.
func fleetOf(size int, addons ...string) fleet.Snapshot {
	s := fleet.Snapshot{Now: time.Now(), Replicas: hub.Replicas{hub.Pacer: 1}}
	for i := range size {
		cluster := &hub.Cluster{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("c", i)}}
		if i < size-1 {
			cluster.Labels = map[string]string{"env": []string{"prod", "dev"}[i%2], "canary": fmt.Sprint(i%10 == 7), "id": cluster.Name}
		}
		cluster.Status.Conditions = []metav1.Condition{conditions.True("ManagedClusterConditionAvailable", "ManagedClusterAvailable", "")}
		if i%10 == 3 {
			cluster.Status.Conditions[0] = conditions.Unknown("ManagedClusterConditionAvailable", "Silent", "It is silent.")
		}
		s.Clusters = append(s.Clusters, cluster)
		for _, name := range addons {
			addon, revision := &hub.AddOn{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Name, Name: name}}, verdict.Revision{Paced: true, Number: 1, Version: "agent:1.0"}
			for _, kind := range []string{"Configured", "ManifestApplied", api.RenderedCondition, api.ArrivedCondition, "Available"} {
				addon.Status.Conditions = append(addon.Status.Conditions, conditions.True(kind, "Fine", ""))
			}
			if name == addons[0] && i%10 == 5 {
				addon.Annotations = map[string]string{api.PausedAnnotation: "true"}
			} else if name == addons[0] && i%10 == 7 {
				revision.Number, revision.Version = 2, "agent:2.0"
				conditions.Set(&addon.Status.Conditions, conditions.False("Available", "Crashing", "It crashes."))
			}
			revision.Write(&addon.Status.Conditions)
			s.AddOns = append(s.AddOns, addon)
		}
	}
	s.Rollouts = []*hub.Rollout{{
		ObjectMeta: metav1.ObjectMeta{Name: addons[0]},
		Spec:       v1alpha1.AddOnRolloutSpec{Waves: []v1alpha1.Wave{{Name: "first", ClusterSelector: "canary=true"}, {Name: "dev", ClusterSelector: "env=dev"}}},
		Status:     v1alpha1.AddOnRolloutStatus{Phase: v1alpha1.PhaseComplete, Conditions: []metav1.Condition{conditions.True(v1alpha1.RolloutEnforced, "Enforced", "")}},
	}}
	return s
}

// outline writes a grid as "add-ons | group: clusters | group: clusters".
func outline(g grid) string {
	var words []string
	for _, heading := range g.Headings {
		words = append(words, heading.Name)
	}
	for _, group := range g.Groups {
		words = append(words, "|"+group.Name)
		for _, line := range group.Lines {
			words = append(words, line.Name)
		}
	}
	return strings.Join(words, " ") + g.Mistake
}

func TestGrid(t *testing.T) {
	b := newBoard(fleetOf(10, "dns", "logs"))
	for query, want := range map[gridQuery]string{
		{}:                                  "dns logs | c7 c3 c5 c0 c1 c2 c4 c6 c8 c9",
		{Page: 99}:                          "dns logs | c7 c3 c5 c0 c1 c2 c4 c6 c8 c9",
		{Search: "is:problem"}:              "dns logs | c7 c3",
		{Search: "is:paused"}:               "dns logs | c5",
		{Search: "addon:logs is:problem"}:   "logs | c3",
		{Search: "LOG env=dev"}:             "logs | c3 c1 c5 c7",
		{Search: " C1 "}:                    "dns logs | c1",
		{Search: "prod"}:                    "dns logs | c0 c2 c4 c6 c8",
		{Search: "!env"}:                    "dns logs | c9",
		{Search: "env!=prod canary=false"}:  "dns logs | c3 c5 c1",
		{Search: "crash"}:                   "dns logs | c7",
		{Search: "reason:Silent"}:           "dns logs | c3",
		{Search: "version:2.0"}:             "dns logs | c7",
		{Search: "agent:2"}:                 "dns logs | c7",
		{Search: "addon:logs revision:2"}:   "logs |",
		{Search: "addon:dns wave:dev"}:      "dns | c3 c5 c1",
		{Group: "env"}:                      "dns logs |env=dev c7 c3 c5 c1 |env=prod c0 c2 c4 c6 c8 |no env c9",
		{Group: "absent", Search: "c1"}:     "dns logs |no absent c1",
		{Search: "is:"}:                     "is:: a state is one of",
		{Search: "revision:x"}:              "revision:x: a revision is a number",
		{Search: "wave:dev"}:                "wave:dev: name one add-on",
		{Search: "addon:dns wave:x"}:        "wave:x: dns has no such wave",
		{Search: "addon:x"}:                 `the hub has no add-on "x"`,
		{Search: "a=(b"}:                    "a=(b: ",
		{Search: strings.Repeat("c ", 100)}: "a search has at most 32 terms",
	} {
		query.Page = max(query.Page, 1)
		if g := b.grid(query); outline(g) != want && (g.Mistake == "" || !strings.HasPrefix(g.Mistake, want)) {
			t.Errorf("%+v gives %q, want %q", query, outline(g), want)
		}
	}
}

func TestPagesHoldEachClusterOnce(t *testing.T) {
	b := newBoard(fleetOf(123, "dns"))
	for _, group := range []string{"", "id"} {
		seen := map[string]int{}
		for page, more := 1, true; more; page++ {
			g := b.grid(gridQuery{Group: group, Page: page})
			for _, group := range g.Groups {
				for _, line := range group.Lines {
					seen[line.Name]++
				}
			}
			more = g.Pager.Next != ""
		}
		for _, row := range b.rows {
			if seen[row.Name] != 1 {
				t.Errorf("grouped by %q, %s is shown %d times", group, row.Name, seen[row.Name])
			}
		}
	}
}

func TestHeadlineIsGreenOnlyIfStatusIs(t *testing.T) {
	unpaced := fleetOf(3, "dns")
	unpaced.Replicas = hub.Replicas{}
	for want, s := range map[string]fleet.Snapshot{
		"available: No problems on 3 clusters":     fleetOf(3, "dns"),
		"unknown: 1 of 4 clusters needs attention": fleetOf(4, "dns"),
		"failing: 2 of 8 clusters need attention":  fleetOf(8, "dns"),
		"failing: addon-rollout needs attention":   unpaced,
		"waiting: No clusters yet":                 {},
	} {
		tone, text := newBoard(s).headline()
		if got := tone.String() + ": " + text; got != want || tone.Problem() == fleet.Summarize(s).Healthy {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// serverOf has no hub, so it draws only the pages that need no read of their own.
func serverOf(t testing.TB, s fleet.Snapshot) (*Server, func(path string) string) {
	t.Helper()
	h, err := hub.New(&rest.Config{Host: "http://127.0.0.1", Transport: noHub{}})
	if err != nil {
		t.Fatal(err)
	}
	server, err := New(h, Options{})
	if err != nil {
		t.Fatal(err)
	}
	server.feed.put(s)
	handler := server.handler()
	return server, func(path string) string {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost"+server.root()+path, nil))
		if answer.Code != http.StatusOK {
			t.Fatalf("%s: %d %s", path, answer.Code, answer.Body)
		}
		return answer.Body.String()
	}
}

type noHub struct{}

func (noHub) RoundTrip(*http.Request) (*http.Response, error) { return nil, http.ErrNotSupported }

func TestEmptyFleetSaysHowToBegin(t *testing.T) {
	_, get := serverOf(t, fleet.Snapshot{})
	if page := get("/"); !strings.Contains(page, "kubectl pennant join") || !strings.Contains(page, "kubectl pennant add") {
		t.Error(page)
	}
}

func TestClustersTextStaysText(t *testing.T) {
	const hostile = "\"><script>x</script>\u202e"
	s := fleetOf(1, "dns")
	s.Clusters[0].Status.Version.Kubernetes = hostile
	s.Clusters[0].Status.Conditions[0] = metav1.Condition{Type: "ManagedClusterConditionAvailable", Status: "False", Reason: hostile, Message: hostile}
	verdict.Revision{Paced: true, Number: 1, Version: hostile}.Write(&s.AddOns[0].Status.Conditions)
	_, get := serverOf(t, s)
	for _, path := range []string{"/", "/addons/dns", "/clusters/c0", "/clusters/c0/dns"} {
		if page := get(path); !strings.Contains(page, "&lt;script&gt;x") || strings.Contains(page, "<script>") || strings.Contains(page, "\u202e") {
			t.Errorf("%s: %s", path, page)
		}
	}
}

var tenAddOns = strings.Fields("dns logs metrics ingress certs policy backup mesh storage scanner")

func TestPageDoesNotGrowWithTheFleet(t *testing.T) {
	_, small := serverOf(t, fleetOf(500, tenAddOns...))
	_, large := serverOf(t, fleetOf(10_000, tenAddOns...))
	for _, path := range []string{"/", "/?group=env", "/?group=id", "/addons/dns"} {
		if a, b := len(small(path)), len(large(path)); b > a*11/10 {
			t.Errorf("%s has %d bytes for 500 clusters, and %d for 10,000", path, a, b)
		}
	}
}

// A change is judged once for all pages, and then each page is drawn.
func BenchmarkTenThousandClusters(b *testing.B) {
	s := fleetOf(10_000, tenAddOns...)
	server, get := serverOf(b, s)
	b.Run("change", func(b *testing.B) {
		for b.Loop() {
			server.feed.put(s)
			get("/")
		}
	})
	for name, path := range map[string]string{"page": "/", "group": "/?group=env", "search": "/?q=crash"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				get(path)
			}
		})
	}
}
