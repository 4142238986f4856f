// Package executor checks that the service account named by a work may do what
// the work asks. The writes themselves are made with our own rights.
package executor

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/kubeclient"
)

// retryAfter is how long a denial stands. Rights cannot be watched.
const retryAfter = time.Minute

// Denied says that the executor lacks a right.
type Denied struct {
	ID         workv1.ResourceIdentifier
	Escalation bool
}

func (d *Denied) Error() string {
	text := fmt.Sprintf("not allowed to apply the resource %s %s, %s %s", d.ID.Group, d.ID.Resource, d.ID.Namespace, d.ID.Name)
	if d.Escalation {
		text += ", error: permission escalation"
	}
	return fmt.Sprintf("%s, will try again in %s", text, retryAfter)
}

// RetryAfter tells the applier when to ask again.
func (*Denied) RetryAfter() time.Duration { return retryAfter }

// Check returns a *Denied unless the executor may write the manifest's object,
// and delete it if the work would. A nil executor may do anything.
func Check(ctx context.Context, client kubeclient.Kube, executor *workv1.ManifestWorkExecutor, m *manifest.Manifest, orphaned bool) error {
	if executor == nil {
		return nil
	}
	account := executor.Subject.ServiceAccount
	if executor.Subject.Type != workv1.ExecutorSubjectTypeServiceAccount || account == nil {
		return fmt.Errorf("spec.executor.subject must be of type %s and name one", workv1.ExecutorSubjectTypeServiceAccount)
	}
	subject := subject{
		client: client,
		user:   "system:serviceaccount:" + account.Namespace + ":" + account.Name,
		groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + account.Namespace, "system:authenticated"},
	}
	verbs := []string{"create", "update", "patch", "get"}
	if !orphaned {
		verbs = append(verbs, "delete")
	}
	for _, verb := range verbs {
		if err := subject.may(ctx, verb, m); err != nil {
			return err
		}
	}
	if m.Meta.Group == rbacv1.GroupName {
		return subject.holdsWhatItGrants(ctx, m)
	}
	return nil
}

type subject struct {
	client kubeclient.Kube
	user   string
	groups []string
}

func (s subject) may(ctx context.Context, verb string, m *manifest.Manifest) error {
	review, err := s.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User:   s.user,
			Groups: s.groups,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: verb, Group: m.Meta.Group, Version: m.Meta.Version, Resource: m.Meta.Resource,
				Namespace: m.Meta.Namespace, Name: m.Meta.Name,
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("asking whether %s may %s it: %w", s.user, verb, err)
	}
	if !review.Status.Allowed {
		return &Denied{ID: m.ID()}
	}
	return nil
}

// holdsWhatItGrants has the server run its escalation check, which only a write
// triggers. The server derives a service account's groups itself.
func (s subject) holdsWhatItGrants(ctx context.Context, m *manifest.Manifest) error {
	body, err := m.Object.MarshalJSON()
	if err != nil {
		return err
	}
	err = s.client.RbacV1().RESTClient().Post().
		NamespaceIfScoped(m.Meta.Namespace, m.Meta.Namespace != "").Resource(m.Meta.Resource).
		Param("dryRun", metav1.DryRunAll).
		SetHeader(transport.ImpersonateUserHeader, s.user).SetHeader("Content-Type", "application/json").
		Body(body).Do(ctx).Error()
	switch {
	case err == nil, apierrors.IsAlreadyExists(err):
		return nil
	case apierrors.IsForbidden(err):
		return &Denied{ID: m.ID(), Escalation: true}
	default:
		return fmt.Errorf("trying it as %s: %w", s.user, err)
	}
}
