package registrar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/internal/registration"
)

var answers = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "pennant_addon_certificate_requests_total", Help: "Certificate requests of add-on agents that were approved, signed or refused.",
}, []string{"addon", "result"})

// awaits returns the add-on that a request says it is for, and whether it still
// needs an approval or a signature from us.
func awaits(csr *request) (types.NamespacedName, bool) {
	addon := types.NamespacedName{Namespace: csr.Labels[clusterv1.ClusterNameLabelKey], Name: csr.Labels[addonv1alpha1.AddonLabelKey]}
	done := len(csr.Status.Certificate) > 0 || has(csr, certificatesv1.CertificateDenied) || has(csr, certificatesv1.CertificateFailed) ||
		has(csr, certificatesv1.CertificateApproved) && csr.Spec.SignerName == certificatesv1.KubeAPIServerClientSignerName
	return addon, !done && strings.HasPrefix(csr.Name, "addon")
}

func has(csr *request, kind certificatesv1.RequestConditionType) bool {
	return slices.ContainsFunc(csr.Status.Conditions, func(c certificatesv1.CertificateSigningRequestCondition) bool { return c.Type == kind })
}

func trimRequest(csr *request) {
	if _, waiting := awaits(csr); !waiting {
		csr.Spec = certificatesv1.CertificateSigningRequestSpec{SignerName: csr.Spec.SignerName}
	}
}

// Awaited reports whether a request for an add-on has no answer yet.
func (r *Registrar) Awaited(addon types.NamespacedName) bool {
	return len(r.requests.ByIndex(byAddOn, addon.String())) > 0
}

// Answer approves, and for a custom signer signs, the requests that pass the
// plan's review. The others get an Event and stay pending: a denial is final, and
// a change to the template may yet make one right.
func (r *Registrar) Answer(ctx context.Context, plan registration.Plan) error {
	var errs []error
	for _, csr := range r.requests.ByIndex(byAddOn, plan.AddOn.String()) {
		grant, err := plan.Review(csr.Spec)
		if err != nil {
			r.refuse(plan.AddOn, csr, err)
			continue
		}
		if csr, err = r.approve(ctx, plan.AddOn, csr); err == nil && grant.CA != nil {
			err = r.sign(ctx, plan.AddOn, csr, grant)
		}
		if err != nil {
			errs = append(errs, err)
		}
	}
	// In one order and once each, so that the condition that quotes them holds still.
	slices.SortFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(slices.CompactFunc(errs, func(a, b error) bool { return a.Error() == b.Error() })...)
}

func (r *Registrar) refuse(addon types.NamespacedName, csr *request, why error) {
	if _, known := r.refused.Get(csr.UID); known {
		return
	}
	r.refused.Add(csr.UID, nil)
	answers.WithLabelValues(addon.Name, "refused").Inc()
	regarding := csr.DeepCopy()
	regarding.SetGroupVersionKind(certificatesv1.SchemeGroupVersion.WithKind("CertificateSigningRequest"))
	r.events.Warning(regarding, "RequestRefused", fmt.Sprintf("not approved or signed for add-on %s: %v", addon, why))
}

func (r *Registrar) approve(ctx context.Context, addon types.NamespacedName, csr *request) (*request, error) {
	if has(csr, certificatesv1.CertificateApproved) {
		return csr, nil
	}
	approved := csr.DeepCopy()
	approved.Status.Conditions = append(approved.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
		Reason: "AutoApprovedByHubCSRApprovingController", Message: "Auto approving addon agent certificate.",
	})
	// Its uid and resourceVersion tie the approval to the request that was reviewed.
	approved, err := r.hub.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, csr.Name, approved, metav1.UpdateOptions{})
	if err != nil {
		return nil, signerError("approving", csr, err)
	}
	r.requests.Wrote(approved)
	telemetry.Changed(ctx, "approve", approved)
	answers.WithLabelValues(addon.Name, "approved").Inc()
	return approved, nil
}

// sign reads the CA anew each time, so that the only right needed is to get that
// one Secret.
func (r *Registrar) sign(ctx context.Context, addon types.NamespacedName, csr *request, grant registration.Grant) error {
	name := types.NamespacedName{Namespace: cmp.Or(grant.CA.Namespace, r.namespace), Name: grant.CA.Name}
	secret, err := r.hub.CoreV1().Secrets(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the signing CA %s: %w", name, err)
	}
	certificate, err := grant.Sign(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], time.Now())
	if err != nil {
		return fmt.Errorf("signing with the CA %s: %w", name, err)
	}
	if _, err := r.patchRequest.Status(ctx, csr, func(csr *request) { csr.Status.Certificate = certificate }); err != nil {
		return signerError("signing", csr, err)
	}
	answers.WithLabelValues(addon.Name, "signed").Inc()
	return nil
}

func signerError(doing string, csr *request, err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%s requests for %s is forbidden: add the signer to registration.signers in addon-deploy's chart", doing, csr.Spec.SignerName)
	}
	return fmt.Errorf("%s request %s: %w", doing, csr.Name, err)
}
