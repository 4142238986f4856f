package chart

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

func FuzzNoAnswerGrantsARightOrBreaksTheRecord(f *testing.F) {
	for _, seed := range []string{
		`{"revision":3,"rules":1,"generated":{"a":"b"}}`, `{"revision":3,"cluster":{"readable":["other"]},"secret":"x"}`, `{"revision":-1}`, `{"revision":1,"rules":7}`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		j := &job{in: source.Input{AddOn: fixtures.MakeAddOn("c", "a").Obj(), Answer: lineage.Encode(lineage.Answer{Runs: lineage.Memo{ID: "r", Memento: record}})}}
		got, _ := j.resume(store.Release{Revision: 1})
		if got.Cluster != nil || got.Secret != types.UID("") || got.Revision < 1 || got.Rules > store.CurrentRules {
			t.Errorf("%s gives the record %+v", record, got)
		}
		if got.Base != "r" && len(record) <= lineage.MaxMemento {
			t.Errorf("after %s, the cluster would wait for ever", record)
		}
	})
}
