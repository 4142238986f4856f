package chart

import (
	"encoding/json"
	"fmt"

	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// maxRevision keeps a cluster's word from overflowing the next revision's number.
const maxRevision = 1_000_000_000

// memento is the part of a record that its cluster keeps, in a [lineage.Memo]. The cluster
// can forge it, so it has nothing that grants a right or reaches another cluster.
type memento struct {
	Revision  int              `json:"revision"`
	Upgrade   bool             `json:"upgrade,omitempty"`
	Output    string           `json:"output"`
	Rules     store.Rules      `json:"rules,omitempty"`
	HooksRan  bool             `json:"hooksRan,omitempty"`
	Generated render.Generated `json:"generated,omitempty"`
	// Standing answers the chart's lookups as the cluster would, once it runs the revision.
	Standing render.Generated `json:"standing,omitempty"`
	Unseen   []render.Query   `json:"unseen,omitempty"`
}

// remember gives an output its memo.
func (l *lookups) remember(out *source.Output) {
	r, running := l.release, map[render.Query]map[string]any{}
	for q := range l.answers {
		if object := q.Find(out.Objects); object != nil {
			running[q] = l.asStored(object)
		}
	}
	memo := lineage.Memo{ID: r.ID, Inputs: r.Inputs, Base: r.Base, Presumed: r.Presumed}
	for _, step := range out.Hooks.Steps {
		switch step.Phase {
		case source.Before:
			memo.Before++
		case source.After:
			memo.After++
		}
	}
	// It holds only text, numbers and parsed JSON.
	memo.Memento, _ = json.Marshal(memento{r.Revision, r.Upgrade, r.Output, r.Rules, r.HooksRan, r.Generated, r.Standing.Remember(running), r.Unseen})
	if len(memo.Memento) > lineage.MaxMemento {
		memo.Memento = nil
		out.Warnings = append(out.Warnings, fmt.Sprintf("what the chart generates and looks up is more than the %d bytes that its cluster keeps for a lost hub, "+
			"so only a backup of the hub has its passwords: set renderOn: Cluster", lineage.MaxMemento))
	}
	out.Memo = lineage.Encode(memo)
}

// footing is what a revision is made on top of.
type footing int

const (
	// onRecord is the hub's own last revision.
	onRecord footing = iota
	// onAnswer is the revision that the cluster runs, which the works do not hold.
	onAnswer
	// onAttempt is an install that was among its first hooks on the cluster.
	onAttempt
	// onNothing is a cluster that has nothing of a release which the hub took to be installed.
	onNothing
)

// resume returns the record to go on from, given what the cluster has answered. An answer
// stays for as long as the cluster holds the works back, so each edit meanwhile starts from it.
func (j *job) resume(last store.Release) (store.Release, footing) {
	answer := lineage.ParseAnswer(j.in.Answer)
	runs := answer.Runs
	switch {
	case answer.Lacks != "" && answer.Lacks == last.ID:
		return last, onNothing
	case runs.ID == "":
		return last, onRecord
	case last.Base == runs.ID && last.Inputs == j.inputs(last.Rules):
		if last.ID == runs.ID {
			last.Start = max(last.Start, answer.Step) // The record may be from a backup of an earlier resumption.
		}
		return last, onRecord
	}
	var m memento
	if json.Unmarshal(runs.Memento, &m) != nil || m.Revision < 1 || m.Revision > maxRevision || m.Rules != store.FirstRules && m.Rules != store.CurrentRules {
		last.Base = runs.ID // There is nothing to take up, and the cluster must not wait for that.
		return last, onRecord
	}
	on := onAnswer
	if !m.Upgrade && answer.Step < runs.Before {
		on = onAttempt
	}
	return store.Release{
		AddOn: j.in.AddOn.UID, ID: runs.ID, Inputs: runs.Inputs, Base: runs.ID, Start: answer.Step, Stored: last.Stored,
		Revision: m.Revision, Upgrade: m.Upgrade, Output: m.Output, Rules: m.Rules, HooksRan: m.HooksRan,
		Generated: m.Generated, Standing: m.Standing, Unseen: m.Unseen,
		Setting: "unknown", // So that the output decides whether it is the same revision.
	}, on
}
