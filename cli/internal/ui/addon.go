package ui

import (
	"fmt"
	"slices"
	"strings"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/rollout"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/waves"
)

// addOnView is one add-on, across the fleet.
type addOnView struct {
	Name, About string
	Tally       tally
	Selector    string
	Toolbar     toolbar
	Findings    findingList
	Versions    []version

	// Rollout is nil for an add-on that has none.
	Rollout *progress
	// History has the newest first. HistoryError says why it is missing or old.
	History      []attempt
	HistoryError string
	// RevisionsHidden is true for a user who may not read them.
	RevisionsHidden bool

	Needs, NeededBy []dependency
	// DependencyError says why its dependencies can never be met.
	DependencyError string
}

type version struct {
	fleet.Version
	Size int
	Path string
}

type attempt struct {
	rollout.Entry
	Tone tone
	When string
	Good bool
	// DiffPath is "" if the user can read no earlier revision to compare it with.
	DiffPath string
	Toolbar  toolbar
}

type dependency struct {
	Name string
	// Known is false for an add-on that the hub does not have.
	Known bool
	Tally tally
}

func (a addOnView) name() (string, string) { return "addon", a.Name }

func (v *visit) addOn() view {
	b, name := v.board, v.request.PathValue("addon")
	c := b.column(name)
	if c == nil {
		return missing{fmt.Sprintf("The hub has no add-on %q.", name)}
	}
	a, findings := addOnView{Name: name, Tally: c.Tally, Versions: versionsOf(c)}, b.findings(name)
	var offers []*offer
	if c.rollout != nil {
		history, err := v.history(c.rollout)
		a.Rollout, a.History, a.HistoryError = progressOf(c.rollout, b.Now), v.attempts(c.rollout, history), v.explain(err)
		a.RevisionsHidden = len(history.Kept) == 0 && v.lacks(right{verb: "get", resource: v1alpha1.AddOnRevisions})
		offers = v.steering(c.rollout, history)
		// The waves tell of a stop already.
		findings = slices.DeleteFunc(findings, func(f finding) bool { return f.Reason == "Rollout"+string(c.rollout.Status.Phase) })
	}
	if c.definition != nil {
		a.About, a.Selector = c.definition.Spec.AddOnMeta.Description, c.definition.Annotations[api.ClusterSelectorAnnotation]
		offers = append(offers, v.pauseOffer(fleet.Scope{AddOn: name}, hub.Paused(c.definition)))
	}
	a.Findings, a.Toolbar = fold(findings), v.offer(offers...)
	a.addDependencies(b)
	return a
}

func versionsOf(c *column) (versions []version) {
	const most = 20
	for _, v := range c.Versions[:min(len(c.Versions), most)] {
		term := "version:" + v.Version
		if v.Revision > 0 {
			term = fmt.Sprint("revision:", v.Revision)
		}
		versions = append(versions, version{v, len(v.Clusters), searchPath("addon:"+c.Name, term)})
	}
	return versions
}

func (v *visit) attempts(r *hub.Rollout, history rollout.History) (attempts []attempt) {
	told := map[int64]bool{}
	for _, entry := range slices.Backward(history.Entries) {
		a := attempt{Entry: entry, Tone: toneOfStage(entry.Result), When: screen.Age(entry.StartedAt, v.board.Now) + " ago"}
		if !entry.EndedAt.IsZero() {
			a.When += ", took " + screen.Age(entry.StartedAt, entry.EndedAt)
		}
		if !told[entry.Revision] {
			told[entry.Revision], a.Good = true, entry.Revision == history.GoodRevision
			if i := slices.Index(history.Kept, entry.Revision); i > 0 {
				a.DiffPath = diffPath(r.Name, history.Kept[i-1], entry.Revision)
			}
			for _, request := range history.Open {
				if request.Action == waves.Undo && request.ToRevision == entry.Revision {
					a.Toolbar = v.offer(v.requestOffer(r, request))
				}
			}
		}
		attempts = append(attempts, a)
	}
	return attempts
}

func (a *addOnView) addDependencies(b *board) {
	dependsOn := func(name string) []string {
		c := b.column(name)
		if c == nil || c.definition == nil {
			return nil
		}
		names, err := api.DependsOn(c.definition)
		if err != nil && name == a.Name {
			a.DependencyError = err.Error()
		}
		return names
	}
	for _, name := range dependsOn(a.Name) {
		d := dependency{Name: name}
		if c := b.column(name); c != nil {
			d.Known, d.Tally = true, c.Tally
		}
		a.Needs = append(a.Needs, d)
	}
	for _, c := range b.columns {
		if slices.Contains(dependsOn(c.Name), a.Name) {
			a.NeededBy = append(a.NeededBy, dependency{c.Name, true, c.Tally})
		}
	}
	if cycle := api.DependencyCycle(a.Name, dependsOn); cycle != nil {
		a.DependencyError = "These need each other, so none can start: " + strings.Join(cycle, " → ")
	}
}
