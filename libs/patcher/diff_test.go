package patcher

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/telemetry"
)

func newWork() *workv1.ManifestWork {
	return &workv1.ManifestWork{
		ObjectMeta: metav1.ObjectMeta{
			Name: "w", UID: "u", ResourceVersion: "7",
			Annotations: map[string]string{"only": "one"}, Finalizers: []string{"f"},
		},
		Status: workv1.ManifestWorkStatus{Conditions: []metav1.Condition{
			{Type: "Applied", Status: "True", Reason: "Done"},
			{Type: "Available", Status: "True", Reason: "Up"},
		}},
	}
}

func TestObjectPatch(t *testing.T) {
	for _, tc := range []struct {
		name string
		edit func(*workv1.ManifestWork)
		want string
	}{
		{"nothing", func(*workv1.ManifestWork) {}, ""},
		{"an empty map for none", func(w *workv1.ManifestWork) { w.Labels = map[string]string{} }, ""},
		{"only the status", func(w *workv1.ManifestWork) { w.Status.Conditions = nil }, ""},
		{
			"the last annotation goes by name", func(w *workv1.ManifestWork) { w.Annotations = nil },
			`{"metadata":{"annotations":{"only":null},"resourceVersion":"7","uid":"u"}}`,
		},
		{
			"the last finalizer", func(w *workv1.ManifestWork) { w.Finalizers = nil },
			`{"metadata":{"finalizers":null,"resourceVersion":"7","uid":"u"}}`,
		},
		{
			"a spec change carries context, and keeps a large integer whole",
			func(w *workv1.ManifestWork) {
				w.Spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: "Orphan", TTLSecondsAfterFinished: new(int64(1<<53 + 1))}
			},
			`{"metadata":{"annotations":{"carried":"yes"},"resourceVersion":"7","uid":"u"},` +
				`"spec":{"deleteOption":{"propagationPolicy":"Orphan","ttlSecondsAfterFinished":9007199254740993}}}`,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			edited := newWork()
			tc.edit(edited)
			patch, err := objectPatch(newWork(), edited, func(obj telemetry.Object) { obj.GetAnnotations()["carried"] = "yes" })
			if err != nil || string(patch) != tc.want {
				t.Errorf("got %s, %v\nwant %s", patch, err, tc.want)
			}
		})
	}
}

func TestStatusPatch(t *testing.T) {
	edited := newWork()
	edited.Labels = map[string]string{"not": "status"}
	if patch, _, err := statusPatch(newWork(), edited); patch != nil || err != nil {
		t.Errorf("an unchanged status gave %s, %v", patch, err)
	}

	edited.Status.Conditions[0].Message = "reworded"
	edited.Status.Conditions[1] = metav1.Condition{Type: "Available", Status: "False", Reason: "Down"}
	patch, transitions, err := statusPatch(newWork(), edited)
	want := `{"metadata":{"resourceVersion":"7","uid":"u"},"status":{"conditions":[` +
		`{"lastTransitionTime":null,"message":"reworded","reason":"Done","status":"True","type":"Applied"},` +
		`{"lastTransitionTime":null,"message":"","reason":"Down","status":"False","type":"Available"}]}}`
	if err != nil || string(patch) != want {
		t.Errorf("got %s, %v\nwant %s", patch, err, want)
	}
	wantTransitions := []telemetry.Transition{{Type: "Available", OldStatus: "True", OldReason: "Up", Status: "False", Reason: "Down"}}
	if diff := cmp.Diff(wantTransitions, transitions); diff != "" {
		t.Errorf("transitions (-want +got):\n%s", diff)
	}
}

func randomObject(random *rand.Rand, depth int) fields {
	object := fields{}
	for range random.IntN(4) {
		values := []any{"a", "b", 1, true, []any{}, []any{1, "a"}, []any{fields{"a": 1}}}
		if depth > 0 {
			values = append(values, randomObject(random, depth-1), randomObject(random, depth-1), randomObject(random, depth-1))
		}
		object[string(rune('a'+random.IntN(3)))] = values[random.IntN(len(values))]
	}
	return object
}

func TestDifferenceIsTheSmallestMergePatch(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		before, after := randomObject(random, 2), randomObject(random, 2)
		changed, err := differenceOf(before, after)
		if err != nil {
			t.Fatal(err)
		}
		old, _ := json.Marshal(before)
		edited, _ := json.Marshal(after)
		got, _ := json.Marshal(changed)
		if want, err := jsonpatch.CreateMergePatch(old, edited); err != nil || string(got) != string(want) {
			t.Fatalf("seed %d: from %s to %s: got %s, want %s (%v)", seed, old, edited, got, want, err)
		}
	}
}
