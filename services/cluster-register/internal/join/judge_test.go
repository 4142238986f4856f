package join

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/services/cluster-register/internal/ledger"
	"pennant.dev/pennant/services/cluster-register/internal/rights"
)

func TestRefuseName(t *testing.T) {
	request := &identity.Request{Cluster: "c", IdentityKey: "key", SealingKey: "seal"}
	namespace, cluster := rights.Enrolled[corev1.Namespace]("c"), &clusterv1.ManagedCluster{}
	stock := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{clusterv1.ManagedClusterFinalizer}}}
	ours, theirs := &corev1.ServiceAccount{}, &corev1.ServiceAccount{}
	ledger.Enter(ours, *request)
	ledger.Enter(theirs, identity.Request{IdentityKey: "other"})
	reserved, admitted, sibling := newUse(request), newUse(request), newUse(request)
	admitted.Admitted, sibling.SealingKey = true, "other"

	for name, c := range map[string]struct {
		pinned string
		used   []identity.Use
		found  occupants
		want   string
	}{
		"free":                            {},
		"interrupted after the namespace": {"", []identity.Use{reserved}, occupants{namespace, nil, nil}, ""},
		"interrupted after the account":   {"", []identity.Use{reserved}, occupants{namespace, ours, nil}, ""},
		"the answer was lost":             {"", []identity.Use{admitted}, occupants{namespace, ours, cluster}, ""},
		"another token was quicker":       {"", []identity.Use{reserved}, occupants{namespace, theirs, nil}, "taken"},
		"join was quicker":                {"", []identity.Use{reserved}, occupants{namespace, &corev1.ServiceAccount{}, nil}, "taken"},
		"a sibling has set it aside":      {"", []identity.Use{sibling}, occupants{}, "taken"},
		"a sibling's request is repeated": {"", []identity.Use{sibling}, occupants{namespace, ours, cluster}, "taken"},
		"revoked since":                   {"c", []identity.Use{admitted}, occupants{namespace, nil, cluster}, "revoked"},
		"left by an earlier cluster":      {"", nil, occupants{namespace, nil, nil}, "taken"},
		"passed on by name":               {"c", nil, occupants{namespace, nil, cluster}, ""},
		"by name, but taken":              {"c", nil, occupants{namespace, theirs, cluster}, "taken"},
		"by name, but stock's":            {"c", nil, occupants{namespace, nil, stock}, "taken"},
		"by name, but no cluster's":       {"c", nil, occupants{&corev1.Namespace{}, nil, nil}, "another purpose"},
	} {
		token := &identity.JoinToken{Spec: identity.JoinTokenSpec{Cluster: c.pinned}, Status: identity.JoinTokenStatus{Used: c.used}}
		if got := refuseName(request, token, c.found); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
