package rollout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/why"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) ago() metav1.Time {
	return metav1.NewTime(now.Add(-[]time.Duration{time.Second, time.Minute, time.Hour}[d.IntN(3)]))
}

// conditions draws each type from its "Status Reason" pairs. The first is the
// usual one, and "" is no condition.
func (d dice) conditions(kinds [][]string) (list []metav1.Condition) {
	for _, kind := range kinds {
		choice := kind[1]
		if d.oneIn(5) {
			choice = kind[1+d.IntN(len(kind)-1)]
		}
		c := metav1.Condition{Type: kind[0], Message: "about " + kind[0], LastTransitionTime: d.ago()}
		if n, _ := fmt.Sscan(choice, &c.Status, &c.Reason); n == 2 {
			list = append(list, c)
		}
	}
	return list
}

// hub draws each part by itself, since a hub can be read between any two writes.
func (d dice) hub() (*hub.Cluster, *hub.Definition, *hub.AddOn, *hub.Work) {
	cluster := fixtures.MakeCluster("c").Annotation(api.CredentialExpiresAnnotation, "2040-01-01T00:00:00Z").Obj()
	cluster.Status.Conditions = d.conditions([][]string{
		{"ManagedClusterConditionAvailable", "True ManagedClusterAvailable", "Unknown ManagedClusterLeaseUpdateStopped", "False Down", ""},
		{api.WorkStatusAvailable, "True ReplicaRunning", "False NoLiveReplica", ""},
		{api.WorkApplyAvailable, "True ReplicaRunning", "False NoLiveReplica", ""},
	})
	definition := fixtures.MakeDefinition("a").Template("a").Obj()
	definition.Status.InstallProgressions = []addonv1alpha1.InstallProgression{{
		Conditions: d.conditions([][]string{{"Progressing", "", "False PlacementsUnsupported", "False RemovalHeld", "False Paused"}}),
	}}
	addon := fixtures.MakeAddOn("c", "a").Obj()
	addon.Status.HealthCheck.Mode = addonv1alpha1.HealthCheckModeCustomized
	if d.oneIn(8) {
		addon.Status.HealthCheck.Mode = addonv1alpha1.HealthCheckModeLease
	}
	addon.Status.Conditions = d.conditions([][]string{
		{"Available", "True ProbeAvailable", "False ProbeUnavailable", "Unknown NoProbeResult", "Unknown WorkStatusUnavailable", ""},
		{"Degraded", "", "True PartlyAvailable", "True Theirs", "False Theirs"},
		{"Progressing", "False Completed", "True Progressing", "False Failed", "False WaitingForManifestApplied", ""},
		{api.ArrivedCondition, "True Arrived", "Unknown RollingOut", "Unknown AwaitingCluster", "False ImagePullFailed", ""},
		{"ManifestApplied", "True AddonManifestApplied", "False AddonManifestAppliedFailed", "False ManifestWorkApplyFailed", ""},
		{"Configured", "True ConfigurationsConfigured", "False ConfigurationsNotConfigured", "False ConfigurationNotFound"},
		{api.RenderedCondition, "True WorksUpToDate", "False SourcePending", ""},
		{api.HooksCondition, "", "False HooksRunning", "False HookManifestFailed", "True HooksSucceeded"},
		{api.DependenciesCondition, "", "False AwaitingDependency", "False DependencyMissing"},
		{api.WarningCondition, "", "True FieldsYielded", "True SettingIgnored"},
	})
	if d.oneIn(15) {
		addon.DeletionTimestamp = new(d.ago())
	}

	work := fixtures.MakeWork("c", "addon-a-deploy-0", fixtures.MakeDeployment("ns", "web")).Label(addonv1alpha1.AddonLabelKey, "a").Obj()
	work.CreationTimestamp = d.ago()
	work.Status.Conditions = d.conditions([][]string{
		{"Applied", "True R", "False R", ""}, {"Available", "True R", "False R", ""}, {readiness.JudgedCondition, "True R", ""},
	})
	work.Status.ResourceStatus.Manifests = []workv1.ManifestCondition{{
		ResourceMeta: workv1.ManifestResourceMeta{Group: "apps", Kind: "Deployment", Namespace: "ns", Name: "web"},
		Conditions: d.conditions([][]string{
			{"Applied", "True R", "False R", "False OwnershipConflict"}, {"Available", "True R", "False R", "False ConditionRuleEvaluated"},
			{"pennant.dev/Available", "True Serving", "False OOMKilled"}, {"pennant.dev/Progressing", "False Completed", "True RollingOut", "False Stalled"},
		}),
	}}
	if d.oneIn(15) {
		work.DeletionTimestamp = new(d.ago())
	}
	return cluster, definition, addon, work
}

func TestStatusWhyAndRolloutAgree(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(5_000) {
		cluster, definition, addon, work := dice{rand.New(rand.NewPCG(seed, 0))}.hub()
		snapshot := fleet.Snapshot{Now: now, Clusters: []*hub.Cluster{cluster}, Definitions: []*hub.Definition{definition}, AddOns: []*hub.AddOn{addon}}
		if work.DeletionTimestamp != nil {
			snapshot.Leaving = []*hub.Work{work}
		}
		status := fleet.Summarize(snapshot)
		explained := why.Explain(why.Evidence{
			Now: now, Cluster: why.Site{Name: "c", Cluster: cluster}, AddOn: addon, Definition: definition, Rendered: true, Works: []*hub.Work{work},
		})
		result, laggard := facts{addon: addon, cluster: cluster, definition: definition, leaving: snapshot.Leaving, now: now}.judge()
		v, summary := explained.Verdict, status.AddOns[0]
		listed := slices.ContainsFunc(status.Problems, func(p fleet.Problem) bool { return p.AddOn == "a" && p.Cluster == "c" && p.Verdict == v })
		followsWorks := conditions.Get(addon.Status.Conditions, api.ArrivedCondition).Type != ""
		busy := summary.Updating+summary.Deleting > 0

		for rule, holds := range map[string]bool{
			"status lists the verdict that why shows, if it is a problem": listed == (v.Problem() && !v.OfCluster),
			"why is content if status is, and nothing is under way":       !followsWorks || explained.Healthy == (status.Healthy && !busy),
			"why is content only then":                                    !explained.Healthy || status.Healthy && !busy,
			"why calls nothing broken that status does not list":          explained.Healthy || explained.Cause.State != why.Broken || !status.Healthy,
			"the rollout is complete if the verdict is done":              addon.DeletionTimestamp != nil || (result == Complete) == v.Done(),
			"a complete rollout is neither updating nor failing":          addon.DeletionTimestamp != nil || result != Complete || !busy && summary.Failing == 0,
			"a failed version fails the rollout":                          addon.DeletionTimestamp != nil || v.Trouble != verdict.RolloutFailed || result == Failed,
			"a failed rollout is a problem, for the same reason":          addon.DeletionTimestamp != nil || result != Failed || !status.Healthy && laggard.Reason == v.Reason,
		} {
			if !holds {
				t.Fatalf("seed %d: not so: %s\nstatus %+v\nwhy %+v, cause %+v\nrollout %s %+v", seed, rule, status, v, explained.Cause, result, laggard)
			}
		}
		seen[string(result)]++
		seen[string(v.Trouble)]++
	}
	if len(seen) < 12 {
		t.Errorf("not every result and trouble came up: %v", seen)
	}
}
