package template

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
)

// relocate moves a rendered add-on into one namespace, with the rules that name
// its objects.
func relocate(out *source.Output, namespace string) {
	for _, object := range out.Objects {
		if object.GetNamespace() != "" {
			object.SetNamespace(namespace)
		}
		switch object.GroupVersionKind().GroupKind() {
		case schema.GroupKind{Kind: "Namespace"}:
			object.SetName(namespace)
		case schema.GroupKind{Group: rbacv1.GroupName, Kind: "RoleBinding"},
			schema.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}:
			for _, subject := range items(object.Object, "subjects") {
				subject["namespace"] = namespace
			}
		}
	}
	for i := range out.ManifestConfigs {
		relocateIdentifier(&out.ManifestConfigs[i].ResourceIdentifier, namespace)
	}
	if out.DeleteOption != nil && out.DeleteOption.SelectivelyOrphan != nil {
		rules := out.DeleteOption.SelectivelyOrphan.OrphaningRules
		for i := range rules {
			relocateIdentifier((*workv1.ResourceIdentifier)(&rules[i]), namespace)
		}
	}
}

func relocateIdentifier(id *workv1.ResourceIdentifier, namespace string) {
	if id.Namespace != "" {
		id.Namespace = namespace
	}
	if id.Group == "" && id.Resource == "namespaces" {
		id.Name = namespace
	}
}
