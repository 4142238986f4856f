package feedback

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"
)

var statefulSet = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "StatefulSet"}

var replicaCounts = []workv1.JsonPath{
	{Name: "ReadyReplicas", Path: ".status.readyReplicas"},
	{Name: "Replicas", Path: ".status.replicas"},
	{Name: "AvailableReplicas", Path: ".status.availableReplicas"},
}

var wellKnownPaths = map[schema.GroupVersionKind][]workv1.JsonPath{
	{Group: "apps", Version: "v1", Kind: "Deployment"}: replicaCounts,
	statefulSet: replicaCounts,
	{Group: "apps", Version: "v1", Kind: "DaemonSet"}: {
		{Name: "NumberReady", Path: ".status.numberReady"},
		{Name: "DesiredNumberScheduled", Path: ".status.desiredNumberScheduled"},
		{Name: "NumberAvailable", Path: ".status.numberAvailable"},
	},
	{Group: "batch", Version: "v1", Kind: "Job"}: {
		{Name: "JobComplete", Path: `.status.conditions[?(@.type=="Complete")].status`},
		{Name: "JobSucceeded", Path: ".status.succeeded"},
	},
	{Version: "v1", Kind: "Pod"}: {
		{Name: "PodReady", Path: `.status.conditions[?(@.type=="Ready")].status`},
		{Name: "PodPhase", Path: ".status.phase"},
	},
}

func (r Reader) wellKnown(kind schema.GroupVersionKind) ([]workv1.JsonPath, error) {
	paths, ok := wellKnownPaths[kind]
	if !ok || kind == statefulSet && !r.StatefulSets {
		return nil, fmt.Errorf("cannot find the wellknown statuses for resource with gvk %s", kind)
	}
	return paths, nil
}
