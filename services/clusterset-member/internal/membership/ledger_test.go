package membership

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var onHub = Announce{Place{"hub", "fleet", "east"}, "https://hub", "token"}

func TestWhatIsWithdrawn(t *testing.T) {
	edited := func(change func(*Announce)) Plan {
		announce := onHub
		change(&announce)
		return Plan{Wanted: []Announce{announce}}
	}
	for _, tc := range []struct {
		name      string
		plan      Plan
		withdrawn bool
	}{
		{"no change", edited(func(*Announce) {}), false},
		{"new address", edited(func(a *Announce) { a.Server = "https://new" }), false},
		{"new Secret", edited(func(a *Announce) { a.Secret = "new" }), false},
		{"renamed leader", edited(func(a *Announce) { a.Leader = "new" }), false},
		{"another leader", edited(func(a *Announce) { a.Leader, a.Server = "new", "https://new" }), true},
		{"new namespace", edited(func(a *Announce) { a.Namespace = "new" }), true},
		{"new cluster ID", edited(func(a *Announce) { a.Member = "new" }), true},
		{"invalid spec", refuse(ReasonInvalidSpec, ""), false},
		{"invalid identity", refuse(ReasonInvalidIdentity, ""), false},
		{"leaving", refuse(ReasonLeaving, ""), true},
		{"displaced", refuse(ReasonIgnored, ""), true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var want []Announce
			if tc.withdrawn {
				want = []Announce{onHub}
			}
			ledger := Ledger{onHub}.With(tc.plan.Wanted)
			if diff := cmp.Diff(want, ledger.Unwanted(tc.plan), cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
			if want := max(1, len(want)+len(tc.plan.Wanted)); len(ledger) != want {
				t.Errorf("the ledger is %v, want %d entries", ledger, want)
			}
		})
	}
}

func TestTheLedgerIsKeptInMetadata(t *testing.T) {
	before := metav1.ObjectMeta{UID: "1", Finalizers: []string{"other"}, Annotations: map[string]string{"a": "b"}}
	meta := before.DeepCopy()
	Ledger{onHub}.WriteTo(meta)

	// Later versions must read what this one stored.
	want := metav1.ObjectMeta{
		UID:        "1",
		Finalizers: []string{"other", "pennant.dev/withdraw-announces"},
		Annotations: map[string]string{
			"a":                     "b",
			"pennant.dev/announces": `{"uid":"1","announces":[{"leader":"hub","namespace":"fleet","member":"east","server":"https://hub","secret":"token"}]}`,
		},
	}
	if diff := cmp.Diff(want, *meta); diff != "" {
		t.Error(diff)
	}
	if got, err := ReadLedger(meta); err != nil || !cmp.Equal(got, Ledger{onHub}) {
		t.Errorf("read back %v, %v", got, err)
	}

	copied := meta.DeepCopy()
	copied.UID = "2"
	if got, err := ReadLedger(copied); err != nil || got != nil {
		t.Errorf("a copy of the ClusterSet inherited %v, %v", got, err)
	}
	copied.Annotations[LedgerAnnotation] = "{"
	if _, err := ReadLedger(copied); err == nil {
		t.Error("a broken annotation gave no error")
	}

	Ledger{onHub}.Without([]Place{onHub.Place}).WriteTo(meta)
	if diff := cmp.Diff(before, *meta); diff != "" {
		t.Errorf("an empty ledger left traces:\n%s", diff)
	}
}

func FuzzALedgerSurvivesBeingWrittenBack(f *testing.F) {
	f.Add(`{"uid":"u","announces":[{"leader":"hub","namespace":"fleet","member":"east","server":"https://hub","secret":"token"}]}`)
	f.Add(`{"uid":"other","announces":[null]}`)
	f.Add(`[`)
	f.Fuzz(func(t *testing.T, annotation string) {
		set := &metav1.ObjectMeta{UID: "u", Annotations: map[string]string{LedgerAnnotation: annotation}}
		ledger, err := ReadLedger(set)
		if err != nil && ledger != nil {
			t.Fatalf("got %v with the error %q", ledger, err)
		}
		ledger.WriteTo(set)
		again, err := ReadLedger(set)
		if diff := cmp.Diff(ledger, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("read again with the error %v (-first +second):\n%s", err, diff)
		}
	})
}
