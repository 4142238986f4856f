package verdict_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/verdict"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// parse reads "Type=Status/Reason", with ~ for pennant.dev/. Each has been so for a minute.
func parse(text string) (list []metav1.Condition) {
	for word := range strings.FieldsSeq(text) {
		kind, rest, _ := strings.Cut(word, "=")
		status, reason, _ := strings.Cut(rest, "/")
		list = append(list, metav1.Condition{
			Type: strings.Replace(kind, "~", "pennant.dev/", 1), Status: metav1.ConditionStatus(status), Reason: reason,
			LastTransitionTime: metav1.NewTime(now.Add(-time.Minute)),
		})
	}
	return list
}

func TestOfAddOn(t *testing.T) {
	const up, live = "Available=True/ProbeAvailable ", "ManagedClusterConditionAvailable=True/Up "
	for _, test := range []struct{ addon, cluster, want string }{
		{up + "Progressing=False/Completed ~Arrived=True/Arrived", live, "Available Serving Arrived  ProbeAvailable"},
		{up + "Progressing=True/Progressing ~Arrived=Unknown/RollingOut", live, "Available Serving UnderWay  ProbeAvailable"},
		{up + "Progressing=True/Progressing", live, "Available Serving UnderWay  ProbeAvailable"},
		{up + "Progressing=False/Paused ~Arrived=True/Arrived", live, "Available Serving Arrived  ProbeAvailable"},
		{up + "Progressing=False/Failed ~Arrived=False/ImagePullFailed", live, "Failing Serving Failed RolloutFailed ImagePullFailed"},
		{up + "ManifestApplied=False/OwnershipConflict", live, "Failing Serving Failed RolloutFailed OwnershipConflict"},
		{up + "Degraded=True/PartlyAvailable", live, "Degraded Degraded Arrived Degraded PartlyAvailable"},
		{"Available=False/ProbeUnavailable Progressing=False/Completed", live, "Failing Unavailable Arrived Unavailable ProbeUnavailable"},
		// Beside stock, whose Progressing knows neither pods nor what the works hold.
		{up + "Progressing=False/Completed ~Arrived=False/OOMKilled", live, "Failing Serving Failed RolloutFailed OOMKilled"},
		{up + "Progressing=False/Completed ~Arrived=Unknown/RollingOut", live, "Available Serving UnderWay  ProbeAvailable"},
		{up + "Progressing=True/Progressing ~Arrived=True/Arrived ~Rendered=True/WorksUpToDate", live, "Available Serving Arrived  ProbeAvailable"},
		// The failure of the version before, while this one's hooks run.
		{up + "Progressing=True/Progressing ~Arrived=False/OOMKilled ~HooksCompleted=False/HooksRunning", live, "Available Serving UnderWay  ProbeAvailable"},
		{up + "~Arrived=Unknown/AwaitingCluster", live, "Available Serving UnderWay Stalled AwaitingCluster"},
		{"~Rendered=False/SourcePending", live, "Unknown Unknown UnderWay Stalled SourcePending"},
		{up + "~DependenciesReady=False/AwaitingDependency ~Arrived=False/OOMKilled", live, "Available Serving UnderWay  ProbeAvailable"},
		{"~DependenciesReady=False/AwaitingDependency", live, "Unknown Unknown UnderWay Unjudged AwaitingDependency"},
		{up + "~DependenciesReady=False/DependencyCycle", live, "Failing Serving Failed RolloutFailed DependencyCycle"},
		// A hold is no failure of the hub's version, which has not been tried.
		{up + "ManifestApplied=False/HubBehind ~Held=True/HubBehind", live, "Available Serving UnderWay Stalled HubBehind"},
		{up + "ManifestApplied=False/ClusterVersionKept ~Held=True/ClusterVersionKept", live, "Available Serving UnderWay  ProbeAvailable"},
		{"Available=False/ProbeUnavailable ~Held=True/ClusterVersionKept", live, "Failing Unavailable UnderWay Unavailable ProbeUnavailable"},
		{"~Held=True/AwaitingResumption", live, "Unknown Unknown UnderWay Stalled AwaitingResumption"},
		{up + "~Warning=True/FieldsYielded", live, "Available Serving Arrived  ProbeAvailable"},
		{up + "~RenderWarning=True/SettingIgnored", live, "Available Serving Arrived SettingIgnored SettingIgnored"},
		{up, "ManagedClusterConditionAvailable=Unknown/Lost", "Unknown Unknown Arrived Unjudged Lost"},
		{up, live + "~WorkApplyAvailable=False/NoLiveReplica", "Available Serving Arrived  ProbeAvailable"},
		{"Available=Unknown/WorkStatusUnavailable", live + "~WorkStatusAvailable=False/NoLiveReplica", "Unknown Unknown Arrived AgentDown NoLiveReplica"},
	} {
		addon, cluster := fixtures.MakeAddOn("c", "a").Obj(), fixtures.MakeCluster("c").Obj()
		addon.Status.Conditions, cluster.Status.Conditions = parse(test.addon), parse(test.cluster)
		v := verdict.OfAddOn(addon, cluster, now)
		if got := fmt.Sprintf("%s %s %s %s %s", v.State, v.Health, v.Progress, v.Trouble, v.Reason); got != test.want {
			t.Errorf("%s on %s:\n got %s\nwant %s", test.addon, test.cluster, got, test.want)
		}
	}
}

func FuzzRevisionOf(f *testing.F) {
	for _, seed := range []string{"Revision7", "Revision-1", "Revision99999999999999999999", "AwaitingWave"} {
		f.Add(seed, "v1")
	}
	f.Fuzz(func(t *testing.T, reason, message string) {
		got := verdict.RevisionOf([]metav1.Condition{{Type: api.RevisionCondition, Status: metav1.ConditionTrue, Reason: reason, Message: message}})
		var written []metav1.Condition
		if got.Write(&written); got.Number < 0 || len(got.Version) > 128 || verdict.RevisionOf(written).Number != got.Number {
			t.Errorf("%q gives %+v", reason, got)
		}
	})
}
