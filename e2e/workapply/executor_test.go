package workapply_test

import (
	"fmt"
	"testing"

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
