package preview

import (
	"fmt"
	"slices"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
)

// Adoption says whether Pennant can take an add-on over from stock OCM. What
// would restart is in the changes.
type Adoption struct {
	// Possible is true if there are no obstacles.
	Possible  bool     `json:"possible"`
	Obstacles []string `json:"obstacles"`
	// Steps are what is left to do, in order.
	Steps []string `json:"steps"`
}

// adoption returns nil for an add-on that the hub lacks, or that is Pennant's already.
func adoption(live, proposed *hub.Definition, outcomes []Outcome) *Adoption {
	if live == nil || hub.Adopted(live) && config.ClaimedByStock(live) == nil {
		return nil
	}
	a := &Adoption{Obstacles: []string{}, Steps: []string{}}
	if i := slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Error != "" }); i >= 0 {
		a.Obstacles = append(a.Obstacles, fmt.Sprintf("Pennant cannot render it for %s: %s.", outcomes[i].Cluster, outcomes[i].Error))
	}
	if a.Possible = len(a.Obstacles) == 0; !a.Possible {
		return a
	}
	if slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.needsCredentials }) {
		a.Steps = append(a.Steps, "Its agent asks for hub credentials: set registration.enabled in addon-deploy's chart, with the template's roles and signers.")
	}
	if err := config.ClaimedByStock(proposed); err != nil {
		a.Steps = append(a.Steps, "Take it from stock: "+err.Error()+".")
	}
	if !hub.Adopted(proposed) {
		a.Steps = append(a.Steps, fmt.Sprintf("Hand it to Pennant: kubectl annotate clustermanagementaddon %s %s=true", proposed.Name, api.ManagedAnnotation))
	}
	return a
}
