package status_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// deployed renders workloads, each written as "Kind Value=1 Value=2", and returns
// their work as a cluster that sent that feedback would leave it.
func deployed(t testing.TB, prober source.Prober, workloads ...string) (*status.Facts, *workv1.ManifestWork) {
	t.Helper()
	addon := &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: "c", Name: "a"}}
	var out source.Output
	var reports []workv1.ManifestCondition
	for i, workload := range workloads {
		words := strings.Fields(workload)
		report := workv1.ManifestCondition{ResourceMeta: workv1.ManifestResourceMeta{Group: "apps", Kind: words[0], Namespace: "ns", Name: fmt.Sprint("w", i)}}
		object := map[string]any{"apiVersion": "apps/v1", "kind": words[0], "metadata": map[string]any{"namespace": "ns", "name": report.ResourceMeta.Name}}
		for _, word := range words[1:] {
			var number int64
			name, text, _ := strings.Cut(word, "=")
			if _, err := fmt.Sscan(text, &number); err != nil {
				t.Fatal(err)
			}
			if name == "spec.replicas" {
				object["spec"] = map[string]any{"replicas": number}
				continue
			}
			report.StatusFeedbacks.Values = append(report.StatusFeedbacks.Values,
				workv1.FeedbackValue{Name: strings.Replace(name, "R.", works.RolloutPrefix, 1), Value: workv1.FieldValue{Integer: &number}})
		}
		out.Objects, reports = append(out.Objects, &unstructured.Unstructured{Object: object}), append(reports, report)
	}
	bundle, err := works.NewBundle(source.Input{AddOn: addon}, out, works.Options{Health: prober})
	if err != nil {
		t.Fatal(err)
	}
	work := bundle.Plan(nil, false).Writes[0].Work
	work.Status.Conditions = []metav1.Condition{conditions.True("Applied", "R", ""), conditions.True("Available", "R", "")}
	work.Status.ResourceStatus.Manifests = reports
	return &status.Facts{
		AddOn: addon, Cluster: &clusterv1.ManagedCluster{},
		Source: source.Description{Health: prober}, Rendered: &status.Rendered{Bundle: bundle},
	}, work
}

// judge updates the add-on's status from a work, and prints one of its conditions.
func judge(facts *status.Facts, work *workv1.ManifestWork, kind string) string {
	summary, _ := works.Summarize(work)
	facts.Works = []*works.Work{summary}
	facts.Update(&facts.AddOn.Status)
	facts.Manage(&facts.AddOn.Status)
	c := conditions.Get(facts.AddOn.Status.Conditions, kind)
	return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
}

var workloads = source.Prober{Type: source.ProbeWorkloads}

func TestProbers(t *testing.T) {
	const (
		healthy = "True ProbeAvailable: a add-on is available."
		silent  = "Unknown NoProbeResult: Probe results are not returned"
		broken  = "False ProbeUnavailable: Probe addon unavailable with err "
		up      = "Deployment Replicas=2 ReadyReplicas=1"
	)
	check := func(_ workv1.ResourceIdentifier, feedback source.Feedback) error {
		if ok, _ := feedback.Integer("ok"); ok != 1 {
			return errors.New("not ok")
		}
		return nil
	}
	twoProbes := source.Prober{Type: source.ProbeWork, Probes: []source.Probe{
		{Objects: workv1.ResourceIdentifier{Group: "apps", Resource: "deployments", Namespace: "*", Name: "w*"}, Check: check},
		{Objects: workv1.ResourceIdentifier{Group: "apps", Resource: "daemonsets", Namespace: "ns", Name: "w1"}, Check: check},
	}}
	for _, test := range []struct {
		prober    source.Prober
		workloads string
		want      string
	}{
		{workloads, up, healthy},
		{workloads, "ControllerRevision", healthy},
		{workloads, "Deployment Replicas=0", healthy},
		{workloads, "Deployment spec.replicas=0", healthy},
		{workloads, "Deployment R.ObservedGeneration=2 R.Desired=0", healthy},
		{workloads, "Deployment R.ObservedGeneration=2 R.Desired=3", broken + "desiredNumberReplicas is 3 but readyReplica is 0 for deployments ns/w0"},
		{workloads, "Deployment R.Generation=1 R.Desired=1", silent},
		{workloads, "Deployment ReadyReplicas=0", silent},
		{workloads, up + ", Deployment", silent},
		{workloads, "Deployment, Deployment Replicas=1", broken + "desiredNumberReplicas is 1 but readyReplica is 0 for deployments ns/w1"},
		{workloads, "DaemonSet NumberReady=2 DesiredNumberScheduled=2", healthy},
		{workloads, "DaemonSet NumberReady=1 DesiredNumberScheduled=2", healthy},
		{workloads, "DaemonSet DesiredNumberScheduled=2", broken + "desiredNumberReplicas is 2 but readyReplica is 0 for daemonsets ns/w0"},
		{workloads, "StatefulSet R.ObservedGeneration=1 R.Desired=1", broken + "desiredNumberReplicas is 1 but readyReplica is 0 for statefulsets ns/w0"},
		{workloads, "StatefulSet R.ObservedGeneration=1 R.Desired=2 R.Ready=1", healthy},
		{workloads, "DaemonSet NumberReady=0 DesiredNumberScheduled=0 R.Generation=1", silent},
		{workloads, "DaemonSet NumberReady=0 DesiredNumberScheduled=0 R.Generation=1 R.ObservedGeneration=1", healthy},
		{source.Prober{Type: source.ProbeDeployments}, up + ", DaemonSet NumberReady=1 DesiredNumberScheduled=2", healthy},
		{twoProbes, "Deployment ok=1", healthy},
		{twoProbes, "Deployment ok=1, DaemonSet R.Generation=1", silent},
		{twoProbes, "Deployment ok=1, DaemonSet ok=0", broken + "not ok"},
		{source.Prober{Type: source.ProbeWork}, "Deployment", "True WorkApplied: Addon manifestWork is applied"},
		{source.Prober{Type: source.ProbeNone}, up, " : "},
		{source.Prober{}, up, " : "},
	} {
		facts, work := deployed(t, test.prober, strings.Split(test.workloads, ", ")...)
		if got := judge(facts, work, "Available"); got != test.want {
			t.Errorf("%s of %s:\n got %s\nwant %s", test.prober.Type, test.workloads, got, test.want)
		}
	}
}

func TestAnUnconfiguredWorkProberNeedsAvailableWorks(t *testing.T) {
	facts, work := deployed(t, source.Prober{Type: source.ProbeWork}, "Deployment")
	for want, available := range map[string]metav1.Condition{
		"False WorkNotApplied: 1 of 1 resources are not available":      conditions.False("Available", "R", "1 of 1 resources are not available"),
		"Unknown WorkNotApplied: Addon manifestWork is not applied yet": conditions.Unknown("Available", "R", ""),
	} {
		work.Status.Conditions[1] = available
		if got := judge(facts, work, "Available"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// A managed cluster writes its works' status. Whatever it writes, the add-on's
// status stays valid, and settles at once.
func FuzzFeedback(f *testing.F) {
	_, seed := deployed(f, workloads, "Deployment Replicas=1 R.Generation=1", "DaemonSet NumberReady=1 DesiredNumberScheduled=1")
	encoded, _ := json.Marshal(seed.Status)
	f.Add(encoded)
	f.Add([]byte(`{"conditions":[{"type":"Applied","status":"False"},{"type":"Available","status":"False","message":"` + strings.Repeat("é", 20_000) + `"}]}`))
	f.Fuzz(func(t *testing.T, reported []byte) {
		facts, work := deployed(t, workloads, "Deployment", "DaemonSet")
		if work.Status = (workv1.ManifestWorkStatus{}); json.Unmarshal(reported, &work.Status) != nil {
			t.Skip()
		}
		for _, kind := range []string{"Available", "Degraded", "ManifestApplied", "Progressing", "pennant.dev/Arrived", "pennant.dev/Warning"} {
			first := judge(facts, work, kind)
			if again := judge(facts, work, kind); again != first || len(first) > 4096 || !utf8.ValidString(first) {
				t.Errorf("%s was %q, and then %q", kind, first, again)
			}
		}
	})
}
