package rendering

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/internal/digest"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const (
	hooksPrefix = "pennant-hooks."
	hooksType   = api.Group + "/pre-delete-hooks"
	hooksKey    = "hooks"
)

// HookStore keeps a copy of each add-on's pre-delete hooks in a Secret. They can
// then run although the template, the chart or its values were deleted first.
type HookStore struct {
	namespace string
	client    corev1client.SecretInterface
	// secrets holds a digest in the place of each copy.
	secrets *informer.Cache[*corev1.Secret]
	patch   *patcher.Patcher[*corev1.Secret]
}

// watchHooks tells of each add-on whose copy appears, perhaps after the add-on went, or is deleted.
func watchHooks(svc *app.Service, found, lost func(types.NamespacedName, telemetry.Cause)) *HookStore {
	s := &HookStore{namespace: svc.Namespace, client: svc.Hub.Kube.CoreV1().Secrets(svc.Namespace)}
	s.secrets = informer.New(s.client, informer.Options[*corev1.Secret]{
		Name: "pre-delete hooks", FieldSelector: "type=" + hooksType,
		Trim: func(secret *corev1.Secret) {
			secret.Data = map[string][]byte{hooksKey: []byte(digest.Of(secret.Data[hooksKey]))}
		},
	})
	s.secrets.OnChange(func(change informer.Change[*corev1.Secret]) {
		if change.Deleted() {
			lost(addOnOf(change.Old.Name), change.Observed())
		} else if change.Added() {
			found(addOnOf(change.New.Name), change.Observed())
		}
	})
	svc.Watch(s.secrets)
	s.patch = patcher.NewFixed(s.client, s.secrets)
	return s
}

func secretName(addon types.NamespacedName) string {
	return hooksPrefix + addon.Namespace + "." + addon.Name
}

func addOnOf(secret string) (addon types.NamespacedName) {
	addon.Namespace, addon.Name, _ = strings.Cut(strings.TrimPrefix(secret, hooksPrefix), ".")
	return addon
}

// AddOns lists the add-ons that have a copy.
func (s *HookStore) AddOns() (addons []types.NamespacedName) {
	for _, name := range s.secrets.Names() {
		addons = append(addons, addOnOf(name))
	}
	return addons
}

// Has reports whether an add-on has a copy.
func (s *HookStore) Has(addon types.NamespacedName) bool {
	secret, ok := s.secrets.Get(s.namespace, secretName(addon))
	return ok && secret.DeletionTimestamp == nil
}

// Delete deletes an add-on's copy, if it has one.
func (s *HookStore) Delete(ctx context.Context, addon types.NamespacedName) error {
	if secret, ok := s.secrets.Get(s.namespace, secretName(addon)); ok {
		return s.patch.Delete(ctx, secret)
	}
	return nil
}

// keep brings the copy up to date. If the hub will not take it, that is a warning:
// the hooks still run for as long as they can be rendered.
func (s *HookStore) keep(ctx context.Context, job Job, out source.Output) (warnings []string, err error) {
	hooks, needed := farewellOf(job.Input.Configs, out)
	if !needed {
		return nil, s.Delete(ctx, job.key())
	}
	encoded, err := json.Marshal(hooks)
	if err != nil {
		return nil, fmt.Errorf("encoding the pre-delete hooks: %w", err)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secretName(job.key())}, Type: hooksType, Data: map[string][]byte{hooksKey: encoded}}
	switch cached, ok := s.secrets.Get(s.namespace, secret.Name); {
	case !ok:
		secret, err = s.client.Create(ctx, secret, metav1.CreateOptions{})
	case string(cached.Data[hooksKey]) != digest.Of(encoded):
		secret.ObjectMeta = *cached.ObjectMeta.DeepCopy()
		secret, err = s.client.Update(ctx, secret, metav1.UpdateOptions{})
	default:
		return nil, nil
	}
	switch {
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsRequestEntityTooLargeError(err):
		return []string{"no copy of the pre-delete hooks is kept, so delete the add-on before its configs: " + err.Error()}, nil
	case err != nil:
		return nil, fmt.Errorf("keeping a copy of the pre-delete hooks: %w", err)
	}
	s.secrets.Wrote(secret)
	return nil, nil
}

// restore renders an add-on's hooks from its copy. It returns nil if there is none.
func (s *HookStore) restore(ctx context.Context, job Job) (*status.Rendered, error) {
	secret, err := s.client.Get(ctx, secretName(job.key()), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the copy of the pre-delete hooks: %w", err)
	}
	var hooks farewell
	if json.Unmarshal(secret.Data[hooksKey], &hooks) != nil { // The error could quote a secret.
		return nil, fmt.Errorf("the copy of the pre-delete hooks in Secret %s/%s is damaged", s.namespace, secret.Name)
	}
	var out source.Output
	job.Input.Configs, out = hooks.output()
	bundle, err := works.NewBundle(job.Input, out, job.Options)
	if err != nil {
		return nil, fmt.Errorf("building the pre-delete hooks from their copy: %w", err)
	}
	return &status.Rendered{Bundle: bundle, Namespace: out.Namespace}, nil
}
