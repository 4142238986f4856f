package hooks_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func hook(kind schema.GroupKind, name, value string) (object works.Object) {
	object.ID = works.ID{GroupKind: kind, Name: "h"}
	object.Feedback = source.Feedback{{Name: name, Value: workv1.FieldValue{String: &value}}}
	return object
}

func TestJudge(t *testing.T) {
	deleted := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	done, failed := hook(works.Job, "JobComplete", "True"), hook(works.Job, "JobFailed", "True")
	retry := func(after time.Duration) hooks.State {
		return hooks.State{Failure: "Job h failed", RetryAt: deleted.Add(after)}
	}
	for name, test := range map[string]struct {
		objects   []works.Object
		available metav1.ConditionStatus
		started   time.Duration
		want      hooks.State
	}{
		"all succeeded":      {[]works.Object{done, hook(works.Pod, "PodPhase", "Succeeded")}, "True", 0, hooks.State{Complete: true}},
		"one still runs":     {[]works.Object{hook(works.Pod, "PodPhase", "Running"), done}, "True", 0, hooks.State{}},
		"not available":      {[]works.Object{done}, "False", 0, hooks.State{}},
		"emptied":            {nil, "True", 0, hooks.State{}},
		"the first failure":  {[]works.Object{done, failed}, "True", 0, retry(5 * time.Second)},
		"the wait doubles":   {[]works.Object{failed}, "True", 40 * time.Second, retry(80 * time.Second)},
		"up to five minutes": {[]works.Object{failed}, "True", time.Hour, retry(65 * time.Minute)},
	} {
		work := &works.Work{Objects: test.objects, Available: &metav1.Condition{Status: test.available}}
		work.CreationTimestamp.Time = deleted.Add(test.started)
		if diff := cmp.Diff(test.want, hooks.Judge(work, deleted)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
