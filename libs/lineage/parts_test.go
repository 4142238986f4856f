package lineage_test

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/lineage"
)

func part(number int, generation int64, parts string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Name: fmt.Sprint("addon-a-deploy-", number), Generation: generation, Annotations: map[string]string{lineage.PartsAnnotation: parts}}
}

func TestUnwritten(t *testing.T) {
	deleted := part(100, 3, `{"200":1}`)
	deleted.DeletionTimestamp = new(metav1.Now())
	for name, tc := range map[string]struct {
		works []*metav1.ObjectMeta
		want  []int
	}{
		"works that name no parts":  {[]*metav1.ObjectMeta{part(0, 1, ""), part(1, 1, "no JSON")}, nil},
		"an install under way":      {[]*metav1.ObjectMeta{part(0, 1, `{"100":1,"200":1}`)}, []int{100, 200}},
		"an upgrade under way":      {[]*metav1.ObjectMeta{part(0, 2, `{"100":2}`), part(100, 1, `{"0":1}`)}, []int{100}},
		"a later edit of one":       {[]*metav1.ObjectMeta{part(0, 2, `{"100":2}`), part(100, 3, `{"0":1}`)}, nil},
		"one that is being deleted": {[]*metav1.ObjectMeta{part(0, 2, `{"100":2}`), deleted}, []int{100}},
	} {
		if got := lineage.Unwritten(tc.works); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func FuzzPartsSurviveBeingWrittenBack(f *testing.F) {
	f.Add(`{"100":2,"-1":0}`)
	f.Fuzz(func(t *testing.T, text string) {
		work := part(0, 1, text)
		want := lineage.Unwritten([]*metav1.ObjectMeta{work})
		lineage.PartsOn(work).Put(work)
		if got := lineage.Unwritten([]*metav1.ObjectMeta{work}); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
