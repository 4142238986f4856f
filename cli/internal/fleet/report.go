package fleet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
)

// Report is the output of "status". Its JSON is a public interface.
type Report struct {
	// Healthy is true if there are no problems.
	Healthy  bool         `json:"healthy"`
	Clusters Tally        `json:"clusters"`
	AddOns   []Summary    `json:"addons"`
	Problems []Problem    `json:"problems"`
	Warnings []Warning    `json:"warnings,omitempty"`
	Paused   []Pause      `json:"paused"`
	Expiring []Credential `json:"expiringCredentials"`
}

// Tally counts by state. The other counts add up to Total.
type Tally struct {
	Total     int `json:"total"`
	Available int `json:"available"`
	Failing   int `json:"failing"`
	Unknown   int `json:"unknown"`
	Deleting  int `json:"deleting"`
}

// Summary counts the clusters of one add-on.
type Summary struct {
	Name string `json:"name"`
	Tally
	// Degraded, Updating and Paused overlap the states.
	Degraded int `json:"degraded,omitempty"`
	Updating int `json:"updating"`
	Paused   int `json:"paused"`
	// Versions has the newest revision first.
	Versions []Version `json:"versions,omitempty"`
}

// Problem concerns a service, a cluster, an add-on, or an add-on on a cluster.
type Problem struct {
	Service string `json:"service,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	AddOn   string `json:"addon,omitempty"`
	verdict.Verdict
}

// Warning is something that is ignored or fought over, and stops nothing. Without an
// add-on, it concerns the cluster.
type Warning struct {
	Cluster string `json:"cluster"`
	AddOn   string `json:"addon"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Pause says that an add-on is paused: without a cluster, on all.
type Pause struct {
	AddOn   string `json:"addon"`
	Cluster string `json:"cluster,omitempty"`
}

// Credential is a cluster's hub credential.
type Credential struct {
	Cluster string    `json:"cluster"`
	Expires time.Time `json:"expires"`
}

func (t *Tally) add(state verdict.State) {
	t.Total++
	switch state {
	case verdict.Available, verdict.Degraded:
		t.Available++
	case verdict.Failing:
		t.Failing++
	case verdict.Unknown:
		t.Unknown++
	case verdict.Deleting:
		t.Deleting++
	}
}

// Summarize is pure. An add-on on a lost cluster counts as unknown, but is no
// problem of its own.
func Summarize(s Snapshot) Report { return Survey(s, func(Standing) {}) }

// Standing is how one add-on stands on one cluster.
type Standing struct {
	Cluster, AddOn string
	verdict.Verdict
	Paused bool
	Given
}

// Survey is [Summarize], and also hands each add-on that it counts to visit.
func Survey(s Snapshot, visit func(Standing)) Report {
	r := Report{AddOns: []Summary{}, Problems: serviceProblems(s), Paused: []Pause{}, Expiring: []Credential{}}
	for _, cluster := range s.Clusters {
		r.addCluster(cluster, s.Now)
	}
	stock := slices.ContainsFunc(s.Clusters, hub.Stock)
	summaries, frozen := map[string]Summary{}, map[string]bool{}
	for _, definition := range s.Definitions {
		if frozen[definition.Name] = hub.Paused(definition); s.Selector == "" {
			summaries[definition.Name] = Summary{}
		}
		for _, v := range JudgeDefinition(definition, stock) {
			if s.Selector == "" || s.AddOn != "" {
				r.Problems = append(r.Problems, Problem{AddOn: definition.Name, Verdict: v})
			}
		}
		if hub.Paused(definition) {
			r.Paused = append(r.Paused, Pause{AddOn: definition.Name})
		}
	}
	removals := s.Removals()
	for addon, cluster := range s.Installed {
		key := types.NamespacedName{Namespace: addon.Namespace, Name: addon.Name}
		summary, v := summaries[addon.Name], Judge(addon, cluster, removals[key], s.Now)
		delete(removals, key)
		if v.State == verdict.Degraded {
			summary.Degraded++
		}
		for _, c := range verdict.Warnings(addon) {
			if c.Reason != v.Reason || !v.Problem() {
				r.Warnings = append(r.Warnings, Warning{addon.Namespace, addon.Name, c.Reason, c.Message})
			}
		}
		summary.add(v.State)
		if v.Progress == readiness.UnderWay && v.State != verdict.Deleting {
			summary.Updating++
		}
		standing := Standing{addon.Namespace, addon.Name, v, hub.Paused(addon) || frozen[addon.Name], s.givenOf(addon, v.Progress)}
		if standing.Paused {
			summary.Paused++
		}
		summary.addVersion(standing)
		summaries[addon.Name] = summary
		visit(standing)
		if hub.Paused(addon) {
			r.Paused = append(r.Paused, Pause{addon.Name, addon.Namespace})
		}
		if v.Problem() && !v.OfCluster {
			r.Problems = append(r.Problems, Problem{Cluster: addon.Namespace, AddOn: addon.Name, Verdict: v})
		}
	}
	for key, removal := range removals {
		summary, v := summaries[key.Name], Judge(nil, nil, removal, s.Now)
		summary.add(v.State)
		visit(Standing{Cluster: key.Namespace, AddOn: key.Name, Verdict: v})
		if summaries[key.Name] = summary; v.Problem() {
			r.Problems = append(r.Problems, Problem{Cluster: key.Namespace, AddOn: key.Name, Verdict: v})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(summaries)) {
		summary := summaries[name]
		summary.Name = name
		summary.sortVersions()
		r.AddOns = append(r.AddOns, summary)
	}
	r.addPacing(s)
	slices.SortStableFunc(r.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.AddOn, b.AddOn), cmp.Compare(a.Cluster, b.Cluster))
	})
	slices.SortStableFunc(r.Warnings, func(a, b Warning) int {
		return cmp.Or(cmp.Compare(a.AddOn, b.AddOn), cmp.Compare(a.Cluster, b.Cluster))
	})
	slices.SortFunc(r.Paused, func(a, b Pause) int { return cmp.Or(cmp.Compare(a.AddOn, b.AddOn), cmp.Compare(a.Cluster, b.Cluster)) })
	slices.SortFunc(r.Expiring, func(a, b Credential) int {
		return cmp.Or(a.Expires.Compare(b.Expires), cmp.Compare(a.Cluster, b.Cluster))
	})
	r.Healthy = len(r.Problems) == 0
	return r
}

func (r *Report) addCluster(cluster *hub.Cluster, now time.Time) {
	v := verdict.OfCluster(cluster)
	switch expires, known := hub.CredentialExpiry(cluster); {
	case !known || v.Trouble == verdict.NotAdmitted:
	case !expires.After(now):
		v.Reason, v.Message, v.Since, v.Trouble = "CredentialExpired", `Its hub credential has expired: run "kubectl pennant join" again.`, expires, verdict.AgentDown
		if api.RenewsItself(cluster) {
			v.Message = "Its hub credential has expired. It is renewed once cluster-identity there reaches cluster-register on the hub."
		}
		if v.State == verdict.Available {
			v.State = verdict.Failing
		}
	case expires.Sub(now) < hub.ExpiryNotice && !api.RenewsItself(cluster):
		r.Expiring = append(r.Expiring, Credential{cluster.Name, expires})
	}
	for _, trouble := range verdict.OfIdentity(cluster) {
		r.Problems = append(r.Problems, Problem{Cluster: cluster.Name, Verdict: trouble})
	}
	if c := conditions.Get(cluster.Status.Conditions, api.UnknownToHubCondition); c.Type != "" {
		r.Warnings = append(r.Warnings, Warning{Cluster: cluster.Name, Reason: c.Reason, Message: c.Message})
	}
	r.Clusters.add(v.State)
	if v.Problem() {
		r.Problems = append(r.Problems, Problem{Cluster: cluster.Name, Verdict: v})
	}
}

// serviceProblems names the hub services that this fleet needs and that do not
// run. On a plain stock hub, it needs none.
func serviceProblems(s Snapshot) []Problem {
	standalone := slices.ContainsFunc(s.Clusters, hub.Standalone)
	adopted := slices.ContainsFunc(s.Definitions, hub.Adopted)
	problems := []Problem{}
	down := func(service, consequence string) {
		problems = append(problems, Problem{Service: service, Verdict: verdict.Verdict{
			State: verdict.Failing, Reason: "NotRunning", Message: "It has no live replica on the hub, so " + consequence, Trouble: verdict.AgentDown,
		}})
	}
	if (standalone || adopted) && s.Replicas.Down(hub.Deployer) {
		down(hub.Deployer, "nothing is delivered and the health of add-ons may be stale.")
	}
	if standalone && s.Replicas.Down(hub.Healthcheck) {
		down(hub.Healthcheck, "a lost cluster would still show as available.")
	}
	return problems
}
