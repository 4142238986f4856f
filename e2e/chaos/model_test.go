package chaos_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/simulator"
)

// world is the model of one cluster. It shares no code with the services.
type world struct {
	addons [2]addon
	pulse  pulse
	joined bool
}

// Of the two add-ons that come from templates, one has a pre-delete hook and is
// installed by hand, and the other is installed by a cluster selector.
const (
	hooked = iota
	selected
)

var addonNames = [...]string{hooked: "hooked", selected: "selected"}

type addon struct {
	installed, broken, extra bool
	// undefined is true while its template is missing.
	undefined      bool
	image, setting int
}

// pulse is the state of the add-on that is judged by its Lease.
type pulse int

const (
	noPulse pulse = iota
	leaseMissing
	leaseFresh
	leaseExpired
)

// workload is a Deployment or a Job, whose name is the add-on's and a suffix.
type workload struct{ suffix, image string }

var hook = workload{"-hook", "hook:1"}

// workloads returns the add-on's Deployments. An upgrade leaves the extra one alone.
func (a addon) workloads() []workload {
	if !a.installed {
		return nil
	}
	all := []workload{{"-agent", fmt.Sprint("agent:", a.image)}}
	if a.extra {
		all = append(all, workload{"-extra", "extra:1"})
	}
	return all
}

// check tests one object, among all of its cluster's.
type check func(object *unstructured.Unstructured, all objects) error

// expected returns every object that the cluster has in a world, with its checks.
func (c *cluster) expected(w world) map[string][]check {
	labels, want := map[string]string{}, map[string][]check{}
	for i, a := range w.addons {
		if !a.installed {
			continue
		}
		name, work := c.addonName(i), c.workName(i)
		available, label, state := condition("Available", "True", ""), "available", "healthy"
		if a.broken {
			available, label, state = condition("Available", "False", ""), "unhealthy", simulator.Broken
		}
		labels[name] = label
		checks := []check{available, condition("Configured", "True", ""), describes(work)}
		switch {
		case a.undefined:
			checks = []check{available, condition("Configured", "False", "ConfigurationNotFound")}
		case !a.broken:
			checks = append(checks, condition("Progressing", "False", "Completed"))
		}
		want["ManagedClusterAddOn "+name] = checks
		want["ManifestWork "+work] = []check{condition("Applied", "True", ""), condition("Available", "True", ""), current, ownedBy("ManagedClusterAddOn " + name)}

		record := "AppliedManifestWork " + work
		want["ConfigMap "+name] = []check{ownedBy(record), field(fmt.Sprint(c.Name, " ", a.setting), "data", "setting")}
		applied := []string{"ConfigMap " + name}
		for _, w := range a.workloads() {
			key := "Deployment " + name + w.suffix
			want[key] = []check{ownedBy(record), runs(w.image), field(state, "metadata", "annotations", simulator.StateAnnotation)}
			applied = append(applied, key)
		}
		want[record] = []check{lists(applied)}
	}

	switch key := "ManagedClusterAddOn " + c.pulseName(); w.pulse {
	case leaseMissing:
		want[key], labels[c.pulseName()] = []check{condition("Available", "Unknown", "ManagedClusterAddOnLeaseNotFound")}, "unreachable"
	case leaseFresh:
		want[key], labels[c.pulseName()] = []check{condition("Available", "True", "ManagedClusterAddOnLeaseUpdated")}, "available"
	case leaseExpired:
		want[key], labels[c.pulseName()] = []check{condition("Available", "False", "ManagedClusterAddOnLeaseUpdateStopped")}, "unhealthy"
	case noPulse:
	}
	if w.joined {
		want["ClusterSet "+c.setName()] = []check{condition("Ready", "True", "")}
		want["MemberClusterAnnounce member-announce-from-"+c.Name] = nil
	}
	want["ManagedCluster "+c.Name] = []check{
		condition("ManagedClusterConditionAvailable", "True", ""), condition("ManagedClusterConditionClockSynced", "True", ""),
		condition("pennant.dev/WorkStatusAvailable", "True", ""), features(labels),
	}
	return want
}

// matches returns the first way in which the cluster differs from a world.
func (c *cluster) matches(w world) error {
	all, want := c.objects(), c.expected(w)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if object := all[key]; object.GetDeletionTimestamp() != nil {
			return fmt.Errorf("%s is held by the finalizers %v", key, object.GetFinalizers())
		} else if _, ok := want[key]; !ok {
			return fmt.Errorf("%s is left behind", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if all[key] == nil {
			return fmt.Errorf("%s is missing", key)
		}
		for _, check := range want[key] {
			if err := check(all[key], all); err != nil {
				return fmt.Errorf("%s %w", key, err)
			}
		}
	}
	return nil
}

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
		if all["ManifestWork "+work] == nil {
			return fmt.Errorf("has no work %s", work)
		}
		hashes := all["ManifestWork "+work].GetAnnotations()["open-cluster-management.io/config-spec-hash"]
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
		entries := items(record.Object, "status", "appliedResources")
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

func features(want map[string]string) check {
	return func(cluster *unstructured.Unstructured, _ objects) error {
		got := map[string]string{}
		for key, value := range cluster.GetLabels() {
			if addon, ok := strings.CutPrefix(key, "feature.open-cluster-management.io/addon-"); ok {
				got[addon] = value
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("has the feature labels %v, want %v", got, want)
		}
		return nil
	}
}

func imageOf(workload *unstructured.Unstructured) string {
	return text(items(workload.Object, "spec", "template", "spec", "containers")[0], "image")
}

func text(object map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(object, path...)
	return value
}

func items(object map[string]any, path ...string) (all []map[string]any) {
	list, _, _ := unstructured.NestedSlice(object, path...)
	for _, item := range list {
		all = append(all, item.(map[string]any))
	}
	return all
}
