// Package fetch reads a chart's archive from where an AddOnChart says it is,
// within limits on size and time. It keeps nothing on disk, and its errors quote
// no credentials and nothing that a server wrote.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/parcel"
)

// Limits on one fetch.
const (
	MaxArchiveSize = 4 << 20
	TimeLimit      = 45 * time.Second
	maxIndexSize   = 64 << 20
)

// ErrDigest is in the error for an archive that is not the expected one.
var ErrDigest = errors.New("the archive's digest differs")

// Archive returns a chart's archive. The Secret and the ConfigMap that from may
// name are read from the hub's given namespace.
func Archive(ctx context.Context, hub corev1client.CoreV1Interface, namespace string, from v1alpha1.ChartSource) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, TimeLimit)
	defer cancel()
	archive, err := read(ctx, hub, namespace, from)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it took longer than the limit of %s", TimeLimit)
	}
	if err == nil && from.Digest != "" {
		err = verify(archive, from.Digest)
	}
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", Describe(from), err)
	}
	return archive, nil
}

func read(ctx context.Context, hub corev1client.CoreV1Interface, namespace string, from v1alpha1.ChartSource) ([]byte, error) {
	if from.ConfigMap != nil {
		return fromConfigMap(ctx, hub.ConfigMaps(namespace), *from.ConfigMap, namespace)
	}
	var secret map[string][]byte
	if from.SecretName != "" {
		found, err := hub.Secrets(namespace).Get(ctx, from.SecretName, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("reading the credentials in namespace %s: %w", namespace, err)
		}
		if secret = found.Data; secret["username"] == nil && secret[dockerConfigKey] == nil && secret[caKey] == nil {
			return nil, fmt.Errorf("the Secret %s has none of the keys username, %s and %s", from.SecretName, dockerConfigKey, caKey)
		}
	}
	access, err := newAccess(secret)
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", from.SecretName, err)
	}
	defer access.transport.CloseIdleConnections()
	switch {
	case from.OCI != nil:
		return fromRegistry(ctx, access, *from.OCI)
	case from.Repository != nil:
		return fromRepository(ctx, access, *from.Repository)
	}
	return nil, errors.New("spec.source needs one of oci, repository and configMap")
}

// Describe names a source for people.
func Describe(from v1alpha1.ChartSource) string {
	switch {
	case from.OCI != nil:
		return from.OCI.Reference
	case from.Repository != nil:
		return fmt.Sprintf("%s %s from %s", from.Repository.Chart, from.Repository.Version, from.Repository.URL)
	case from.ConfigMap != nil:
		return "the chart in ConfigMap " + from.ConfigMap.Name
	}
	return "the chart"
}

func fromConfigMap(ctx context.Context, client corev1client.ConfigMapInterface, from v1alpha1.ConfigMapSource, namespace string) ([]byte, error) {
	configMap, err := client.Get(ctx, from.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", namespace, err)
	}
	keys := slices.Sorted(maps.Keys(configMap.BinaryData))
	switch {
	case len(keys) == 0:
		return nil, errors.New(`it has no binaryData: make it with "kubectl create configmap --from-file=<chart>.tgz"`)
	case from.Key == "" && len(keys) == 1:
		return configMap.BinaryData[keys[0]], nil
	case !slices.Contains(keys, from.Key):
		return nil, fmt.Errorf("set spec.source.configMap.key to one of %s", strings.Join(keys, ", "))
	}
	return configMap.BinaryData[from.Key], nil
}

func verify(archive []byte, want string) error {
	if got := parcel.Digest(archive); got != want {
		return fmt.Errorf("%w: it is %s, and the pinned one is %.80s", ErrDigest, got, want)
	}
	return nil
}

// readAtMost refuses a body that announces more than limit without reading it.
func readAtMost(body io.Reader, announced, limit int64, what string) ([]byte, error) {
	if announced <= limit {
		content, err := io.ReadAll(io.LimitReader(body, limit+1))
		if err != nil || int64(len(content)) <= limit {
			return content, err
		}
	}
	return nil, tooLarge(what, limit)
}

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB", what, limit>>20)
}
