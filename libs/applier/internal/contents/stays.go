package contents

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/applier/manifest"
)

// fleeting are the resources that only tell of what runs, and are nobody's loss.
var fleeting = []string{"events", "events.events.k8s.io", "endpoints", "endpointslices.discovery.k8s.io", "leases.coordination.k8s.io"}

// furniture is what a cluster puts into each namespace, by resource.
var furniture = map[string][]string{
	"serviceaccounts": {"default"},
	"configmaps":      {"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"},
	"secrets":         {"open-cluster-management-image-pull-credentials"},
}

// stays reports whether an object is meant to outlast an owner. One that belongs to another
// object shares that one's fate.
func stays(owner ownership.Owner, id manifest.ID, object *unstructured.Unstructured) bool {
	marks := ownership.Of(object)
	switch {
	case owner.Takes(object):
		return false
	case len(marks.AppliedWorks) > 0, len(marks.HeldBy) > 0, marks.LeftBy != "", owner.Keeps(object):
		return true
	}
	addOn, _, _ := strings.Cut(owner.AddOn, "@")
	credential := id.Resource == "secrets" && strings.HasPrefix(id.Name, addOn+"-") &&
		(strings.HasSuffix(id.Name, "-hub-kubeconfig") || strings.HasSuffix(id.Name, "-client-cert"))
	return len(object.GetOwnerReferences()) == 0 && (id.Group != "" || !credential && !slices.Contains(furniture[id.Resource], id.Name))
}
