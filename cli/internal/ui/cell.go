package ui

import (
	"context"
	"fmt"
	"slices"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/retry"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/cli/internal/why"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/verdict"
)

// explanation is the report of "why", and what else a page needs of its evidence.
// It has no chain until the hub has answered.
type explanation struct {
	why.Report
	Tone tone
	Age  string
	// Error says why it is missing or old.
	Error string

	// The rest is of an add-on that still exists.
	installed, pausedHere                bool
	hookFailedOnHub, hookFailedOnCluster bool
}

// Stale reports whether a link of the chain may no longer hold.
func (e explanation) Stale() bool {
	return slices.ContainsFunc(e.Chain, func(link why.Link) bool { return link.State == why.Stale })
}

// trace is one to look up. URL is "" without a viewer.
type trace struct{ Of, ID, URL string }

// TraceList returns each of the report's traces once.
func (e explanation) TraceList() []trace {
	traces := []trace{
		{Of: "Last change", ID: e.Traces.LastChange, URL: e.Traces.LastChangeURL},
		{Of: "Last rollout", ID: e.Traces.Rollout, URL: e.Traces.RolloutURL},
	}
	return slices.DeleteFunc(slices.CompactFunc(traces, func(a, b trace) bool { return a.ID == b.ID }), func(t trace) bool { return t.ID == "" })
}

// why explains an add-on, or with "" its cluster. It reads again at once when version changes.
func (v *visit) why(cluster, addon, version string) explanation {
	e, err := v.explanations.get(v.patience, cellPath(cluster, addon), version, func(ctx context.Context) (explanation, error) {
		evidence, err := why.Gather(ctx, v.hub, cluster, addon)
		if err != nil {
			return explanation{}, err
		}
		return explain(evidence), nil
	})
	e.Error = v.explain(err)
	return e
}

func explain(evidence why.Evidence) explanation {
	e := explanation{Report: why.Explain(evidence)}
	if e.Tone = toneOf(e.Verdict); e.Cause != nil && e.Cause.State == why.Broken && !e.Tone.Problem() {
		e.Tone = warning
	}
	// An available verdict's age is not that of what is wrong beside it.
	if !e.Verdict.Since.IsZero() && (e.Healthy || e.Verdict.State != verdict.Available) {
		e.Age = screen.Age(e.Verdict.Since, evidence.Now)
	}
	if addon := evidence.AddOn; addon != nil && !evidence.Gone {
		e.installed, e.pausedHere = true, hub.Paused(addon)
		e.hookFailedOnHub, e.hookFailedOnCluster = retry.FailedOnHub(addon), retry.FailedOnCluster(addon, evidence.Works)
	}
	return e
}

// cellView is one add-on on one cluster.
type cellView struct {
	Cluster, AddOn string
	// Cell is nil if the cluster does not have the add-on.
	Cell    *cell
	Why     explanation
	Toolbar toolbar
	// Rollout is set while the add-on's rollout is under way or has stopped.
	Rollout  *progress
	Steering toolbar
	// DiffPath leads to what this cluster has that the good revision does not, or is "".
	DiffPath string
}

func (c cellView) name() (string, string) { return "cell", c.Cluster + "/" + c.AddOn }

func (v *visit) cell() view {
	scope := fleet.Scope{Cluster: v.request.PathValue("cluster"), AddOn: v.request.PathValue("addon")}
	row, column := v.board.row(scope.Cluster), v.board.column(scope.AddOn)
	if row == nil {
		return missing{fmt.Sprintf("The hub has no cluster %q.", scope.Cluster)}
	} else if column == nil {
		return missing{fmt.Sprintf("The hub has no add-on %q.", scope.AddOn)}
	}
	c := cellView{Cluster: scope.Cluster, AddOn: scope.AddOn, Cell: row.cell(column)}
	version := row.Tone.String()
	if c.Cell != nil {
		version += fmt.Sprint(c.Cell.Given, c.Cell.Tone, c.Cell.Reason, c.Cell.Paused)
	}
	c.Why = v.why(scope.Cluster, scope.AddOn, version)
	if c.Why.hookFailedOnHub || c.Why.hookFailedOnCluster {
		c.Toolbar = v.offer(v.hookOffer(scope, c.Why.hookFailedOnHub))
	}
	if c.Why.installed {
		c.Toolbar = append(c.Toolbar, v.offer(v.pauseOffer(scope, c.Why.pausedHere))...)
	}
	if r := column.rollout; r != nil && r.Status.Phase != v1alpha1.PhaseComplete {
		history, _ := v.history(r) // Without it, only an approval is offered. The add-on's page says why.
		c.Rollout, c.Steering = progressOf(r, v.board.Now), v.offer(v.steering(r, history)...)
		if c.Cell != nil && c.Cell.Ahead() && r.Status.GoodRevision > 0 {
			c.DiffPath = diffPath(r.Name, r.Status.GoodRevision, c.Cell.Revision)
		}
	}
	return c
}
