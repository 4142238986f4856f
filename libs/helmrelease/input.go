// Package helmrelease is what the hub, chart-release and the CLI must agree on about a
// chart that is rendered on its cluster: how its archive and values get there, how a
// revision is rendered, how Helm records it, and how a release is handed over.
package helmrelease

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/parcel"
)

// The keys of the Secret that holds a cluster's values.
const (
	ValuesKey = lineage.ValuesKey
	// SaltKey holds random text, so that the values' version lets nobody test a guess.
	SaltKey = "salt"
)

// Input is a ChartRelease with what it refers to.
type Input struct {
	AddOn   string
	Spec    v1alpha1.ChartReleaseSpec
	Archive []byte
	Values  map[string]any
}

// Digest is equal for inputs that need no new revision. It is as secret as the values.
func (in Input) Digest() string {
	return hash(in.Spec.Chart.Digest, in.Spec.ReleaseName, in.Spec.Namespace, append([]string{}, in.Spec.APIVersions...), in.Values,
		in.Spec.Pods, append([]v1alpha1.Patch{}, in.Spec.Patches...))
}

// judged returns the values that the chart's schema must know.
func (in Input) judged() map[string]any {
	judged := in.Values
	for _, path := range in.Spec.Configured {
		judged = without(judged, path)
	}
	return judged
}

// without returns a copy of values that lacks one, which is named with dots.
func without(values map[string]any, path string) map[string]any {
	values = maps.Clone(values)
	if key, rest, deeper := strings.Cut(path, "."); !deeper {
		delete(values, key)
	} else if inner, ok := values[key].(map[string]any); ok {
		values[key] = without(inner, rest)
	}
	return values
}

// Key is equal for specs that refer to the same input.
func Key(spec v1alpha1.ChartReleaseSpec) string {
	return hash(Input{Spec: spec}.Digest(), spec.Values, spec.ValuesSecret)
}

// ValuesVersion returns the version of the data of a Secret of values.
func ValuesVersion(data map[string][]byte) string { return hash(data[SaltKey], data[ValuesKey]) }

func hash(parts ...any) string {
	encoded, _ := json.Marshal(parts) // Only parsed JSON and API types come here.
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf("%x", sum[:16])
}

// FetchArchive reads a chart from the hub, and checks that it is the one that spec names.
func FetchArchive(ctx context.Context, hub corev1client.SecretsGetter, spec v1alpha1.ChartReleaseSpec) ([]byte, error) {
	archive, _, err := parcel.Get(ctx, hub.Secrets(spec.HubNamespace), spec.Chart.Secret)
	if err == nil && parcel.Digest(archive) != spec.Chart.Digest {
		err = fmt.Errorf("its digest is %s, and not %s", parcel.Digest(archive), spec.Chart.Digest)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the chart from Secret %s/%s on the hub: %w", spec.HubNamespace, spec.Chart.Secret, err)
	}
	return archive, nil
}

// FetchValues returns a release's values. It asks the hub only for those in a Secret.
func FetchValues(ctx context.Context, hub corev1client.SecretsGetter, spec v1alpha1.ChartReleaseSpec) (map[string]any, error) {
	encoded := []byte(spec.Values)
	if stored := spec.ValuesSecret; stored != nil {
		secret, err := hub.Secrets(spec.HubNamespace).Get(ctx, stored.Name, metav1.GetOptions{})
		if err == nil && ValuesVersion(secret.Data) != stored.Version {
			err = errors.New("it holds another version of them")
		}
		if err != nil {
			return nil, fmt.Errorf("reading the values from Secret %s/%s on the hub: %w", spec.HubNamespace, stored.Name, err)
		}
		encoded = secret.Data[ValuesKey]
	}
	values := map[string]any{}
	if len(encoded) > 0 && (json.Unmarshal(encoded, &values) != nil || values == nil) {
		return nil, errors.New("the values are not a JSON object") // The cause could quote one.
	}
	return values, nil
}
