// Package merge decides what is written. Under the Update strategy, a manifest
// that changed replaces the object, so that fields it dropped go. A manifest that
// did not change is laid over the object, so that a repair keeps whatever the
// manifest does not set. An annotation on the object tells the two apart.
package merge

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/fields"
)

// HashAnnotation identifies the manifest that an object was last written from.
const HashAnnotation = api.Group + "/manifest-hash"

// New returns the object to create for a manifest.
func New(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	object := manifest.DeepCopy()
	object.SetOwnerReferences(nil)
	Stamp(object, manifest)
	return object
}

// Changed reports whether live was last written from something other than this manifest.
func Changed(manifest, live *unstructured.Unstructured) bool {
	return !rulesFor(manifest).metadataOnly && live.GetAnnotations()[HashAnnotation] != Hash(manifest)
}

// Replace returns live with everything outside metadata and status taken from
// the manifest, except for the fields that the cluster fills in.
func Replace(manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	object := withMetadata(manifest, live)
	if rulesFor(manifest).metadataOnly {
		return object
	}
	maps.DeleteFunc(object.Object, func(field string, _ any) bool { return inBody(field) })
	maps.Copy(object.Object, wantedBody(manifest, live))
	Stamp(object, manifest)
	return object
}

// Repair returns live with every field that the manifest sets put back.
func Repair(manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	object := withMetadata(manifest, live)
	rules := rulesFor(manifest)
	if rules.metadataOnly {
		return object
	}
	wanted := wantedBody(manifest, live)
	for _, path := range rules.whole {
		if value, _, _ := unstructured.NestedFieldNoCopy(wanted, path...); value != nil {
			unstructured.RemoveNestedField(object.Object, path...)
		}
	}
	overlayMap(wanted, object.Object)
	return object
}

func withMetadata(manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	object := live.DeepCopy()
	annotations := manifest.GetAnnotations()
	delete(annotations, HashAnnotation) // A manifest exported from a cluster has a stale one.
	object.SetLabels(mergeKeys(live.GetLabels(), manifest.GetLabels()))
	object.SetAnnotations(mergeKeys(live.GetAnnotations(), annotations))
	return object
}

func mergeKeys(live, wanted map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, live)
	maps.Copy(merged, wanted)
	if len(merged) == 0 {
		return nil
	}
	return merged
}

// Stamp notes on an object that it agrees with a manifest.
func Stamp(object, manifest *unstructured.Unstructured) {
	if !rulesFor(manifest).metadataOnly || isPod(manifest) {
		fields.Put(object.Object, fields.Annotation(HashAnnotation), Hash(manifest))
	}
}

// Hash identifies a manifest's body. Metadata is merged and never replaced.
func Hash(manifest *unstructured.Unstructured) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(body(manifest)) // Decoded JSON always encodes.
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

func inBody(field string) bool {
	return field != "apiVersion" && field != "kind" && field != "metadata" && field != "status"
}

func body(object *unstructured.Unstructured) map[string]any {
	members := maps.Clone(object.Object)
	maps.DeleteFunc(members, func(field string, _ any) bool { return !inBody(field) })
	return members
}

// wantedBody is the manifest's body as the server would store it, completed
// with what the cluster has filled in.
func wantedBody(manifest, live *unstructured.Unstructured) map[string]any {
	wanted := runtime.DeepCopyJSON(body(manifest))
	rules := rulesFor(manifest)
	if rules.adjust != nil {
		rules.adjust(wanted, live.Object)
	}
	for _, path := range rules.filledIn {
		dropUnset(wanted, path)
		carry(wanted, live.Object, path)
	}
	return wanted
}

// foldStringData moves a Secret's write-only stringData into data. A value
// that is not a string stays where it is, for the server to refuse.
func foldStringData(secret map[string]any) {
	stringData, _ := secret["stringData"].(map[string]any)
	data, _ := secret["data"].(map[string]any)
	for key, value := range stringData {
		if text, ok := value.(string); ok {
			if data == nil {
				data = map[string]any{}
				secret["data"] = data
			}
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			delete(stringData, key)
		}
	}
	if len(stringData) == 0 {
		delete(secret, "stringData")
	}
}
