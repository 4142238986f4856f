package registration_test

import (
	"fmt"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// may returns a check of whether the hub lets a subject get a resource.
func (f *fixture) may(want bool, who addonv1alpha1.Subject, resource, namespace string) func() error {
	return func() error {
		answer, err := f.hub.Kube.AuthorizationV1().SubjectAccessReviews().Create(f.t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: who.User, Groups: who.Groups,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: resource, Namespace: namespace}},
		}, metav1.CreateOptions{})
		if err == nil && answer.Status.Allowed != want {
			err = fmt.Errorf("%s may get %s in %s: %t, want %t", who.User, resource, namespace, answer.Status.Allowed, want)
		}
		return err
	}
}

func (f *fixture) waitSubjects(want ...addonv1alpha1.Subject) {
	f.t.Helper()
	harness.WaitFor(f.t, f.hub, f.addon(), func(addon *addonv1alpha1.ManagedClusterAddOn) error {
		var got []addonv1alpha1.Subject
		for _, registration := range addon.Status.Registrations {
			got = append(got, registration.Subject)
		}
		return equal(want, got)
	})
}

func TestAnAgentHasEachOfItsRolesInItsOwnClusterOnly(t *testing.T) {
	f := newFixture(t, kubeClient(currentCluster("configmaps"), currentCluster("secrets")))
	other := f.name + "0"
	f.install(other)
	for _, cluster := range []string{f.name, other} {
		harness.Eventually(t, f.may(true, f.agent(cluster), "configmaps", cluster))
		harness.Eventually(t, f.may(true, f.agent(cluster), "secrets", cluster))
	}
	harness.Check(t, f.may(false, f.agent(other), "secrets", f.name)())
	f.waitRegistration("True", "SetPermissionApplied", "")
	f.waitSubjects(f.agent(f.name))
	harness.Settle(t, window, f.deployer.Proxy, proxy.Work, proxy.Namespace(f.name))

	f.setRegistration(kubeClient(currentCluster("configmaps")))
	harness.Eventually(t, f.may(false, f.agent(f.name), "secrets", f.name))
	harness.Check(t, f.may(true, f.agent(f.name), "configmaps", f.name)())
	f.setRegistration()
	harness.Eventually(t, f.may(false, f.agent(f.name), "configmaps", f.name))
	f.waitSubjects()
}

func TestRightsInASharedNamespaceEndWithEachClustersAddOn(t *testing.T) {
	f := newFixture(t)
	shared, other := f.hub.NewNamespace(t), f.name+"0"
	f.setRegistration(kubeClient(fmt.Sprintf(
		"{type: SingleNamespace, singleNamespace: {namespace: %s, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secrets}}}", shared)))
	f.install(other)
	harness.Eventually(t, f.may(true, f.agent(f.name), "secrets", shared))
	harness.Eventually(t, f.may(true, f.agent(other), "secrets", shared))

	f.hub.Delete(t, f.addon())
	harness.Eventually(t, f.may(false, f.agent(f.name), "secrets", shared))
	harness.Consistently(t, window, f.may(true, f.agent(other), "secrets", shared))
}

func TestStatusSelectsNoSubject(t *testing.T) {
	f := newFixture(t, kubeClient(currentCluster("secrets")))
	f.waitSubjects(f.agent(f.name))
	stranger := addonv1alpha1.Subject{User: "system:serviceaccount:default:stranger", Groups: []string{"strangers"}}
	const report = `status: {kubeClientDriver: %s, registrations: [{signerName: kubernetes.io/kube-apiserver-client, subject: {user: %q, groups: [strangers]}}]}`

	f.hub.PatchStatus(t, f.addon(), report, "csr", stranger.User)
	f.waitSubjects(f.agent(f.name))
	harness.Check(t, f.may(false, stranger, "secrets", f.name)())

	f.hub.PatchStatus(t, f.addon(), report, "token", stranger.User)
	account := addonv1alpha1.Subject{User: fmt.Sprintf("system:serviceaccount:%s:%[1]s-agent", f.name)}
	harness.Eventually(t, f.may(true, account, "secrets", f.name))
	harness.Consistently(t, window, f.may(false, stranger, "secrets", f.name))
	f.waitSubjects(stranger) // With tokens the entry is the cluster's, and is not fought over.
}

func TestAnEditedOrDeletedBindingIsRepaired(t *testing.T) {
	f := newFixture(t, kubeClient(currentCluster("secrets")))
	binding := ref.To(rbacAPI, "RoleBinding", f.name, fmt.Sprintf("pennant:addon:%s:%[1]s:clusterrole:secrets", f.name))
	f.hub.WaitExists(t, binding)
	f.hub.Patch(t, binding, `subjects: [{kind: User, name: stranger}]`)
	harness.Eventually(t, f.may(true, f.agent(f.name), "secrets", f.name))
	harness.Eventually(t, f.may(false, addonv1alpha1.Subject{User: "stranger"}, "secrets", f.name))
	f.hub.Delete(t, binding)
	f.hub.WaitExists(t, binding)
}

func TestARoleThatTheChartDoesNotListIsNotBound(t *testing.T) {
	f := newFixture(t, kubeClient(currentCluster("pods"), currentCluster("secrets")))
	f.waitRegistration("False", "SetPermissionFailed", "binding ClusterRole pods in namespace "+f.name+" is forbidden: add the role to registration.roles")
	harness.Eventually(t, f.may(true, f.agent(f.name), "secrets", f.name))
	harness.Check(t, f.may(false, f.agent(f.name), "pods", f.name)())
	f.setRegistration(kubeClient(currentCluster("secrets")))
	f.waitRegistration("True", "SetPermissionApplied", "")
}
