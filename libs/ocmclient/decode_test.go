package ocmclient

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"open-cluster-management.io/api/client/cluster/clientset/versioned/scheme"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/wire"
)

func cluster(name, spec, status string) string {
	return fmt.Sprintf(`{"apiVersion":"cluster.open-cluster-management.io/v1","kind":"ManagedCluster",`+
		`"metadata":{"name":%q},"spec":{%s},"status":{"version":{"kubernetes":"v1"},%s}}`, name, spec, status)
}

func decodeList(items ...string) (*clusterv1.ManagedClusterList, error) {
	data := `{"apiVersion":"cluster.open-cluster-management.io/v1","kind":"ManagedClusterList","items":[` + strings.Join(items, ",") + `]}`
	list := &clusterv1.ManagedClusterList{}
	decoder, err := runtime.NewClientNegotiator(lenientCodecs{wire.Codecs(scheme.Scheme)}, schema.GroupVersion(clusterv1.GroupVersion)).Decoder(runtime.ContentTypeJSON, nil)
	if err == nil {
		_, _, err = decoder.Decode([]byte(data), nil, list)
	}
	return list, err
}

func TestOnlyABadStatusIsDropped(t *testing.T) {
	const accepted = `"hubAcceptsClient":true`
	good := cluster("good", accepted, `"capacity":{"cpu":4,"memory":"16Gi","a":"500m","b":"1.5e3"}`)
	for _, status := range []string{
		`"conditions":[{"lastTransitionTime":"2026-01-01t00:00:00z"}]`,
		`"capacity":{"cpu":"1e1.5"}`,
		`"capacity":{"cpu":"1e-999999999"}`,
		`"allocatable":{"cpu":"` + strings.Repeat("9", 1<<20) + `"}`,
	} {
		list, err := decodeList(cluster("bad", accepted, status), good)
		if err != nil || len(list.Items) != 2 {
			t.Fatalf("%.60s: got %v", status, err)
		}
		if bad := list.Items[0]; bad.Name != "bad" || !bad.Spec.HubAcceptsClient || bad.Status.Version.Kubernetes != "" {
			t.Errorf("%.60s: the bad cluster is %+v", status, bad)
		}
		if n := len(list.Items[1].Status.Capacity); n != 4 {
			t.Errorf("%.60s: the good cluster has %d quantities", status, n)
		}
	}
}

// Acting on an empty spec could delete what the real one holds.
func TestABadSpecIsAnError(t *testing.T) {
	if _, err := decodeList(cluster("bad", `"leaseDurationSeconds":99999999999`, `"conditions":[]`)); err == nil {
		t.Error("it was decoded")
	}
}
