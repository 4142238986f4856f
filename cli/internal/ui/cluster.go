package ui

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/verdict"
)

// addOnLabelPrefix starts the labels that only repeat the list of add-ons.
const addOnLabelPrefix = "feature.open-cluster-management.io/addon-"

// clusterView is one cluster.
type clusterView struct {
	Name string
	// Tone is the worst of the cluster and its add-ons, of which Troubled have a problem of their own.
	Tone       tone
	Troubled   int
	Why        explanation
	Kubernetes string
	Period     string
	Credential fact
	Agents     []fact
	AddOns     []*cell
	// Labels are key=value. Claims are the cluster's own word.
	Labels []string
	Claims []clusterv1.ManagedClusterClaim
}

// fact is one line about a cluster.
type fact struct {
	Tone       tone
	Name, Text string
}

func (c clusterView) name() (string, string) { return "cluster", c.Name }

func (v *visit) cluster() view {
	const maxClaims = 50
	name := v.request.PathValue("cluster")
	row := v.board.row(name)
	if row == nil || row.cluster == nil {
		return missing{fmt.Sprintf("The hub has no cluster %q.", name)}
	}
	cluster := row.cluster
	c := clusterView{
		Name: name, Tone: row.worst(), Why: v.why(name, "", cluster.ResourceVersion), Kubernetes: cluster.Status.Version.Kubernetes, Period: duration.HumanDuration(heartbeat.Period(cluster)),
		Credential: credentialOf(cluster, v.board.Now), Agents: agentsOf(cluster), Claims: cluster.Status.ClusterClaims[:min(len(cluster.Status.ClusterClaims), maxClaims)],
	}
	for _, key := range slices.Sorted(maps.Keys(cluster.Labels)) {
		if !strings.HasPrefix(key, addOnLabelPrefix) {
			c.Labels = append(c.Labels, key+"="+cluster.Labels[key])
		}
	}
	for _, column := range v.board.columns {
		if cell := row.cell(column); cell != nil {
			if c.AddOns = append(c.AddOns, cell); cell.Tone.Problem() && cell.Note != "" {
				c.Troubled++
			}
		}
	}
	slices.SortStableFunc(c.AddOns, func(a, b *cell) int { return int(a.Tone - b.Tone) })
	return c
}

func credentialOf(cluster *hub.Cluster, now time.Time) fact {
	if v := verdict.OfCluster(cluster); v.Trouble == verdict.NotAdmitted {
		return fact{toneOf(v), v.Reason, v.Message}
	}
	if troubles := verdict.OfIdentity(cluster); len(troubles) > 0 {
		return fact{toneOf(troubles[0]), troubles[0].Reason, troubles[0].Message}
	}
	const rejoin = `To renew it, run "kubectl pennant join" again.`
	expires, known := hub.CredentialExpiry(cluster)
	switch left := screen.Age(now, expires); {
	case known && !expires.After(now):
		return fact{failing, "Expired", "It expired " + screen.Age(expires, now) + " ago."}
	case known && api.RenewsItself(cluster):
		return fact{available, "Renews itself", "The present one expires in " + left + "."}
	case known && expires.Sub(now) < hub.ExpiryNotice:
		return fact{warning, "Expires in " + left, rejoin}
	case known:
		return fact{available, "Expires in " + left, rejoin}
	case hub.Stock(cluster):
		return fact{unprobed, "Kept by stock OCM", "Its registration agent renews it."}
	}
	return fact{unprobed, "Not known", "The hub has no record of when it expires."}
}

// agentsOf lists those that have ever reported. What a lost cluster last said may no longer be so.
func agentsOf(cluster *hub.Cluster) (agents []fact) {
	reporter := "addon-lease"
	if hub.Stock(cluster) {
		reporter = "klusterlet"
	}
	for _, agent := range [][2]string{
		{reporter, clusterv1.ManagedClusterConditionAvailable},
		{"work-apply", api.WorkApplyAvailable}, {"work-status", api.WorkStatusAvailable}, {"cluster-identity", api.CredentialRenewed},
	} {
		switch c := conditions.Get(cluster.Status.Conditions, agent[1]); {
		case c.Type == "":
		case c.Status == metav1.ConditionUnknown:
			agents = append(agents, fact{unknown, agent[0], c.Message})
		case heartbeat.Lost(cluster):
			agents = append(agents, fact{unknown, agent[0], "When last heard of: " + c.Message})
		case c.Status == metav1.ConditionFalse:
			agents = append(agents, fact{failing, agent[0], c.Message})
		default:
			agents = append(agents, fact{available, agent[0], c.Message})
		}
	}
	return agents
}
