package why

import (
	"fmt"
	"time"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/verdict"
)

// clockSlack allows for times that are known only to the second.
const clockSlack = 2 * time.Second

func (e Evidence) heartbeat(site Site) Link {
	link := Link{Kind: Heartbeat, Subject: site.Name}
	if site.Cluster == nil {
		return link.is(Broken, "is not a cluster of this hub", Advice{"Check the name, or join the cluster:", "kubectl pennant join --help"})
	}
	if detail, advice := e.identity(site.Cluster); detail != "" {
		return link.is(Broken, detail, advice...)
	}
	agent := []Advice{
		{"See that " + site.Name + " is up, and that addon-lease runs there:", podsOf("addon-lease")},
		{Text: "If it runs, its log says why it cannot reach the hub."},
	}
	if !hub.Standalone(site.Cluster) {
		agent = []Advice{{"See that " + site.Name + " is up, and that the klusterlet runs there and reaches the hub:", "kubectl get pods -n open-cluster-management-agent"}}
	}
	heard, silent := "", false
	if site.Heartbeat != nil && !hub.Renewed(site.Heartbeat).IsZero() {
		renewed := hub.Renewed(site.Heartbeat)
		heard, silent = "last reported "+screen.Age(renewed, e.Now)+" ago", e.Now.Sub(renewed) > heartbeat.Grace(site.Cluster)+clockSlack
	}
	switch available := heartbeat.Availability(site.Cluster); {
	case available == nil && hub.Standalone(site.Cluster) && e.Replicas.Down(hub.Healthcheck):
		return link.is(Waiting, "cannot report until addon-healthcheck creates its Lease")
	case available == nil:
		return link.is(Broken, "has never reported to the hub", agent...)
	case heartbeat.Lost(site.Cluster) && heard == "":
		return link.is(Broken, "is lost", agent...)
	case heartbeat.Lost(site.Cluster):
		return link.is(Broken, "is lost: it "+heard, agent...)
	case !hub.Available(site.Cluster):
		return link.is(Broken, "is not available: "+available.Message, Advice{"Ask the API server of " + site.Name + " what is wrong:", "kubectl get --raw '/livez?verbose'"})
	case silent:
		return link.is(Broken, heard+", though the hub has not marked it lost", agent...)
	case heard == "":
		return link.is(OK, "is available")
	}
	return link.is(OK, heard)
}

// services lists those that the answer depends on, where the hub can tell if they run.
func (e Evidence) services() (links []Link) {
	onHub := func(name string) {
		link := Link{Kind: Service, Subject: name}
		if e.Replicas.Down(name) {
			links = append(links, link.is(Broken, "is not running on the hub", Advice{"On the hub, see why it has no ready pod:", podsOf(name)}))
		} else if e.Replicas != nil {
			links = append(links, link.is(OK, "has "+screen.Count(e.Replicas[name], "replica")+" on the hub"))
		}
	}
	if e.standalone() {
		onHub(hub.Healthcheck)
	}
	if e.pennantDeploys() {
		onHub(hub.Deployer)
	}
	for _, site := range []Site{e.Cluster, e.Host} {
		if site.Cluster == nil || !hub.Available(site.Cluster) {
			continue
		}
		for _, agent := range [][2]string{{"work-status", api.WorkStatusAvailable}, {"work-apply", api.WorkApplyAvailable}} {
			if verdict.FalseCondition(site.Cluster.Status.Conditions, agent[1]) != nil {
				links = append(links, Link{Kind: Service, Subject: agent[0]}.is(Broken, "is not running on "+site.Name,
					Advice{"On " + site.Name + ", see why it has no ready pod:", podsOf(agent[0])}))
			}
		}
	}
	return links
}

// site returns the cluster whose hub namespace this is.
func (e Evidence) site(namespace string) Site {
	if namespace == e.Host.Name {
		return e.Host
	}
	return e.Cluster
}

// blind reports whether what the cluster last said may no longer be so.
func (s Site) blind() bool {
	return s.Cluster == nil || !hub.Available(s.Cluster) || verdict.FalseCondition(s.Cluster.Status.Conditions, api.WorkStatusAvailable) != nil
}

func (e Evidence) warnings() []string {
	warnings := []string{}
	if e.Cluster.Cluster != nil {
		if expires, known := hub.CredentialExpiry(e.Cluster.Cluster); known && !api.RenewsItself(e.Cluster.Cluster) && expires.After(e.Now) && expires.Sub(e.Now) < hub.ExpiryNotice {
			warnings = append(warnings, fmt.Sprintf(`The hub credential of %s expires in %s. To renew it, run "kubectl pennant join" again.`,
				e.Cluster.Name, screen.Age(e.Now, expires)))
		}
		if c := conditions.Get(e.Cluster.Cluster.Status.Conditions, api.UnknownToHubCondition); c.Type != "" {
			warnings = append(warnings, c.Message)
		}
		if c := verdict.FalseCondition(e.Cluster.Cluster.Status.Conditions, api.ClaimsReported); c != nil {
			warnings = append(warnings, c.Message)
		}
	}
	if e.WorksHidden {
		warnings = append(warnings, "You may not read ManifestWorks, so the add-on's objects are not listed. Its verdict names the cause.")
	}
	if e.AddOn != nil {
		for _, c := range verdict.Warnings(e.AddOn) {
			warnings = append(warnings, c.Message)
		}
	}
	return warnings
}

func podsOf(service string) string { return "kubectl get pods -A -l app.kubernetes.io/name=" + service }
