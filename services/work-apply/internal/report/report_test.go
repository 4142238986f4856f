package report

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier"
)

func meta(ordinal int32, name string) workv1.ManifestResourceMeta {
	return workv1.ManifestResourceMeta{Ordinal: ordinal, Version: "v1", Kind: "Pod", Resource: "pods", Name: name}
}

func TestEntriesCarryWhatWorkStatusWrote(t *testing.T) {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Generation: 1}}
	Applied(work, []Outcome{{Meta: meta(0, "a")}, {Meta: meta(1, "b")}}, nil)
	b := &work.Status.ResourceStatus.Manifests[1]
	b.Conditions = append(b.Conditions, metav1.Condition{Type: "Complete", Status: "True"})
	b.StatusFeedbacks.Values = []workv1.FeedbackValue{{Name: "v"}}

	before := work.DeepCopy()
	Applied(work, []Outcome{{Meta: meta(0, "a")}, {Meta: meta(1, "b")}}, nil)
	if diff := cmp.Diff(before, work); diff != "" {
		t.Fatalf("the same outcomes changed the status:\n%s", diff)
	}

	work.Generation++
	undiscovered := meta(0, "b")
	undiscovered.Resource = ""
	Applied(work, []Outcome{{Meta: undiscovered, Outcome: applier.Outcome{Err: errors.New(strings.Repeat("x", 1<<20))}}, {Meta: meta(1, "c")}}, nil)
	var got []string
	for _, entry := range work.Status.ResourceStatus.Manifests {
		got = append(got, entry.ResourceMeta.Name+":")
		for _, c := range entry.Conditions {
			got = append(got, c.Type+"="+string(c.Status))
			if len(c.Message) > maxMessage {
				t.Errorf("a message has %d bytes", len(c.Message))
			}
		}
		for _, value := range entry.StatusFeedbacks.Values {
			got = append(got, value.Name)
		}
	}
	if got, want := strings.Join(got, " "), "b: Complete=True Applied=False v c: Applied=True"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEmptyWorkKeepsItsCondition(t *testing.T) {
	work := &workv1.ManifestWork{}
	Applied(work, []Outcome{{Meta: meta(0, "a")}}, nil)
	want := workv1.ManifestWorkStatus{Conditions: work.DeepCopy().Status.Conditions}
	work.Generation++
	Applied(work, nil, nil)
	if diff := cmp.Diff(want, work.Status); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
