package fleet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/install"
)

// Report is the output of "status". Its JSON is a public interface.
type Report struct {
	// Healthy is true if there are no problems.
	Healthy  bool         `json:"healthy"`
	Clusters Tally        `json:"clusters"`
	AddOns   []Summary    `json:"addons"`
	Problems []Problem    `json:"problems"`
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
	// Updating and Paused overlap the states.
	Updating int `json:"updating"`
	Paused   int `json:"paused"`
}

// Problem concerns a service, a cluster, an add-on, or an add-on on a cluster.
type Problem struct {
	Service string `json:"service,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	AddOn   string `json:"addon,omitempty"`
	health.Verdict
}

// Pause is a brake that is on. Without a cluster, it holds for all.
type Pause struct {
	AddOn   string `json:"addon"`
	Cluster string `json:"cluster,omitempty"`
}

// Credential is a cluster's hub credential.
type Credential struct {
	Cluster string    `json:"cluster"`
	Expires time.Time `json:"expires"`
}

func (t *Tally) add(state health.State) {
	t.Total++
	switch state {
	case health.Available:
		t.Available++
	case health.Failing:
		t.Failing++
	case health.Unknown:
		t.Unknown++
	case health.Deleting:
		t.Deleting++
	}
}

// Summarize is pure. An add-on on a lost cluster counts as unknown, but is no
// problem of its own.
func Summarize(s Snapshot) Report {
	r := Report{AddOns: []Summary{}, Problems: serviceProblems(s), Paused: []Pause{}, Expiring: []Credential{}}
	for _, cluster := range s.Clusters {
		r.addCluster(cluster, s.Now)
	}
	summaries, frozen := map[string]Summary{}, map[string]bool{}
	for _, definition := range s.Definitions {
		if frozen[definition.Name] = hub.Paused(definition); s.Selector == "" {
			summaries[definition.Name] = Summary{}
		}
		if _, err := install.SelectorOf(definition); err != nil && s.Selector == "" {
			r.Problems = append(r.Problems, Problem{AddOn: definition.Name, Verdict: health.Verdict{State: health.Failing, Reason: "InvalidSelector", Message: err.Error()}})
		}
		if hub.Paused(definition) {
			r.Paused = append(r.Paused, Pause{AddOn: definition.Name})
		}
	}
	for addon, cluster := range s.Installed {
		summary, v := summaries[addon.Name], health.OfAddOn(addon, cluster, s.Now)
		summary.add(v.State)
		if meta.IsStatusConditionTrue(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionProgressing) {
			summary.Updating++
		}
		if hub.Paused(addon) || frozen[addon.Name] {
			summary.Paused++
		}
		summaries[addon.Name] = summary
		if hub.Paused(addon) {
			r.Paused = append(r.Paused, Pause{addon.Name, addon.Namespace})
		}
		if v.Problem && !v.OfCluster {
			r.Problems = append(r.Problems, Problem{Cluster: addon.Namespace, AddOn: addon.Name, Verdict: v})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(summaries)) {
		summary := summaries[name]
		summary.Name = name
		r.AddOns = append(r.AddOns, summary)
	}
	slices.SortStableFunc(r.Problems, func(a, b Problem) int {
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
	v := health.OfCluster(cluster)
	if expires, known := hub.CredentialExpiry(cluster); known && !expires.After(now) {
		v.Reason, v.Message, v.Since, v.Problem = "CredentialExpired", `Its hub credential has expired: run "kubectl pennant join" again.`, expires, true
		if v.State == health.Available {
			v.State = health.Failing
		}
	} else if known && expires.Sub(now) < hub.ExpiryNotice {
		r.Expiring = append(r.Expiring, Credential{cluster.Name, expires})
	}
	r.Clusters.add(v.State)
	if v.Problem {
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
		problems = append(problems, Problem{Service: service, Verdict: health.Verdict{
			State: health.Failing, Reason: "NotRunning", Message: "It has no live replica on the hub, so " + consequence, Problem: true,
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
