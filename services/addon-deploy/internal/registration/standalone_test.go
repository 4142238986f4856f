package registration

import (
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

func TestStandalone(t *testing.T) {
	plan := func(addon string) (Plan, error) {
		p, err := NewPlan(types.NamespacedName{Namespace: "c", Name: addon}, []addonv1alpha1.RegistrationSpec{{Type: addonv1alpha1.RegistrationTypeKubeClient}})
		if err != nil {
			t.Fatal(err)
		}
		return p.Standalone()
	}
	if _, err := plan("pennant"); err == nil {
		t.Error("an add-on may have the cluster's own ServiceAccount")
	}
	p, _ := plan("logs")
	for user, want := range map[string]string{
		"system:serviceaccount:c:pennant-agent":  "no registration with the signer",
		"system:serviceaccount:d:pennant-agent":  "is not the registration agent",
		"system:serviceaccount:c:logs-agent":     "is not the registration agent",
		"system:open-cluster-management:c:agent": "is not the registration agent",
	} {
		_, err := p.Review(certificatesv1.CertificateSigningRequestSpec{
			Username: user, Groups: []string{"system:open-cluster-management:c"}, SignerName: certificatesv1.KubeAPIServerClientSignerName,
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", user, err, want)
		}
	}
}
