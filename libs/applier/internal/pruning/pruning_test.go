package pruning

import (
	"strings"
	"testing"

	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/fixtures"
)

func id(resource, namespace string) manifest.ID {
	resource, group, _ := strings.Cut(resource, ".")
	return manifest.ID{Group: group, Resource: resource, Namespace: namespace, Name: "old"}
}

// goes reports whether a leftover with these fields is removed now.
func goes(v Version, leftover manifest.ID, fields string) bool {
	steps := v.Plan([]inventory.Entry{{ID: leftover}}, func(manifest.ID) bool { return false }).Steps
	return len(steps) == 1 && (steps[0].Only == nil || steps[0].Only(fixtures.FromYAML("{apiVersion: v1, kind: K, metadata: {name: old}, "+fields+"}").Unstructured()))
}

func TestOnlyWhatIsInTheWayGoesBesideARefusal(t *testing.T) {
	const hooks, ports = "webhooks: [{name: a.example.com}]", "spec: {clusterIP: 10.0.0.1, ports: [{nodePort: 30001}]}"
	const portTaken = "spec.ports[0].nodePort: Invalid value: 30001: provided port is already allocated"
	for _, tc := range []struct {
		resource, fields string
		refusals         []string
		want             bool
	}{
		{"configmaps", "", nil, true},
		{"configmaps", "", []string{"invalid"}, false},
		{"validatingwebhookconfigurations", hooks, []string{"invalid", `failed calling webhook "a.example.com": refused`}, true},
		{"mutatingwebhookconfigurations", hooks, []string{`admission webhook "a.example.com" denied the request`}, true},
		{"validatingwebhookconfigurations", hooks, []string{`failed calling webhook "b.example.com": refused`}, false},
		{"validatingadmissionpolicybindings", "", []string{"ValidatingAdmissionPolicy 'p' with binding 'old' denied request"}, true},
		{"validatingadmissionpolicies", "", []string{"ValidatingAdmissionPolicy 'p' with binding 'old' denied request"}, false},
		{"resourcequotas", "", []string{"exceeded quota: old, requested: services=1"}, true},
		{"resourcequotas", "", []string{"exceeded quota: older, requested: services=1"}, false},
		{"services", ports, []string{portTaken}, true},
		{"services", ports, []string{"failed to allocate IP 10.0.0.1: provided IP is already allocated"}, true},
		{"services", ports, []string{portTaken, "invalid"}, false},
		{"services", "spec: {ports: [{nodePort: 30002}]}", []string{portTaken}, false},
		{"ingresses", "", []string{`host "a" and path "/" is already defined in ingress ns/old`}, true},
	} {
		var v Version
		for _, message := range tc.refusals {
			v.Refusals = append(v.Refusals, Refusal{Message: message})
		}
		if got := goes(v, id(tc.resource, "ns"), tc.fields); got != tc.want {
			t.Errorf("%s {%s} beside %q: goes is %t", tc.resource, tc.fields, tc.refusals, got)
		}
	}
}

func TestWhatTheVersionNeedsStays(t *testing.T) {
	for _, tc := range []struct {
		group, fields string
		leftover      manifest.ID
		stays         bool
	}{
		{"apps", "spec: {serviceAccountName: old}", id("serviceaccounts", "ns"), true},
		{"apps", "spec: {serviceAccountName: old}", id("serviceaccounts", "other"), false},
		{"apps", "spec: {serviceAccountName: old}", id("secrets", "ns"), false},
		{"apps", "spec: {volumes: [{secret: {secretName: old}}]}", id("secrets", "ns"), true},
		{"apps", "spec: {volumes: [{secret: {secretName: old, optional: true}}]}", id("secrets", "ns"), false},
		{"apps", "spec: {volumes: [{projected: {sources: [{configMap: {name: old}}]}}]}", id("configmaps", "ns"), true},
		{"apps", "spec: {volumes: [{persistentVolumeClaim: {claimName: old}}]}", id("persistentvolumeclaims", "ns"), true},
		{"apps", "spec: {imagePullSecrets: [{name: old}]}", id("secrets", "ns"), true},
		{"apps", "spec: {priorityClassName: old}", id("priorityclasses.scheduling.k8s.io", ""), true},
		{"apps", "", manifest.ID{Resource: "namespaces", Name: "ns"}, true},
		{"example.com", "", manifest.ID{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: "things.example.com"}, true},
		{"example.com", "clientConfig: {service: {namespace: other, name: old}}", id("services", "other"), true},
		{"rbac.authorization.k8s.io", "roleRef: {kind: ClusterRole, name: old}", id("clusterroles.rbac.authorization.k8s.io", ""), true},
	} {
		m := manifest.New(fixtures.FromYAML("{apiVersion: %s/v1, kind: Thing, metadata: {name: new}, %s}", tc.group, tc.fields).Unstructured(), "ns")
		m.Place("things", true)
		if stays := !goes(Version{Manifests: []*manifest.Manifest{m}}, tc.leftover, ""); stays != tc.stays {
			t.Errorf("%s beside {%s}: stays is %t", manifest.Describe(tc.leftover), tc.fields, stays)
		}
	}
}
