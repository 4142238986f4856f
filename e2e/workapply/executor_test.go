package workapply_test

import (
	"errors"
	"fmt"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/e2e/harness"
)

const asRobot = "executor: {subject: {type: ServiceAccount, serviceAccount: {namespace: $NS, name: robot}}}"

func (c *cluster) grantRobot(rules string) {
	c.t.Helper()
	c.Managed.Apply(c.t, c.expand(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: $NS, name: robot}
rules: [`+rules+`]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: $NS, name: robot}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: robot}
subjects: [{kind: Group, name: "system:serviceaccounts:$NS"}]`))
}

func TestExecutorNeedsDeleteUnlessOrphaned(t *testing.T) {
	c := newCluster(t)
	c.grantRobot(`{apiGroups: [""], resources: [configmaps], verbs: [get, create, update, patch]}`)
	w := c.run().work("w").put(asRobot, configMap("a", ""))
	w.refuses(0, failed, "Failed to apply manifest: not allowed to apply the resource  configmaps, $NS a, will try again in 1m0s")
	harness.Check(t, c.Managed.CheckGone(t.Context(), c.configMap("a")))

	w.apply(asRobot+", "+orphan, configMap("a", ""))
	c.get(c.configMap("a"))
}

func TestDeniedWorkNeverOwnsAnObject(t *testing.T) {
	c := start(t)
	c.Managed.Apply(t, c.expand("---\n"+configMap("theirs", "k: v")))
	w := c.work("w").put(asRobot, configMap("theirs", ""))
	w.refuses(0, failed, "not allowed")
	w.delete()
	c.has(c.configMap("theirs"), "{.data.k}", "v")
}

func TestExecutorGrantsOnlyWhatItHolds(t *testing.T) {
	c := newCluster(t)
	c.grantRobot(`{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [get, create, update, patch, delete]},
  {apiGroups: [""], resources: [pods], verbs: [get]}`)
	role := func(resource string) string {
		return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: $NS, name: r},
			rules: [{apiGroups: [""], resources: [%s], verbs: [get]}]}`, resource)
	}
	w := c.run().work("w").apply(asRobot, role("pods"))
	w.put(asRobot, role("secrets")).refuses(0, failed, "rbac.authorization.k8s.io roles, $NS r, error: permission escalation, will try again in 1m0s")
	c.has(c.object("rbac.authorization.k8s.io/v1", "Role", "r"), "{.rules[*].resources[*]}", "pods")
}

func TestExecutorIsCheckedAgainAtEachGeneration(t *testing.T) {
	c := newCluster(t)
	c.grantRobot(`{apiGroups: [""], resources: [configmaps], verbs: [get, create, update, patch, delete]}`)
	w := c.run().work("w").apply(asRobot, configMap("a", ""))
	c.Managed.Delete(t, c.object("rbac.authorization.k8s.io/v1", "RoleBinding", "robot"))
	harness.Eventually(t, func() error { // The authorizer has a cache.
		review, err := c.Managed.Kube.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + c.Name + ":robot", Groups: []string{"system:serviceaccounts:" + c.Name},
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "configmaps", Namespace: c.Name},
		}}, metav1.CreateOptions{})
		if err == nil && review.Status.Allowed {
			err = errors.New("the binding is still in force")
		}
		return err
	})
	w.put(asRobot+`, manifestConfigs: [{resourceIdentifier: {resource: configmaps, namespace: $NS, name: a},
		feedbackRules: [{type: JSONPaths, jsonPaths: [{name: k, path: .data.k}]}]}]`, configMap("a", "")).refuses(0, failed, "not allowed")
}
