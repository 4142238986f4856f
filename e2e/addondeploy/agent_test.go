package addondeploy_test

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
)

// numbers is the feedback that a played agent gives of every object that is not a ConfigMap.
type numbers map[string]int64

var (
	ready = numbers{
		"Replicas": 1, "ReadyReplicas": 1,
		"Rollout.Generation": 1, "Rollout.ObservedGeneration": 1, "Rollout.Desired": 1, "Rollout.Updated": 1, "Rollout.Ready": 1, "Rollout.Current": 1,
	}
	notReady = numbers{"Replicas": 1}
)

// answer reports a work's current generation applied and available.
func (f *fixture) answer(work ref.Object, feedback numbers) {
	f.t.Helper()
	var values []workv1.FeedbackValue
	for name, number := range feedback {
		values = append(values, workv1.FeedbackValue{Name: name, Value: workv1.FieldValue{Type: workv1.Integer, Integer: &number}})
	}
	f.answerWith(work, values)
}

// answerText is answer with one string for feedback.
func (f *fixture) answerText(work ref.Object, name, text string) {
	f.t.Helper()
	f.answerWith(work, []workv1.FeedbackValue{{Name: name, Value: workv1.FieldValue{Type: workv1.String, String: &text}}})
}

func (f *fixture) answerWith(object ref.Object, feedback []workv1.FeedbackValue) {
	f.t.Helper()
	f.Hub.WaitExists(f.t, object)
	work := harness.Get[workv1.ManifestWork](f.t, f.Hub, object)
	var all []metav1.Condition
	for _, kind := range []string{"Applied", "Available"} {
		conditions.Set(&all, conditions.For(work.Generation, conditions.True(kind, "Played", "")))
	}
	work.Status = workv1.ManifestWorkStatus{Conditions: all}
	for i, manifest := range objectsOf(f.t, work) {
		kind := manifest.GroupVersionKind()
		entry := workv1.ManifestCondition{Conditions: all, ResourceMeta: workv1.ManifestResourceMeta{
			Ordinal: int32(i), Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Resource: strings.ToLower(kind.Kind) + "s",
			Namespace: manifest.GetNamespace(), Name: manifest.GetName(),
		}}
		if kind.Kind != "ConfigMap" {
			entry.StatusFeedbacks.Values = feedback
		}
		work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests, entry)
	}
	_, err := f.Hub.Works.WorkV1().ManifestWorks(work.Namespace).UpdateStatus(f.t.Context(), work, metav1.UpdateOptions{})
	harness.Check(f.t, err)
}

// setClusterCondition replaces a cluster's conditions with one.
func (f *fixture) setClusterCondition(cluster, kind, status, reason string) {
	f.t.Helper()
	f.Hub.PatchStatus(f.t, ref.Cluster(cluster),
		`status: {conditions: [{type: %s, status: %q, reason: %s, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, kind, status, reason)
}

func (f *fixture) loseCluster(cluster string) {
	f.t.Helper()
	f.setClusterCondition(cluster, "ManagedClusterConditionAvailable", "Unknown", "ManagedClusterLeaseUpdateStopped")
}

func (f *fixture) regainCluster(cluster string) {
	f.t.Helper()
	f.setClusterCondition(cluster, "ManagedClusterConditionAvailable", "True", "ManagedClusterAvailable")
}

// setCondition writes a condition of an add-on, as another controller would.
func (f *fixture) setCondition(addon ref.Object, condition metav1.Condition) {
	f.t.Helper()
	client := f.Hub.Addons.AddonV1alpha1().ManagedClusterAddOns(addon.Namespace)
	harness.Eventually(f.t, func() error {
		live, err := client.Get(f.t.Context(), addon.Name, metav1.GetOptions{})
		if err == nil {
			conditions.Set(&live.Status.Conditions, condition)
			_, err = client.UpdateStatus(f.t.Context(), live, metav1.UpdateOptions{})
		}
		return err
	})
}

// markLost does what addon-healthcheck does.
func (f *fixture) markLost(addon ref.Object) {
	f.t.Helper()
	f.setCondition(addon, conditions.Unknown("Available", "ManagedClusterLeaseUpdateStopped", "Registration agent stopped updating its lease."))
}
