package report

import (
	"fmt"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/services/clusterset-member/internal/membership"
)

// Wording chooses between the condition types and messages of Antrea's two
// generations. It is a pflag.Value.
type Wording string

// The values of Wording.
const (
	// Auto is Antrea15 for several leaders or v1alpha1 claims, and otherwise Antrea18.
	Auto Wording = "auto"
	// Antrea15 is the wording of Antrea 1.5 to 1.7, which elect among several leaders.
	Antrea15 Wording = "antrea-1.5"
	// Antrea18 is the wording of Antrea 1.8 and later, which have one leader.
	Antrea18 Wording = "antrea-1.8"
)

// String implements pflag.Value.
func (w *Wording) String() string { return string(*w) }

// Type implements pflag.Value.
func (w *Wording) Type() string { return "string" }

// Set implements pflag.Value.
func (w *Wording) Set(value string) error {
	switch Wording(value) {
	case Auto, Antrea15, Antrea18:
		*w = Wording(value)
		return nil
	}
	return fmt.Errorf("use %s, %s or %s", Auto, Antrea15, Antrea18)
}

// phrases are one generation's words. Antrea's tools and users' scripts match on them.
type phrases struct {
	electionType        string
	elected, notElected string
	disconnected        string
	undecided           string
}

const (
	leaderAdded              = "Leader cluster added"
	reasonDisconnected       = "Disconnected"
	reasonElectionInProgress = "LeaderElectionInProgress"
)

var phrasebook = map[Wording]phrases{
	Antrea15: {
		electionType: v1alpha2.ConditionIsElectedLeader,
		elected:      "This leader cluster is an elected leader for local cluster",
		notElected:   "This leader cluster is not an elected leader for local cluster",
		disconnected: "Disconnected from all leaders",
		undecided:    "Leader not yet elected",
	},
	Antrea18: {
		electionType: v1alpha2.ConditionIsLeader,
		elected:      "This leader cluster is the leader for local cluster",
		notElected:   "This leader cluster is not the leader for local cluster",
		disconnected: "Disconnected from leader",
		undecided:    "Leader not yet connected",
	},
}

func resolve(w Wording, spec v1alpha2.ClusterSetSpec, identity membership.Identity) Wording {
	switch {
	case w != Auto:
		return w
	case len(spec.Leaders) > 1 || identity.KeyedClaims:
		return Antrea15
	}
	return Antrea18
}

func totalClusters(w Wording, spec v1alpha2.ClusterSetSpec, identity membership.Identity) int {
	switch {
	case w == Antrea15:
		return max(len(spec.Members), 1) + len(spec.Leaders)
	case identity.FromClaims:
		return max(len(spec.Members), 1)
	}
	return 1
}
