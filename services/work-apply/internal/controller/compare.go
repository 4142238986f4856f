package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/lineage"
)

var errValuesUnread = errors.New("the hub does not show the release's values yet")

// runsAll reports whether each of some manifests is what the cluster runs. Of two for one
// object, the last counts. kept are the digests of further manifests that it runs.
func (c *controller) runsAll(ctx context.Context, wanted, running []workv1.Manifest, kept []string) (bool, error) {
	runs := essences(running)
	for id, want := range essences(wanted) {
		if _, copied := runs[id]; !copied && want.values.version == "" && slices.Contains(kept, want.digest) {
			continue
		}
		if want.digest != runs[id].digest {
			return false, nil
		}
		if want.values.version != runs[id].values.version {
			if same, err := c.runsValues(ctx, want.values); !same {
				return false, err
			}
		}
	}
	return true, nil
}

// digestsLeftOut returns those of the running manifests whose objects are not among the wanted.
func digestsLeftOut(running, wanted []workv1.Manifest) (digests []string) {
	stay := essences(wanted)
	for id, runs := range essences(running) {
		if _, stays := stay[id]; !stays {
			digests = append(digests, runs.digest)
		}
	}
	slices.Sort(digests)
	return digests
}

// essence is a manifest without what one hub writes otherwise than another, for the same release.
type essence struct {
	digest string
	values secretValues
}

// secretValues locates the values of a ChartRelease on the hub.
type secretValues struct{ release, namespace, name, version string }

func essences(manifests []workv1.Manifest) map[workv1.ManifestResourceMeta]essence {
	byObject := map[workv1.ManifestResourceMeta]essence{}
	for _, raw := range manifests {
		m, e := manifest.Decode(raw.Raw), essence{}
		if m.Kind().GroupKind() == v1alpha1.ChartReleaseKind.GroupKind() {
			take := func(path ...string) string {
				text, _, _ := unstructured.NestedString(m.Object.Object, path...)
				unstructured.RemoveNestedField(m.Object.Object, path...)
				return text
			}
			take("spec", "retry")
			e.values = secretValues{m.Meta.Name, take("spec", "hubNamespace"), take("spec", "valuesSecret", "name"), take("spec", "valuesSecret", "version")}
		}
		encoded, _ := json.Marshal(m.Object.Object) // It was parsed from JSON.
		e.digest = fmt.Sprintf("%.16x", sha256.Sum256(encoded))
		byObject[m.Meta] = e
	}
	return byObject
}

// runsValues reports whether chart-release runs a release with the values that the hub has now.
func (c *controller) runsValues(ctx context.Context, v secretValues) (bool, error) {
	state, err := c.managed.Kube.CoreV1().Secrets(c.namespace).Get(ctx, lineage.StateSecret(v.release), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("reading the state of release %s: %w", v.release, err)
	}
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	stored, err := c.hub.cluster.Kube.CoreV1().Secrets(v.namespace).Get(ctx, v.name, metav1.GetOptions{})
	if err != nil {
		slog.InfoContext(ctx, errValuesUnread.Error(), "error", err)
		return false, errValuesUnread
	}
	var values map[string]any
	parsed := json.Unmarshal(stored.Data[lineage.ValuesKey], &values) == nil
	return parsed && lineage.ValuesDigest(values) == string(state.Data[lineage.ValuesDigestKey]), nil
}
