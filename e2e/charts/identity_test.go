package charts

import (
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

func TestClusterSetMemberCannotReadTheHubCredential(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	h := online(t, server)
	server.Apply(t, `
{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: pennant-hub-kubeconfig}, stringData: {kubeconfig: x}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: in-use}, stringData: {ca.crt: x, token: x}}
---
apiVersion: multicluster.crd.antrea.io/v1alpha2
kind: ClusterSet
metadata: {namespace: %[1]s, name: set}
spec: {clusterID: c, leaders: [{clusterID: a, secret: in-use}, {clusterID: b, secret: pennant-hub-kubeconfig}]}`, h.Namespace)
	deploy(t, h, "clusterset-member")
	harness.Eventually(t, func() error {
		for request, want := range map[string]bool{
			"watch secrets own in-use": true, "watch secrets own hub-token": true, "watch secrets own": false, "list secrets own pennant-hub-kubeconfig": false,
		} {
			if allowed(t, server, h.Namespace, "clusterset-member", request) != want {
				return fmt.Errorf("%s: allowed is %t", request, !want)
			}
		}
		return nil
	})
	for chart, values := range map[string]string{"clusterset-member": "", "pennant-agent": siteValues} {
		if args := render(t, chart, "--set", values).deployment(t, "clusterset-member").Spec.Template.Spec.Containers[0].Args; !strings.Contains(fmt.Sprint(args), "--token-secrets=") {
			t.Errorf("in %s it runs with %q", chart, args)
		}
	}
}

func TestPoliciesWarnUnlessEnforced(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{hubValues: "[Warn Audit]", hubValues + ",pennant-tenancy.enforce=true": "[Deny Audit]"} {
		binding := render(t, "pennant-hub", "--set", values).object(t, "ValidatingAdmissionPolicyBinding", "chart-values.pennant.pennant.dev")
		if got := fmt.Sprint(binding.Object["spec"]); !strings.Contains(got, want) {
			t.Errorf("with %s, the binding is %s", values, got)
		}
	}
	if names := render(t, "pennant-hub", "--set", hubValues, "--kube-version", "1.29.0").names("ValidatingAdmissionPolicy"); len(names) > 0 {
		t.Errorf("a hub that has no such kind gets %q", names)
	}
}
