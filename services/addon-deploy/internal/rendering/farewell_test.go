package rendering

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func TestTheCopyBuildsTheSameHookWorks(t *testing.T) {
	type objects = []*unstructured.Unstructured
	lasting := fixtures.MakeConfigMap("ns", "lasting").Unstructured()
	in := source.Input{AddOn: fixtures.MakeAddOn("c", "a").Obj(), Configs: config.Set{{Ref: config.Ref{Resource: "r", Name: "a"}, Hash: "1"}}}
	out := source.Output{
		Objects:        objects{fixtures.MakeSecret("ns", "app").Unstructured(), fixtures.MakeJob("ns", "goodbye").PreDelete().Unstructured()},
		UpdateStrategy: &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeServerSideApply},
		Executor:       fixtures.MakeWork("c", "w").Executor("ns", "runner").Obj().Spec.Executor,
		Orphan:         func(object *unstructured.Unstructured) bool { return object == lasting },
		Hooks: source.Hooks{Revision: "2", Steps: []source.Step{
			{Phase: source.Before, Objects: objects{fixtures.MakeJob("ns", "migrate").Unstructured()}},
			{Phase: source.PreDelete, Objects: objects{lasting, fixtures.MakeJob("ns", "wipe").Unstructured()}},
		}},
	}
	hookWorks := func() []*workv1.ManifestWork {
		bundle, err := works.NewBundle(in, out, works.Options{})
		if err != nil {
			t.Fatal(err)
		}
		step, _ := bundle.StepWork(bundle.Sequence(true), 0, nil, true)
		return []*workv1.ManifestWork{bundle.HookWork(works.Managed), step}
	}
	want := hookWorks()

	kept, needed := farewellOf(in.Configs, out)
	encoded, err := json.Marshal(kept)
	if !needed || err != nil || strings.Contains(string(encoded), "Secret") || strings.Contains(string(encoded), "migrate") {
		t.Fatalf("needed %t, error %v, and the copy is %s", needed, err, encoded)
	}
	var read farewell
	if err := json.Unmarshal(encoded, &read); err != nil {
		t.Fatal(err)
	}
	in.Configs, out = read.output()
	if diff := cmp.Diff(want, hookWorks()); diff != "" {
		t.Errorf("(-rendered +kept):\n%s", diff)
	}
}
