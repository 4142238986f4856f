package chart

import (
	"strings"
	"testing"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

func TestAHugeRetryIsRefused(t *testing.T) {
	j := &job{in: source.Input{AddOn: fixtures.MakeAddOn("c", "a").Annotation(v1alpha1.RetryAnnotation, strings.Repeat("x", maxRetry+1)).Obj()}}
	if _, err := new(Source).remote(t.Context(), j, &store.OnCluster{}); !source.IsPermanent(err) || !strings.Contains(err.Error(), "the limit is 256") {
		t.Errorf("got %v", err)
	}
}
