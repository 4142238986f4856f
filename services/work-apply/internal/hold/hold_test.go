package hold_test

import (
	"testing"
	"unicode"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/services/work-apply/internal/hold"
)

func TestDecide(t *testing.T) {
	const behind, kept, awaiting = api.ReasonHubBehind, api.ReasonClusterVersionKept, api.ReasonAwaitingResumption
	runs := lineage.Memo{ID: "2"}
	revision := func(id, base string) hold.Version { return hold.Version{Memo: lineage.Memo{ID: id, Base: base}} }
	for name, test := range map[string]struct {
		hold.Doubt
		want string
	}{
		"the same manifests":                {hold.Doubt{Known: true}, ""},
		"other manifests":                   {hold.Doubt{}, behind},
		"settled for the hub":               {hold.Doubt{Settled: api.UseHub}, ""},
		"settled for the cluster":           {hold.Doubt{Settled: api.UseCluster, Declined: []string{"a", "b"}, Digests: []string{"a", "b"}}, kept},
		"one work edited after that":        {hold.Doubt{Settled: api.UseCluster, Declined: []string{"a", "b"}, Digests: []string{"a", "c"}}, ""},
		"a chart that starts afresh":        {hold.Doubt{Version: revision("1", ""), Runs: runs, Known: true}, awaiting},
		"the same, settled for the hub":     {hold.Doubt{Version: revision("1", ""), Runs: runs, Settled: api.UseHub}, awaiting},
		"the cluster's revision":            {hold.Doubt{Version: revision("2", "2"), Runs: runs, Known: true}, ""},
		"other values on top of it":         {hold.Doubt{Version: revision("3", "2"), Runs: runs}, behind},
		"their hook":                        {hold.Doubt{Version: revision("3", "2"), Runs: runs, Hook: true, Known: true}, behind},
		"a hook from the backup":            {hold.Doubt{Version: revision("2", ""), Runs: runs, Hook: true}, awaiting},
		"a hook that is still owed":         {hold.Doubt{Version: revision("2", "2"), Runs: runs, Hook: true}, ""},
		"an attempt's first hook again":     {hold.Doubt{Version: revision("2", ""), Runs: runs, Attempted: true, Reached: 1, Hook: true}, awaiting},
		"the hook that it has reached":      {hold.Doubt{Version: revision("2", ""), Runs: runs, Attempted: true, Reached: 1, Hook: true, Step: 1}, ""},
		"its objects":                       {hold.Doubt{Version: revision("2", "2"), Runs: runs, Attempted: true, Reached: 1}, ""},
		"a new hub's own attempt":           {hold.Doubt{Version: revision("1", ""), Runs: runs, Attempted: true, Hook: true}, awaiting},
		"other values on top of an attempt": {hold.Doubt{Version: revision("3", "2"), Runs: runs, Attempted: true, Hook: true}, behind},
		"a hook, and no memo here":          {hold.Doubt{Version: revision("1", ""), Hook: true}, behind},
	} {
		if got := test.Decide(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyAnUndoThatTheHubHasLostIsRemembered(t *testing.T) {
	work := func(name rune) *workv1.ManifestWork {
		return fixtures.MakeWork("c", "w", fixtures.MakeConfigMap("n", string(name))).Obj()
	}
	// Each letter is a version, and a capital comes from a hub that has lost its past.
	for versions, want := range map[string]bool{"aba": false, "abaA": true, "abaAa": true, "abaAc": false, "abB": false, "bA": false, "abcaA": false} {
		var h hold.History
		for _, letter := range versions {
			h = h.After(hold.Pass{Version: hold.VersionOf(work(unicode.ToLower(letter))), Doubted: unicode.IsUpper(letter)})
		}
		if got := h.Revives(work('b')); got != want {
			t.Errorf("after %s, b is held: %v", versions, got)
		}
	}
}

func TestNextStep(t *testing.T) {
	runs := lineage.Memo{ID: "r", Before: 1, After: 3}
	for _, test := range []struct {
		finished, position string
		want               int
	}{
		{"", "", 1}, {"q", "", 1}, {"r", "", 4}, {"", "r/2", 2}, {"r", "r/3", 3}, {"", "r/0", 1}, {"r", "s/2", 4},
	} {
		if got := hold.NextStep(runs, test.finished == runs.ID, test.position); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
