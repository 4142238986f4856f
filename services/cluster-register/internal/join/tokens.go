// Package join admits clusters that hold a join token. It gives each token an account
// that can only ask to join, and judges the requests that are made with it.
package join

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/cluster-register/internal/hub"
)

const (
	// tokenLabel holds the UID of the token that an account or a right is for.
	tokenLabel = api.Group + "/join-token"
	byUID      = "uid"
	// keepExpired is how long the record of an expired token can still be listed.
	keepExpired = 24 * time.Hour
)

type controller struct {
	*hub.Hub
	namespace string
	tokens    hub.Kind[*identity.JoinToken]
	ofTokens  hub.Rights
}

// Setup registers the controllers of tokens and of requests to join.
func Setup(svc *app.Service, h *hub.Hub) {
	uidOf := func(token *identity.JoinToken) string { return string(token.UID) }
	c := &controller{Hub: h, namespace: svc.Namespace, ofTokens: hub.WatchRights(svc, svc.Namespace, tokenLabel)}
	c.tokens = hub.WatchOne(svc, h.Identity.JoinTokens(), informer.Options[*identity.JoinToken]{
		Indexes: map[string]func(*identity.JoinToken) []string{byUID: func(token *identity.JoinToken) []string { return []string{uidOf(token)} }},
	})
	q := app.Queue(svc, queue.Controller[string]{Name: "join-token", Reconcile: c.reconcileToken, Keys: func() []string {
		uids := c.ofTokens.Owners()
		for _, token := range c.tokens.List() {
			uids = append(uids, uidOf(token))
		}
		return uids
	}})
	c.tokens.Notify(q.Add, uidOf)
	c.ofTokens.Notify(q.Add)
	c.admitting(svc)
}

func (c *controller) reconcileToken(ctx context.Context, uid string) (queue.Result, error) {
	if err := c.tokens.Err(); err != nil {
		return queue.Done, err
	}
	found := c.tokens.ByIndex(byUID, uid)
	if len(found) == 0 {
		return queue.Done, c.keepAccount(ctx, uid, false)
	}
	token, now := found[0], time.Now()
	if expires := token.Expiry(); !now.Before(expires) {
		err := c.keepAccount(ctx, uid, false)
		if now.Before(expires.Add(keepExpired)) {
			return queue.At(expires.Add(keepExpired)), err
		}
		return queue.Done, errors.Join(err, c.tokens.Delete(ctx, token))
	}
	if err := c.keepAccount(ctx, uid, true); err != nil || token.Status.Credential != nil {
		return queue.At(token.Expiry()), err
	}
	account, exists := c.ofTokens.Accounts.Get(c.namespace, accountName(uid))
	if !exists {
		return queue.Done, nil // Its deletion brings the token back here.
	}
	issued, err := c.Issue(ctx, identity.ForJoin, account, token.Expiry().Sub(now)+time.Second, token.Spec.SealingKey)
	if err == nil {
		token, err = c.tokens.Status(ctx, token, func(token *identity.JoinToken) {
			token.Status.Namespace, token.Status.Credential = c.namespace, &issued
			token.Status.Expires = &metav1.Time{Time: token.Expiry()}
		})
	}
	return queue.At(token.Expiry()), err
}

func accountName(uid string) string { return "pennant-join-" + uid }

// keepAccount gives no right to list, so a holder reads only requests whose names it knows.
func (c *controller) keepAccount(ctx context.Context, uid string, wanted bool) error {
	meta := metav1.ObjectMeta{Namespace: c.namespace, Name: accountName(uid), Labels: map[string]string{tokenLabel: uid}}
	role := &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{identity.GroupVersion.Group}, Resources: []string{identity.CredentialRequests.Resource}, Verbs: []string{"create", "get"},
	}}}
	var subjects []rbacv1.Subject
	if wanted {
		subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: meta.Namespace, Name: meta.Name}}
	}
	return errors.Join(
		c.ofTokens.Grant(ctx, role, subjects),
		c.ofTokens.Accounts.Keep(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, wanted, func(*corev1.ServiceAccount) {}),
	)
}
