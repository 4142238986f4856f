package rollout

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
)

func TestJudge(t *testing.T) {
	var (
		up        = metav1.Condition{Type: "Available", Status: "True"}
		down      = metav1.Condition{Type: "Available", Status: "False", Reason: "ProbeUnavailable"}
		refused   = metav1.Condition{Type: "ManifestApplied", Status: "False", Reason: "AddonManifestAppliedFailed"}
		completed = metav1.Condition{Type: "Progressing", Status: "False", Reason: "Completed"}
		underWay  = metav1.Condition{Type: "Progressing", Status: "True", Reason: "Progressing"}
		held      = metav1.Condition{Type: "Progressing", Status: "False", Reason: "Paused"}
		queued    = metav1.Condition{Type: "Configured", Status: "False", Reason: "ConfigurationsNotConfigured"}
	)
	// The config that the command read is "v2", at generation 2.
	for name, c := range map[string]struct {
		desired, applied string
		conditions       []metav1.Condition
		paused           bool
		want             Result
		reason           string
	}{
		"done":                            {"v2", "v2", []metav1.Condition{up, completed}, false, Complete, ""},
		"success of the version before":   {"v1", "v1", []metav1.Condition{up, completed}, false, Progressing, "NotStarted"},
		"failure of the version before":   {"v1", "v0", []metav1.Condition{refused}, false, Progressing, "NotStarted"},
		"awaits its turn in stock's":      {"v1", "v1", []metav1.Condition{up, completed, queued}, false, Progressing, "NotStarted"},
		"an old pod still serves":         {"v2", "v1", []metav1.Condition{up, underWay}, false, Progressing, "Progressing"},
		"stock has yet to recompute":      {"v2", "v1", []metav1.Condition{up, completed}, false, Progressing, "NotApplied"},
		"rolled out, and then crashed":    {"v2", "v2", []metav1.Condition{down, completed}, false, Progressing, "ProbeUnavailable"},
		"refused":                         {"v2", "v1", []metav1.Condition{up, refused}, false, Failed, "AddonManifestAppliedFailed"},
		"paused before the change":        {"v2", "v1", []metav1.Condition{up, held}, true, Failed, "Paused"},
		"paused after it":                 {"v2", "v2", []metav1.Condition{up, held}, true, Complete, ""},
		"resumed, and not yet seen to be": {"v2", "v1", []metav1.Condition{up, held}, false, Progressing, "Paused"},
		"overtaken by a later change":     {"v3", "v3", []metav1.Condition{up, completed}, false, Complete, ""},
	} {
		ref, object := config.Ref{Resource: "addontemplates", Name: "a"}, &unstructured.Unstructured{}
		object.SetGeneration(2)
		f := facts{addon: &hub.AddOn{}, cluster: &hub.Cluster{}, configs: []config.Config{{Ref: ref, Object: object, Hash: "v2"}}}
		f.cluster.Status.Conditions = []metav1.Condition{{Type: "ManagedClusterConditionAvailable", Status: "True"}}
		if c.paused {
			f.addon.Annotations = map[string]string{api.PausedAnnotation: "true"}
		}
		named := addonv1alpha1.ConfigReferent{Name: ref.Name}
		f.addon.Status = addonv1alpha1.ManagedClusterAddOnStatus{Conditions: c.conditions, ConfigReferences: []addonv1alpha1.ConfigReference{{
			ConfigGroupResource:    addonv1alpha1.ConfigGroupResource{Resource: ref.Resource},
			LastObservedGeneration: int64(c.desired[1] - '0'),
			DesiredConfig:          &addonv1alpha1.ConfigSpecHash{ConfigReferent: named, SpecHash: c.desired},
			LastAppliedConfig:      &addonv1alpha1.ConfigSpecHash{ConfigReferent: named, SpecHash: c.applied},
		}}}
		if got, why := f.judge(); got != c.want || why.Reason != c.reason {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, got, why.Reason, c.want, c.reason)
		}
	}
}
