package works_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func TestNoWorkIsOverTheLimitAsStocksWebhookMeasuresIt(t *testing.T) {
	const limit = 2000
	plan := func(size int, existing []*workv1.ManifestWork) (all []*workv1.ManifestWork) {
		out := source.Output{Objects: []*unstructured.Unstructured{blob("a", 100), blob("b", size)}}
		b, err := works.NewBundle(input(""), out, works.Options{SizeLimit: limit})
		if err != nil {
			return nil
		}
		for _, write := range b.Plan(summarize(t, existing...), false).Writes {
			all = append(all, write.Work)
		}
		return all
	}
	small, largest := plan(1, nil), 0
	for size := limit - 300; size < limit; size++ {
		for _, work := range plan(size, small) {
			measured := 0
			for _, manifest := range work.Spec.Workload.Manifests {
				measured += manifest.Size()
			}
			largest = max(largest, measured)
		}
	}
	if largest != limit {
		t.Errorf("the largest work has %d bytes, and the limit is %d", largest, limit)
	}
}
