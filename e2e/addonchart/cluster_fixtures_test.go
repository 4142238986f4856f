package addonchart_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/helm"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

const onCluster = "renderOn: Cluster, "

// newClusterFixture also runs chart-release.
func newClusterFixture(t *testing.T) (*fixture, *harness.Service) {
	t.Helper()
	f := newLiveFixture(t)
	return f, f.Start(t, "chart-release", harness.Proxied())
}

// reportAvailable stands in for addon-lease and addon-healthcheck, for the CLI's sake.
func (f *fixture) reportAvailable() {
	f.Hub.PatchStatus(f.t, ref.Cluster(f.Name),
		`status: {conditions: [{type: ManagedClusterConditionAvailable, status: "True", reason: Up, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)
}

func (f *fixture) release() ref.Object {
	return ref.To("pennant.dev/v1alpha1", "ChartRelease", "", f.name)
}

// helm reaches the managed cluster, in the release's namespace.
func (f *fixture) helm() helm.Client {
	client := newHelm(f.t, f.name)
	client.Kubeconfig = f.Managed.Kubeconfig
	return client
}

func (f *fixture) packaged(chart files) string {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "app.tgz")
	harness.Check(f.t, os.WriteFile(path, chart.Archive(), 0o600))
	return path
}

// waitHistory waits until "helm history" shows these statuses, each as number:status.
func (f *fixture) waitHistory(want string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		var history []struct {
			Revision int
			Status   string
		}
		output, err := f.helm().Try(f.t, "history", f.name, "-o", "json")
		if err != nil && !strings.Contains(err.Error(), "release: not found") {
			return err
		}
		_ = json.Unmarshal([]byte(output), &history) // It is empty if there is no release.
		got := []string{}
		for _, entry := range history {
			got = append(got, fmt.Sprintf("%d:%s", entry.Revision, entry.Status))
		}
		return equal(strings.Fields(want), got)
	})
}

// waitRevision waits until a revision has arrived, and the hub knows.
func (f *fixture) waitRevision(number int64) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Managed, f.release(), func(release *v1alpha1.ChartRelease) error {
		_, err := f.Managed.CheckCondition(f.t.Context(), f.release(), "Progressing", "False", "Completed")
		if err != nil {
			return err
		}
		return equal([]any{number, release.Generation, (*v1alpha1.Handover)(nil)}, []any{release.Status.Revision, release.Status.ObservedGeneration, release.Spec.Handover})
	})
	f.waitCompleted()
}

func (f *fixture) data(name string) map[string]string {
	f.t.Helper()
	return harness.Get[corev1.ConfigMap](f.t, f.Managed, ref.ConfigMap(f.name, name)).Data
}

// mayRead asks the hub whether a user, in a group, may read a Secret of addon-deploy's.
func (f *fixture) mayRead(user, group, name string) bool {
	review, err := f.Hub.Kube.AuthorizationV1().SubjectAccessReviews().Create(f.t.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, Groups: []string{group}, ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "get", Resource: "secrets", Namespace: home, Name: name,
		}},
	}, metav1.CreateOptions{})
	harness.Check(f.t, err)
	return review.Status.Allowed
}
