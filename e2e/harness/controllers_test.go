package harness_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestRealControllersCollectGarbage(t *testing.T) {
	t.Parallel()
	hub := harness.CollectedHub(t)
	namespace := hub.NewNamespace(t)

	work := fixtures.MakeWork(namespace, "owner", fixtures.MakeConfigMap("a", "b"))
	hub.Put(t, work)
	owner := harness.Get[workv1.ManifestWork](t, hub, harness.Ref(work))
	dependent := fixtures.MakeConfigMap(namespace, "dependent").Owner(*metav1.NewControllerRef(owner, owner.GroupVersionKind()))
	hub.Put(t, dependent)
	harness.Get[corev1.ConfigMap](t, hub, harness.Ref(dependent))
	hub.Delete(t, harness.Ref(work))
	hub.WaitGone(t, harness.Ref(dependent))

	hub.Simulate(t, namespace)
	job := fixtures.MakeJob(namespace, "brief").Merge("spec: {ttlSecondsAfterFinished: 0}")
	hub.Put(t, job)
	hub.WaitGone(t, harness.Ref(job))

	harness.WaitFor(t, hub, ref.To("rbac.authorization.k8s.io/v1", "ClusterRole", "", "view"), func(role *rbacv1.ClusterRole) error {
		if len(role.Rules) == 0 {
			return errors.New("it has no rules")
		}
		return nil
	})

	hub.Delete(t, ref.To("v1", "Namespace", "", namespace))
	hub.WaitGone(t, ref.To("v1", "Namespace", "", namespace))
}
