package merge

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// path leads to a field. The step "*" stands for each element of a list.
type path = []string

// rules are a kind's exceptions to plain replacing and repairing.
type rules struct {
	// metadataOnly kinds have a body that is immutable or the cluster's.
	metadataOnly bool
	// filledIn fields keep their live value unless the manifest gives one.
	filledIn []path
	// whole maps are repaired as a unit, because an extra key changes their meaning.
	whole []path
	// adjust edits the manifest's body before it is used.
	adjust func(wanted, live map[string]any)
	// recreate allows deleting the object to change an immutable field.
	recreate bool
}

var (
	scalable = rules{filledIn: []path{{"spec", "replicas"}}}
	webhooks = rules{filledIn: []path{{"webhooks", "*", "clientConfig", "caBundle"}}}
)

var rulesByKind = map[string]rules{
	"Namespace":      {metadataOnly: true},
	"ServiceAccount": {metadataOnly: true},
	"Pod":            {metadataOnly: true},
	"ConfigMap":      {adjust: adjustConfigMap},
	"Secret":         {adjust: adjustSecret, recreate: true},
	// The server itself keeps the addresses and ports that it allocated.
	"Service": {whole: []path{{"spec", "selector"}}, adjust: adjustService},
	"PersistentVolumeClaim": {filledIn: []path{
		{"spec", "volumeName"}, {"spec", "storageClassName"}, {"spec", "volumeAttributesClassName"},
	}},
	"PersistentVolume": {filledIn: []path{{"spec", "claimRef"}, {"spec", "claimRef", "uid"}, {"spec", "nodeAffinity"}}},
	"Deployment.apps":  scalable,
	"StatefulSet.apps": scalable,
	"ReplicaSet.apps":  scalable,
	"Job.batch": {filledIn: []path{
		{"spec", "selector"},
		{"spec", "template", "metadata", "labels", "controller-uid"},
		{"spec", "template", "metadata", "labels", "job-name"},
		{"spec", "template", "metadata", "labels", "batch.kubernetes.io/controller-uid"},
		{"spec", "template", "metadata", "labels", "batch.kubernetes.io/job-name"},
	}},
	"StorageClass.storage.k8s.io":                                 {recreate: true},
	"ClusterRole.rbac.authorization.k8s.io":                       {adjust: adjustClusterRole},
	"APIService.apiregistration.k8s.io":                           {filledIn: []path{{"spec", "caBundle"}}},
	"CustomResourceDefinition.apiextensions.k8s.io":               {adjust: adjustCRD},
	"MutatingWebhookConfiguration.admissionregistration.k8s.io":   webhooks,
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io": webhooks,
}

func rulesFor(manifest *unstructured.Unstructured) rules {
	return rulesByKind[manifest.GroupVersionKind().GroupKind().String()]
}

// MayRecreate reports whether the object may be deleted and created again when
// the server refuses to update it.
func MayRecreate(manifest *unstructured.Unstructured) bool {
	return rulesFor(manifest).recreate
}

// adjustConfigMap keeps the CA bundles that OpenShift is asked to inject.
func adjustConfigMap(wanted, live map[string]any) {
	object := unstructured.Unstructured{Object: live}
	if object.GetLabels()["config.openshift.io/inject-trusted-cabundle"] == "true" {
		carry(wanted, live, path{"data", "ca-bundle.crt"})
	}
	if object.GetAnnotations()["service.beta.openshift.io/inject-cabundle"] == "true" {
		carry(wanted, live, path{"data", "service-ca.crt"})
	}
}

func adjustSecret(wanted, live map[string]any) {
	foldStringData(wanted)
	const token = "kubernetes.io/service-account-token"
	if wanted["type"] == token && live["type"] == token {
		issued, _ := live["data"].(map[string]any)
		for key := range issued {
			carry(wanted, live, path{"data", key})
		}
	}
}

// adjustService spells out the default type, so that a changed type is
// repaired, and keeps the immutable class that a load balancer was given.
func adjustService(wanted, live map[string]any) {
	spec, ok := wanted["spec"].(map[string]any)
	switch {
	case ok && unset(spec["type"]):
		spec["type"] = "ClusterIP"
	case spec["type"] == "LoadBalancer":
		carry(wanted, live, path{"spec", "loadBalancerClass"})
	}
}

// adjustClusterRole leaves the rules of an aggregated role to the cluster.
func adjustClusterRole(wanted, live map[string]any) {
	if wanted["aggregationRule"] != nil {
		delete(wanted, "rules")
		carry(wanted, live, path{"rules"})
	}
}

// adjustCRD keeps an injected CA for as long as the CRD converts by webhook.
func adjustCRD(wanted, live map[string]any) {
	if strategy, _, _ := unstructured.NestedString(wanted, "spec", "conversion", "strategy"); strategy == "Webhook" {
		carry(wanted, live, path{"spec", "conversion", "webhook", "clientConfig", "caBundle"})
	}
}
