// Package fields reads and edits an object's managedFields, and follows their
// paths into objects.
package fields

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Manager is one entry of managedFields, with its fields parsed.
type Manager struct {
	metav1.ManagedFieldsEntry
	Set *fieldpath.Set
}

// List is all the managers of an object.
type List []Manager

// Managers returns the managers of an object.
func Managers(object metav1.Object) List {
	var list List
	for _, entry := range object.GetManagedFields() {
		set := fieldpath.NewSet()
		if entry.FieldsV1 != nil && set.FromJSON(entry.FieldsV1.GetRawReader()) == nil {
			list = append(list, Manager{entry, set})
		}
	}
	return list
}

// Owned returns the fields of the managers that match.
func (l List) Owned(match func(Manager) bool) *fieldpath.Set {
	owned := fieldpath.NewSet()
	for _, m := range l {
		if match(m) {
			owned = owned.Union(m.Set)
		}
	}
	return owned
}

// Entries returns the list as an object holds it.
func (l List) Entries() []metav1.ManagedFieldsEntry {
	var entries []metav1.ManagedFieldsEntry
	for _, m := range l {
		if raw, err := m.Set.ToJSON(); err == nil && !m.Set.Empty() {
			m.FieldsType, m.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(raw))
			entries = append(entries, m.ManagedFieldsEntry)
		}
	}
	return entries
}

// Give returns the list with some fields of other managers made heir's, and
// whether there were any. Pick says which of a manager's, or nil for none.
func (l List) Give(heir metav1.ManagedFieldsEntry, pick func(Manager) *fieldpath.Set) (List, bool) {
	next, given := slices.Clone(l), fieldpath.NewSet()
	at := slices.IndexFunc(next, func(m Manager) bool {
		return m.Manager == heir.Manager && m.Operation == heir.Operation && m.Subresource == "" &&
			(m.Operation == metav1.ManagedFieldsOperationApply || m.APIVersion == heir.APIVersion)
	})
	for i, m := range next {
		if i == at || m.Subresource == "status" {
			continue
		}
		if picked := pick(m); picked != nil {
			next[i].Set, given = m.Set.Difference(picked), given.Union(m.Set.Intersection(picked))
		}
	}
	switch {
	case given.Empty():
		return l, false
	case at < 0:
		return append(next, Manager{heir, given}), true
	}
	next[at].Set = next[at].Set.Union(given)
	return next, true
}

// Applies reports whether this is the entry of a manager's server-side applies.
func (m Manager) Applies(name string) bool {
	return m.Manager == name && m.Operation == metav1.ManagedFieldsOperationApply && m.Subresource == ""
}

// A manager's name is the only sign of what kind of writer it is.
var (
	// personalTools are what people edit objects with. Browsers call themselves Mozilla.
	personalTools = []string{"kubectl", "oc", "helm", "k9s", "Mozilla", "node-fetch", "dashboard", "headlamp", "curl"}
	// installers write whole manifests.
	installers = []string{
		"helm", "kubectl-client-side-apply", "kubectl-create", "kubectl-replace", "before-first-apply", "work-agent",
		"argocd", "kustomize-controller", "fleetagent", "terraform-provider", "Terraform",
	}
)

func (m Manager) among(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return m.Manager == name || strings.HasPrefix(m.Manager, name+"-") })
}

// IsPerson reports whether the manager is a tool that people run by hand.
func (m Manager) IsPerson() bool { return m.among(personalTools) && m.Manager != "helm-controller" }

// IsInstaller reports whether the manager installs whole manifests, as we do.
func (m Manager) IsInstaller() bool {
	return m.Subresource == "" && (m.among(installers) || m.Applies("kubectl") ||
		m.Set.Has(Annotation("meta.helm.sh/release-name")) || m.Set.Has(Annotation("kubectl.kubernetes.io/last-applied-configuration")))
}

// IsController reports whether the manager is a program that sets some fields of
// objects that others install.
func (m Manager) IsController() bool {
	return m.Subresource != "status" && !m.IsPerson() && !m.IsInstaller()
}

// Annotation returns the path of an annotation.
func Annotation(key string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "annotations", key)
}
