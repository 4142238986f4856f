package manifest

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// reference is a field that names another object, in the map that holds it.
type reference struct{ holder, field, group, resource string }

// references are those of a pod's spec, wherever in an object that lies, and of
// a claim, an Ingress and a webhook. An empty holder stands for any.
var references = []reference{
	{"", "serviceAccountName", "", "serviceaccounts"},
	{"", "priorityClassName", "scheduling.k8s.io", "priorityclasses"},
	{"", "storageClassName", "storage.k8s.io", "storageclasses"},
	{"configMap", "name", "", "configmaps"},
	{"configMapRef", "name", "", "configmaps"},
	{"configMapKeyRef", "name", "", "configmaps"},
	{"secret", "name", "", "secrets"},
	{"secret", "secretName", "", "secrets"},
	{"secretRef", "name", "", "secrets"},
	{"secretKeyRef", "name", "", "secrets"},
	{"imagePullSecrets", "name", "", "secrets"},
	{"tls", "secretName", "", "secrets"},
	{"persistentVolumeClaim", "claimName", "", "persistentvolumeclaims"},
	{"service", "name", "", "services"},
}

// Needs returns the objects that this one cannot do without: its namespace, its
// CRD, and what it names and does not mark as optional.
func (m *Manifest) Needs() []ID {
	var needs []ID
	if m.Meta.Namespace != "" {
		needs = append(needs, ID{Resource: "namespaces", Name: m.Meta.Namespace})
	}
	if m.Meta.Group == "apiextensions.k8s.io" {
		return needs // A schema only describes references.
	}
	if m.Meta.Group != "" {
		needs = append(needs, ID{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: m.Meta.Resource + "." + m.Meta.Group})
	}
	if role, found, _ := unstructured.NestedStringMap(m.Object.Object, "roleRef"); found && m.Meta.Group == rbacv1.GroupName {
		id := ID{Group: rbacv1.GroupName, Resource: plural(role["kind"]), Name: role["name"]}
		if role["kind"] == "Role" {
			id.Namespace = m.Meta.Namespace
		}
		needs = append(needs, id)
	}
	return slices.Concat(needs, m.named("", m.Object.Object))
}

func (m *Manifest) named(holder string, value any) (found []ID) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			found = append(found, m.named(holder, element)...)
		}
	case map[string]any:
		for _, r := range references {
			name, _ := value[r.field].(string)
			if name == "" || r.holder != "" && r.holder != holder || value["optional"] == true {
				continue
			}
			id := ID{Group: r.group, Resource: r.resource, Name: name}
			if id.Namespace, _ = value["namespace"].(string); id.Namespace == "" && r.group == "" {
				id.Namespace = m.Meta.Namespace
			}
			found = append(found, id)
		}
		for field, child := range value {
			found = append(found, m.named(field, child)...)
		}
	}
	return found
}
