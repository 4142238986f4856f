package chaos_test

import "slices"

// feature is a part of the product that a script can play. Each has its model in a file of its own.
type feature struct {
	name  string
	start func(place) model
	// services are those that write for it.
	services []string
	// twoClusters features need a second cluster.
	twoClusters bool
	// recent features need what the shipped version lacks.
	recent bool
	// scenario names the moves whose writes TestEachWrite strikes, before those that end it.
	scenario []string
}

var (
	deliverers       = []string{workApply, addonDeploy, workStatus, addonHealthcheck}
	withChartRelease = slices.Concat(deliverers, []string{chartRelease})
)

var features = []*feature{
	{name: "hooked", start: newHooked, services: deliverers, scenario: []string{"install", "upgrade", "add or drop a workload", "crash", "mend"}},
	{name: "selected", start: newSelected, services: deliverers, scenario: []string{"install", "change a setting"}},
	{name: "hosted", start: newHosted, services: deliverers, twoClusters: true, scenario: []string{"install", "upgrade"}},
	{name: "hub-chart", start: newHubChart, services: deliverers, recent: true, scenario: []string{"install", "upgrade"}},
	{name: "cluster-chart", start: newClusterChart, services: withChartRelease, recent: true, scenario: []string{"install", "upgrade", "crash", "mend"}},
	{
		name: "moving-chart", start: newMovingChart, services: withChartRelease, recent: true,
		scenario: []string{"install", "render on the other side", "render on the other side"},
	},
	{name: "large", start: newLarge, services: deliverers, recent: true, scenario: []string{"install", "upgrade", "shrink", "grow"}},
	{
		name: "large-chart", start: newLargeChart, services: withChartRelease, recent: true,
		scenario: []string{"install", "upgrade", "render on the other side", "render on the other side"},
	},
	{name: "dependency", start: newStack, services: deliverers, recent: true, scenario: []string{"install", "upgrade both"}},
	{
		name: "rollout", start: newPaced, services: slices.Concat(deliverers, []string{addonRollout}), twoClusters: true, recent: true,
		scenario: []string{"install", "ship a good version", "ship a bad version"},
	},
	{name: "foreign", start: newIntruder, services: deliverers, recent: true, scenario: []string{"install", "drop or add the foreign objects"}},
	{
		name: "renewal", start: newRenewal, services: []string{clusterIdentity, clusterRegister}, recent: true,
		scenario: []string{"hand over the credential", "age the credential", "expire the tokens"},
	},
	{name: "lease", start: newPulse, services: []string{addonLease, addonHealthcheck}, scenario: []string{"renew the Lease", "expire the Lease"}},
	{name: "clusterset", start: newMembership, services: []string{clustersetMember}, scenario: []string{"join"}},
}

// servicesOf names each service once.
func servicesOf(chosen []*feature) (names []string) {
	for _, f := range chosen {
		names = append(names, f.services...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func needsTwoClusters(chosen []*feature) bool {
	return slices.ContainsFunc(chosen, func(f *feature) bool { return f.twoClusters })
}
