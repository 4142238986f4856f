package preview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Change is what would happen to one object.
type Change struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// HostingCluster is set for an object that runs there.
	HostingCluster string `json:"hostingCluster,omitempty"`
	Action         Action `json:"action"`
	Pods           Pods   `json:"pods,omitempty"`
	// Diff is the hunks of a unified diff of the object as YAML.
	Diff string `json:"diff"`
}

// Action is the kind of a [Change].
type Action string

// The actions. An orphaned object leaves the add-on and stays on the cluster, and
// an ignored change is one that the update strategy keeps from being applied.
const (
	Create Action = "Create"
	Update Action = "Update"
	Delete Action = "Delete"
	Orphan Action = "Orphan"
	Ignore Action = "Ignore"
)

// Pods says what a change does to a workload's pods.
type Pods string

// The effects on pods.
const (
	Start   Pods = "Start"
	Restart Pods = "Restart"
	Stop    Pods = "Stop"
)

// place is an object on a cluster.
type place struct {
	cluster string
	works.ID
}

// placed is a manifest, and what its work asks for it.
type placed struct {
	manifest *unstructured.Unstructured
	orphaned bool
	// fixed is true if an object that exists is never updated.
	fixed bool
}

func index(all []*hub.Work) map[place]placed {
	found := map[place]placed{}
	for _, work := range all {
		summary, ok := works.Summarize(work)
		if !ok || summary.Hook {
			continue
		}
		identifiers := map[works.ID]workv1.ResourceIdentifier{}
		for _, object := range summary.Objects {
			identifiers[object.ID] = object.Identifier
		}
		for _, manifest := range hub.Manifests(work) {
			works.Normalize(manifest)
			id := identifiers[works.IDOf(manifest)]
			meta := workv1.ManifestResourceMeta{Group: id.Group, Resource: id.Resource, Namespace: id.Namespace, Name: id.Name}
			strategy := cmp.Or(manifestconfig.For(work.Spec.ManifestConfigs, meta).UpdateStrategy, &workv1.UpdateStrategy{}).Type
			found[place{work.Namespace, works.IDOf(manifest)}] = placed{
				manifest: manifest,
				orphaned: strategy == workv1.UpdateStrategyTypeReadOnly || manifestconfig.Orphaned(work.Spec.DeleteOption, id),
				fixed:    strategy == workv1.UpdateStrategyTypeReadOnly || strategy == workv1.UpdateStrategyTypeCreateOnly,
			}
		}
	}
	return found
}

// compare lists what differs between two sets of an add-on's works. Which work
// holds an object makes no difference to it.
func compare(cluster string, deployed, wanted []*hub.Work) ([]Change, error) {
	return differences(cluster, index(deployed), index(wanted))
}

func differences(cluster string, before, after map[place]placed) ([]Change, error) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	changes := []Change{}
	for _, at := range slices.SortedFunc(maps.Keys(all), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.String(), b.String()), cmp.Compare(a.Group, b.Group))
	}) {
		old, next := before[at], after[at]
		change := Change{Group: at.Group, Kind: at.Kind, Namespace: at.Namespace, Name: at.Name}
		if at.cluster != cluster {
			change.HostingCluster = at.cluster
		}
		change.Action, change.Pods = effect(at.ID, old, next)
		hideSecrets(old.manifest, next.manifest)
		var err error
		if change.Diff, err = unified(old.manifest, next.manifest); err != nil {
			return nil, err
		}
		if change.Diff != "" {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func effect(id works.ID, old, next placed) (Action, Pods) {
	ifRuns := func(pods Pods) Pods {
		if works.RollsOut(id.GroupKind) || id.GroupKind == works.Job || id.GroupKind == works.Pod {
			return pods
		}
		return ""
	}
	switch {
	case old.manifest == nil:
		return Create, ifRuns(Start)
	case next.manifest == nil && old.orphaned:
		return Orphan, ""
	case next.manifest == nil:
		return Delete, ifRuns(Stop)
	case next.fixed:
		return Ignore, ""
	case works.RollsOut(id.GroupKind) && restarts(old.manifest, next.manifest):
		return Update, Restart
	}
	return Update, ""
}

// restarts compares pod templates as their controller does, for which "1000m" is "1".
func restarts(old, next *unstructured.Unstructured) bool {
	strategy, _, _ := unstructured.NestedString(next.Object, "spec", "updateStrategy", "type")
	if paused, _, _ := unstructured.NestedBool(next.Object, "spec", "paused"); paused || strategy == "OnDelete" {
		return false
	}
	var raw [2]map[string]any
	var typed [2]corev1.PodTemplateSpec
	known := true
	for i, workload := range []*unstructured.Unstructured{old, next} {
		raw[i], _, _ = unstructured.NestedMap(workload.Object, "spec", "template")
		known = known && runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(raw[i], &typed[i], true) == nil
	}
	if !known { // A field that is newer than we are may matter too.
		return !equality.Semantic.DeepEqual(raw[0], raw[1])
	}
	return !equality.Semantic.DeepEqual(typed[0], typed[1])
}

// unified returns "" if two objects, either of which may be nil, are the same.
func unified(old, next *unstructured.Unstructured) (string, error) {
	var texts [2]string
	for i, object := range []*unstructured.Unstructured{old, next} {
		if object != nil {
			var err error
			if texts[i], err = screen.ToYAML(object.Object); err != nil {
				return "", err
			}
		}
	}
	return strings.TrimPrefix(udiff.Unified("a", "b", texts[0], texts[1]), "--- a\n+++ b\n"), nil
}

// compareSettings lists the works that would treat their objects differently.
// Feedback rules are left out: they follow from the objects, and change none.
func compareSettings(deployed []*hub.Work, plan works.Plan) (changes []Change, err error) {
	for _, write := range plan.AllWrites() {
		i := slices.IndexFunc(deployed, func(w *hub.Work) bool { return w.Namespace == write.Work.Namespace && w.Name == write.Work.Name })
		if i < 0 {
			continue
		}
		change := Change{Group: workv1.GroupName, Kind: "ManifestWork", Namespace: write.Work.Namespace, Name: write.Work.Name, Action: Update}
		if change.Diff, err = unified(settings(deployed[i]), settings(write.Work)); err != nil {
			return nil, err
		} else if change.Diff != "" {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func settings(work *hub.Work) *unstructured.Unstructured {
	spec := workv1.ManifestWorkSpec{DeleteOption: work.Spec.DeleteOption, Executor: work.Spec.Executor}
	for _, c := range work.Spec.ManifestConfigs {
		if c.FeedbackRules, c.FeedbackScrapeType = nil, ""; c.UpdateStrategy != nil || len(c.ConditionRules) > 0 {
			spec.ManifestConfigs = append(spec.ManifestConfigs, c)
		}
	}
	return &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
}
