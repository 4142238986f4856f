// Package addons keeps the Secrets from which add-ons' pods read their hub credentials,
// under the names and keys that stock OCM uses.
package addons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/cluster-identity/internal/hublink"
	"pennant.dev/pennant/services/cluster-identity/internal/schedule"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

type addOn = addonv1alpha1.ManagedClusterAddOn

const (
	// clusterLabel marks our Secrets, and addOnAnnotation says whose each is.
	clusterLabel    = api.Group + "/credential-of"
	addOnAnnotation = api.Group + "/credential-for"
	byAddOn         = "addon"

	defaultNamespace = "open-cluster-management-agent-addon"
	clusterNameKey   = "cluster-name"
)

type controller struct {
	cluster string
	wallet  *wallet.Wallet
	link    *hublink.Link
	policy  schedule.Policy
	secrets *informer.Cache[*corev1.Secret]
	write   *patcher.Patcher[*corev1.Secret]
	// applied says which add-ons have objects on the cluster.
	applied *informer.Cache[*workv1.AppliedManifestWork]
	// pending holds a *request for each certificate that is waited for, by its Secret's name.
	pending sync.Map
}

// Setup registers the controller.
func Setup(svc *app.Service, w *wallet.Wallet, link *hublink.Link, policy schedule.Policy) {
	c := &controller{cluster: svc.ClusterName, wallet: w, link: link, policy: policy}
	client := svc.Managed.Kube.CoreV1().Secrets
	c.secrets = informer.New(client(""), informer.Options[*corev1.Secret]{
		Name: "add-ons' credentials", LabelSelector: clusterLabel + "=" + c.cluster,
		Indexes: map[string]func(*corev1.Secret) []string{byAddOn: func(s *corev1.Secret) []string { return []string{s.Annotations[addOnAnnotation]} }},
	})
	c.write = patcher.New(client, c.secrets)
	c.applied = informer.New(svc.Managed.Work.WorkV1().AppliedManifestWorks(), informer.Options[*workv1.AppliedManifestWork]{
		LabelSelector: addonv1alpha1.AddonLabelKey,
		Trim: func(aw *workv1.AppliedManifestWork) {
			aw.Annotations, aw.Status = nil, workv1.AppliedManifestWorkStatus{}
		},
		Indexes: map[string]func(*workv1.AppliedManifestWork) []string{
			byAddOn: func(aw *workv1.AppliedManifestWork) []string { return []string{aw.Labels[addonv1alpha1.AddonLabelKey]} },
		},
	})
	svc.Watch(c.secrets)
	svc.WatchIfReachable(c.applied)

	// The usual failure is a namespace that the add-on's own work is about to create.
	q := app.Queue(svc, queue.Controller[string]{Name: "addon-credential", Reconcile: c.reconcile, Keys: c.keys, MaxBackoff: 10 * time.Second})
	c.secrets.OnChange(func(change informer.Change[*corev1.Secret]) {
		q.Add(change.Object().Annotations[addOnAnnotation], change.Observed())
	})
	c.applied.OnChange(func(change informer.Change[*workv1.AppliedManifestWork]) {
		if change.Deleted() {
			q.Add(change.Object().Labels[addonv1alpha1.AddonLabelKey], change.Observed())
		}
	})
	c.applied.OnHealth(func(error) { q.AddAll(telemetry.Because("a watch broke or came back")) })
	w.OnChange(q.AddAll)
	link.OnSession(func(s *hublink.Session) {
		s.OnRequest(q.AddAll)
		s.AddOns.OnChange(func(change informer.Change[*addOn]) { q.Add(change.Object().Name, change.Followed()) })
		s.AddOns.OnHealth(func(error) { q.AddAll(telemetry.Because("a watch broke or came back")) })
	})
}

func (c *controller) keys() (names []string) {
	for _, secret := range c.secrets.List() {
		names = append(names, secret.Annotations[addOnAnnotation])
	}
	if held, err := c.wallet.Read(); err == nil {
		if session := c.link.For(held.State); session != nil {
			names = append(names, session.AddOns.Names()...)
		}
	}
	return names
}

// outcome is how one credential stands.
type outcome struct {
	// condition has no type while there is nothing new to say.
	condition metav1.Condition
	recheck   time.Time
	err       error
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	held, err := c.wallet.Read()
	if err != nil {
		return queue.Done, err
	}
	session := c.link.For(held.State)
	if session.Mailbox() == nil || session.AddOns.Err() != nil {
		return queue.Done, nil //nolint:nilerr // Every key is reconciled when the watch is back.
	}
	addon, exists := session.AddOns.Get(c.cluster, name)
	switch {
	case !exists && (c.applied.Err() != nil || len(c.applied.ByIndex(byAddOn, name)) > 0):
		return queue.Done, nil //nolint:nilerr // A restored hub may only have lost it, and its pods mount the Secrets.
	case !exists:
		return queue.Done, c.prune(ctx, name, nil)
	case conditions.Get(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnRegistrationApplied).Type == "":
		return queue.Done, nil // As after a restore: an empty status does not say that it needs nothing.
	}

	var wanted []*corev1.Secret
	var errs []error
	var rechecks []time.Time
	reported := map[string]metav1.Condition{}
	for _, registration := range credential.Registrations(addon) {
		secret := c.secretFor(addon, registration)
		var o outcome
		if credential.IsToken(registration) {
			o = c.keepToken(ctx, addon, secret, held.State, session.Mailbox())
		} else {
			o = c.keepCertificate(ctx, addon, secret, registration, session)
		}
		if wanted, errs = append(wanted, secret), append(errs, o.err); !o.recheck.IsZero() {
			rechecks = append(rechecks, o.recheck)
		}
		if o.condition.Type != "" && reported[o.condition.Type].Status != metav1.ConditionFalse {
			reported[o.condition.Type] = o.condition
		}
	}
	_, err = patcher.New(session.Addon.AddonV1alpha1().ManagedClusterAddOns, session.AddOns).Status(ctx, addon, func(addon *addOn) {
		for _, kind := range []string{api.TokenRefreshed, api.CertificateRotated} {
			asked := slices.ContainsFunc(credential.Registrations(addon), func(r addonv1alpha1.RegistrationConfig) bool {
				return credential.IsToken(r) == (kind == api.TokenRefreshed)
			})
			if condition, known := reported[kind]; known {
				conditions.Set(&addon.Status.Conditions, condition)
			} else if !asked {
				conditions.Remove(&addon.Status.Conditions, kind)
			}
		}
	})
	var next time.Time
	if len(rechecks) > 0 {
		next = slices.MinFunc(rechecks, time.Time.Compare)
	}
	return queue.At(next), errors.Join(append(errs, err, c.prune(ctx, name, wanted))...)
}

func (c *controller) secretFor(addon *addOn, registration addonv1alpha1.RegistrationConfig) *corev1.Secret {
	name := addon.Name + "-hub-kubeconfig"
	if !credential.IsToken(registration) {
		name = addon.Name + "-" + strings.ReplaceAll(registration.SignerName, "/", "-") + "-client-cert"
	}
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: cmp.Or(addon.Status.Namespace, defaultNamespace), Name: name,
		Labels: map[string]string{clusterLabel: c.cluster}, Annotations: map[string]string{addOnAnnotation: addon.Name},
	}}
}

func (c *controller) keepToken(ctx context.Context, addon *addOn, secret *corev1.Secret, state wallet.State, mailbox *identity.CredentialRequest) outcome {
	failed := func(message string) metav1.Condition {
		return conditions.False(api.TokenRefreshed, "TokenCreationFailed", message)
	}
	answer, answered := state.AnswerIn(mailbox)
	if hosted(addon) {
		return outcome{condition: failed(notHosted)}
	} else if !answered {
		return outcome{}
	}
	token, err := state.Open(answer, identity.ForAddOn, addon.Name)
	if err == nil && token == "" {
		return outcome{condition: conditions.Unknown(api.TokenRefreshed, "AwaitingHub", "cluster-register on the hub has issued no token yet. If this lasts, its log says why.")}
	}
	if err == nil {
		secret.Data, err = state.Hub.Renewable(token)
	}
	if err == nil {
		err = c.put(ctx, secret)
	}
	switch {
	case apierrors.IsConflict(err):
		return outcome{err: err}
	case err != nil:
		return outcome{condition: failed(err.Error()), err: err}
	}
	return outcome{condition: conditions.True(api.TokenRefreshed, "AddonTokenRefreshed", "The token is in Secret "+secret.Namespace+"/"+secret.Name+".")}
}

const notHosted = "standalone, Pennant delivers no credential to the cluster that hosts an add-on: create its Secret there yourself"

func hosted(addon *addOn) bool {
	return addon.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey] != ""
}

// put never writes to a Secret that somebody else made.
func (c *controller) put(ctx context.Context, secret *corev1.Secret) (err error) {
	secret.Data[clusterNameKey] = []byte(c.cluster)
	live, exists := c.secrets.Get(secret.Namespace, secret.Name)
	switch {
	case !exists:
		if _, err = c.write.Create(ctx, secret); apierrors.IsAlreadyExists(err) {
			err = fmt.Errorf("the Secret %s/%s was not made by cluster-identity: delete it to get one that is renewed", secret.Namespace, secret.Name)
		}
	case live.Annotations[addOnAnnotation] != secret.Annotations[addOnAnnotation]:
		err = fmt.Errorf("the Secret %s/%s holds a credential of the add-on %s", secret.Namespace, secret.Name, live.Annotations[addOnAnnotation])
	default:
		_, err = c.write.Patch(ctx, live, func(live *corev1.Secret) {
			live.Data = secret.Data
			maps.Copy(live.Annotations, secret.Annotations)
		})
	}
	return err
}

// prune deletes an add-on's other Secrets, once the wanted ones are all there.
func (c *controller) prune(ctx context.Context, addon string, wanted []*corev1.Secret) error {
	others := c.secrets.ByIndex(byAddOn, addon)
	for _, secret := range wanted {
		i := slices.IndexFunc(others, func(s *corev1.Secret) bool { return s.Namespace == secret.Namespace && s.Name == secret.Name })
		if i < 0 {
			return nil
		}
		others = slices.Delete(others, i, i+1)
	}
	var errs []error
	for _, secret := range others {
		errs = append(errs, c.write.Delete(ctx, secret))
	}
	return errors.Join(errs...)
}
