package readiness_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"pennant.dev/pennant/libs/readiness"
)

func FuzzAnyObjectGetsABoundedReport(f *testing.F) {
	kinds := []schema.GroupKind{
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"},
		{Group: "batch", Kind: "Job"}, {Kind: "Pod"}, {Kind: "PersistentVolumeClaim"}, {Group: "demo.example", Kind: "Widget"}, readiness.ChartRelease,
	}
	for kind := range kinds {
		f.Add(uint8(kind), `{"metadata":{"generation":2,"annotations":{"`+readiness.DeadlineAnnotation+`":"-1h"}},"spec":{"replicas":"3"},"status":{"conditions":[null,{"type":"Ready","status":"False"}]}}`)
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		in := readiness.Input{Kind: kinds[int(kind)%len(kinds)], Name: "a", Now: time.Unix(1e9, 0)}
		if utiljson.Unmarshal([]byte(text), &in.Object) != nil {
			return
		}
		report, _ := readiness.Judge(in)
		if report.Health == "" || report.Progress == "" || max(len(report.HealthCause.Message), len(report.ProgressCause.Message)) > readiness.MaxMessage {
			t.Errorf("%s gives %+v", text, report)
		}
	})
}
