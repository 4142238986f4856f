package fleet

import (
	"testing"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/config"
)

func TestGivenOfAnAddOnWithoutARollout(t *testing.T) {
	s := Snapshot{Scope: Scope{Versions: true}, catalogue: catalogue{"old": "1.0", "new": "2.0"}}
	for _, c := range []struct{ name, desired, applied, progressing, want string }{
		{"at rest", "new", "new", "Completed", "2.0"},
		{"under way", "new", "old", "Progressing", "2.0"},
		{"failed", "new", "old", "Failed", "2.0"},
		{"paused before an edit", "new", "old", api.ReasonPaused, "1.0"},
		{"paused before it was installed", "new", "", api.ReasonPaused, ""},
		{"unreadable", "0123456789", "0123456789", "Completed", "#0123456"},
	} {
		addon := fixtures.MakeAddOn("c", "web").Condition("Progressing", "False", c.progressing, "").Merge(`status: {configReferences: [
  {group: addon.open-cluster-management.io, resource: addondeploymentconfigs, desiredConfig: {specHash: other}},
  {group: pennant.dev, resource: addoncharts, desiredConfig: {specHash: %q}, lastAppliedConfig: {specHash: %q}}]}`, c.desired, c.applied).Obj()
		progress, _ := verdict.ProgressOf(addon)
		if got := s.givenOf(addon, progress); got != (Given{Version: c.want}) {
			t.Errorf("%s: got %+v, want %q", c.name, got, c.want)
		}
	}
}

func TestChartIsListedOnceItsStatusIsCurrent(t *testing.T) {
	chart := fixtures.MakeChart("web").Generation(1).Condition(v1alpha1.ChartReady, "True", v1alpha1.ReasonStored, "").Merge("status: {version: 1.2.3}")
	source, err := config.New(config.Ref{}, chart.Unstructured())
	if err != nil {
		t.Fatal(err)
	}
	for generation, want := range map[int64]string{1: "1.2.3", 2: ""} {
		found := catalogue{}
		if found.add(v1alpha1.AddOnCharts, chart.Generation(generation).Unstructured()); found[source.Hash] != want {
			t.Errorf("at generation %d, the catalogue is %v", generation, found)
		}
	}
}
