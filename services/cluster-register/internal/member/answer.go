package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/services/cluster-register/internal/ledger"
	"pennant.dev/pennant/services/cluster-register/internal/rights"
)

// answer answers a cluster's latest request, and keeps that answer up to date as the
// cluster is accepted and add-ons come and go. It updates m with what it writes.
func (c *controller) answer(ctx context.Context, m *rights.Member, grantees []rights.Grantee) (identity.Answer, error) {
	if !m.Joined() {
		return identity.Answer{}, nil
	}
	object, exists := c.Requests.Get(m.Name, m.Request().Name)
	if !exists || object.Spec == nil {
		return identity.Answer{}, nil
	}
	terms := ledger.Terms{Entry: ledger.Of(m.Account), ClusterID: m.Cluster.Annotations[api.ClusterIDAnnotation], Adopt: c.options.Adopt}
	verdict := terms.Judge(object)
	// The sign is recorded before the request is, after which it could not be seen again.
	if verdict.SecondHolder != "" && object.Status.SealingKey != object.Spec.SealingKey {
		if err := c.reportSecondHolder(ctx, m, object, verdict.SecondHolder); err != nil {
			return identity.Answer{}, err
		}
	}

	answer := identity.Answer{SealingKey: object.Spec.SealingKey, Identity: m.Account.UID, Refusal: verdict.Refusal}
	var incomplete error
	if verdict.Refusal == "" {
		account, err := c.Accounts.Patch(ctx, m.Account, func(account *corev1.ServiceAccount) { ledger.Enter(account, *object.Spec) })
		if m.Account = account; err != nil || terms.Entry == nil {
			return identity.Answer{}, err // The new entry brings the cluster back here, and then it has a courier.
		}
		if answer.Credentials, incomplete = c.credentials(ctx, object, grantees); len(answer.Credentials) == 0 {
			return identity.Answer{}, incomplete
		}
	} else if object.Status.SealingKey != answer.SealingKey {
		c.Events.Warning(m.Cluster, "RenewalRefused", "A request for credentials was refused: "+verdict.Refusal)
	}
	written, err := c.Requests.Status(ctx, object, func(object *identity.CredentialRequest) { object.Status = answer })
	return written.Status, errors.Join(incomplete, err)
}

// credentials returns one for each grantee. It issues only those that the answer lacks.
func (c *controller) credentials(ctx context.Context, object *identity.CredentialRequest, grantees []rights.Grantee) (all []identity.Credential, _ error) {
	var errs []error
	key := object.Spec.SealingKey
	add := func(grantee rights.Grantee, issue func() (identity.Credential, error)) {
		if held := object.Status.Find(grantee.Purpose, grantee.AddOn); held != nil && object.Status.SealingKey == key && held.Account == grantee.Account.UID {
			all = append(all, *held)
			return
		}
		issued, err := issue()
		if errs = append(errs, err); err == nil {
			issued.AddOn = grantee.AddOn
			all = append(all, issued)
		}
	}
	for _, grantee := range grantees {
		add(grantee, func() (identity.Credential, error) {
			return c.Issue(ctx, grantee.Purpose, grantee.Account, c.options.Lifetime, key)
		})
		secret, _ := c.secrets.Get(object.Namespace, rights.RecoverySecret)
		if grantee.Purpose == identity.ForCourier && secret != nil && len(secret.Data[corev1.ServiceAccountTokenKey]) > 0 &&
			secret.Annotations[corev1.ServiceAccountUIDKey] == string(grantee.Account.UID) {
			add(rights.Grantee{Purpose: identity.ForRecovery, Account: grantee.Account}, func() (identity.Credential, error) {
				sealed, err := credential.Seal(key, string(secret.Data[corev1.ServiceAccountTokenKey]))
				return identity.Credential{Purpose: identity.ForRecovery, Account: grantee.Account.UID, Sealed: sealed}, err
			})
		}
	}
	return all, errors.Join(errs...)
}

func (c *controller) reportSecondHolder(ctx context.Context, m *rights.Member, object *identity.CredentialRequest, sign string) error {
	// A cache that is behind another replica's answer would look just like a copied key.
	live, err := c.Identity.Requests(m.Name).Get(ctx, object.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("confirming the request of cluster %s: %w", m.Name, err)
	} else if live.ResourceVersion != object.ResourceVersion {
		return fmt.Errorf("the request of cluster %s has changed since it was cached", m.Name)
	}
	slog.WarnContext(ctx, "a cluster's identity has a second holder", "cluster", m.Name, "sign", sign)
	c.Events.Warning(m.Cluster, "SecondHolder", "The cluster's identity has a second holder: "+sign)
	if api.SecondHolder(m.Cluster) == "" {
		m.Cluster, err = c.Clusters.Patch(ctx, m.Cluster, func(cluster *clusterv1.ManagedCluster) {
			metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, api.SecondHolderAnnotation, "at "+time.Now().UTC().Format(time.RFC3339)+", "+sign)
		})
	}
	return err
}
