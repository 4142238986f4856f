package chaos_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/devfleet"
)

// check tests one object, among all of its site's.
type check func(object *unstructured.Unstructured, all objects) error

var (
	applied   = condition("Applied", "True", "")
	completed = condition("Progressing", "False", "Completed")
)

// condition takes any reason for "".
func condition(kind string, status metav1.ConditionStatus, reason string) check {
	return func(object *unstructured.Unstructured, _ objects) error {
		conditions, err := devfleet.Conditions(object)
		if err == nil && !slices.ContainsFunc(conditions, func(c metav1.Condition) bool {
			return c.Type == kind && c.Status == status && (reason == "" || c.Reason == reason)
		}) {
			err = fmt.Errorf("lacks %s=%s %s among %+v", kind, status, reason, conditions)
		}
		return err
	}
}

func current(object *unstructured.Unstructured, _ objects) error {
	conditions, err := devfleet.Conditions(object)
	for _, c := range conditions {
		if c.ObservedGeneration != object.GetGeneration() {
			return fmt.Errorf("is at generation %d, and its %s at %d", object.GetGeneration(), c.Type, c.ObservedGeneration)
		}
	}
	return err
}

// describes checks that an add-on's status is about the template that its work was made from.
func describes(work string) check {
	return func(object *unstructured.Unstructured, all objects) error {
		if all[work] == nil {
			return fmt.Errorf("has no %s", work)
		}
		hashes := all[work].GetAnnotations()["open-cluster-management.io/config-spec-hash"]
		for _, reference := range items(object.Object, "status", "configReferences") {
			if hash := text(reference, "desiredConfig", "specHash"); hash != "" && strings.Contains(hashes, hash) {
				return nil
			}
		}
		return fmt.Errorf("does not refer to the template of its work, %s", hashes)
	}
}

func ownedBy(owner string) check {
	return func(object *unstructured.Unstructured, all objects) error {
		if owners := object.GetOwnerReferences(); len(owners) != 1 || all[owner] == nil || owners[0].UID != all[owner].GetUID() {
			return fmt.Errorf("is owned by %+v, want only the present %s", owners, owner)
		}
		return nil
	}
}

// lists checks that a record holds the UIDs of exactly these objects.
func lists(keys []string) check {
	return func(record *unstructured.Unstructured, all objects) error {
		// A chart lists its release's namespace too, which the site has made.
		entries := slices.DeleteFunc(items(record.Object, "status", "appliedResources"), func(entry map[string]any) bool { return text(entry, "resource") == "namespaces" })
		for _, key := range keys {
			if all[key] == nil || len(entries) != len(keys) ||
				!slices.ContainsFunc(entries, func(entry map[string]any) bool { return types.UID(text(entry, "uid")) == all[key].GetUID() }) {
				return fmt.Errorf("lists %v, want the present %q", entries, keys)
			}
		}
		return nil
	}
}

func field(want string, path ...string) check {
	return func(object *unstructured.Unstructured, _ objects) error {
		if got := text(object.Object, path...); got != want {
			return fmt.Errorf("has %q at %v, want %q", got, path, want)
		}
		return nil
	}
}

func runs(image string) check {
	return func(object *unstructured.Unstructured, _ objects) error {
		if got := imageOf(object); got != image {
			return fmt.Errorf("runs %s, want %s", got, image)
		}
		return nil
	}
}

// mentions checks that a text is somewhere in an object's spec.
func mentions(want string) check {
	return func(object *unstructured.Unstructured, _ objects) error {
		if spec, _ := json.Marshal(object.Object["spec"]); !strings.Contains(string(spec), want) {
			return fmt.Errorf("has no %q in its spec", want)
		}
		return nil
	}
}

// mirrorsHealth checks that a cluster has a label for each of its add-ons, with its health.
func mirrorsHealth(cluster *unstructured.Unstructured, all objects) error {
	got, want := map[string]string{}, map[string]string{}
	for label, value := range cluster.GetLabels() {
		if addon, ok := strings.CutPrefix(label, "feature.open-cluster-management.io/addon-"); ok {
			got[addon] = value
		}
	}
	for _, addon := range all {
		switch {
		case addon.GetKind() != "ManagedClusterAddOn" || addon.GetNamespace() != cluster.GetName():
		case condition("Available", "True", "")(addon, all) == nil:
			want[addon.GetName()] = "available"
		case condition("Available", "False", "")(addon, all) == nil:
			want[addon.GetName()] = "unhealthy"
		default:
			want[addon.GetName()] = "unreachable"
		}
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("has the feature labels %v, want %v", got, want)
	}
	return nil
}

// imageOf returns "" for an object that has no pods.
func imageOf(workload *unstructured.Unstructured) string {
	if containers := items(workload.Object, "spec", "template", "spec", "containers"); len(containers) > 0 {
		return text(containers[0], "image")
	}
	return ""
}

func text(object map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(object, path...)
	return value
}

func number(object map[string]any, path ...string) int64 {
	value, _, _ := unstructured.NestedInt64(object, path...)
	return value
}

func items(object map[string]any, path ...string) (all []map[string]any) {
	list, _, _ := unstructured.NestedSlice(object, path...)
	for _, item := range list {
		all = append(all, item.(map[string]any))
	}
	return all
}
