package controller

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/clusterset-member/internal/leader"
)

// all stands in the place of a name for the cache of every Secret.
const all = ""

// secrets holds the leaders' tokens. Watching each by name needs no right to the others
// in the namespace, such as the cluster's hub credential.
type secrets struct {
	namespace string
	caches    map[string]*informer.Cache[*corev1.Secret]
}

// watchSecrets watches the named Secrets or, without names, every one.
func watchSecrets(svc *app.Service, names []string, changed func(telemetry.Cause)) *secrets {
	s := &secrets{svc.Namespace, map[string]*informer.Cache[*corev1.Secret]{}}
	if len(names) == 0 {
		names = []string{all}
	}
	for _, name := range names {
		options := informer.Options[*corev1.Secret]{Trim: trimSecret}
		if name != all {
			options.Name, options.FieldSelector = "Secret "+name, fields.OneTermEqualSelector("metadata.name", name).String()
		}
		s.caches[name] = informer.New(svc.Local.Kube.CoreV1().Secrets(svc.Namespace), options)
		s.caches[name].OnChange(func(change informer.Change[*corev1.Secret]) { changed(change.Observed()) })
		svc.Watch(s.caches[name])
	}
	return s
}

func trimSecret(secret *corev1.Secret) {
	kept := map[string][]byte{}
	for _, key := range leader.SecretKeys {
		kept[key] = secret.Data[key]
	}
	secret.Data, secret.Labels, secret.Annotations = kept, nil, nil
}

// route returns the way to a leader, with the named Secret.
func (s *secrets) route(server, name string) (leader.Route, error) {
	var secret *corev1.Secret
	if cache := cmp.Or(s.caches[all], s.caches[name]); cache != nil {
		secret, _ = cache.Get(s.namespace, name)
	} else if name != "" {
		return leader.Route{}, fmt.Errorf("the Secret %.253q may not be read: add it to tokenSecrets in the chart of clusterset-member", name)
	}
	return leader.NewRoute(server, name, secret)
}

func (s *secrets) err() error {
	var errs []error
	for _, cache := range s.caches {
		errs = append(errs, cache.Err())
	}
	return errors.Join(errs...)
}
