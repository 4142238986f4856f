package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/readiness/assess"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// applied is what is kept of the applier's last result.
type applied struct {
	// standing has no progress once every object is accepted.
	standing
	// edition says what it is a result for, or is "" if it must not be relied on.
	edition string
	// reports are on what no watch can tell: refusals, truces, Jobs that are gone.
	reports []readiness.Named
}

func summarize(manifests []*manifest.Manifest, result applier.Result, revision state.Revision) applied {
	var a applied
	var obstacles []readiness.Named
	for i, outcome := range result.Outcomes {
		name := nameOf(manifests[i].Kind().GroupKind(), manifests[i].Meta.Namespace, manifests[i].Meta.Name)
		if now := obstacle(outcome, result.Undecided()); now.progress != "" {
			obstacles = append(obstacles, readiness.Named{Name: name, Report: readiness.Report{Progress: now.progress, ProgressCause: now.cause}})
		}
		report := readiness.Ready
		for _, truce := range outcome.Truces {
			report.Warning = cause(api.ReasonFieldsYielded, fmt.Sprintf("%s is left to %q, which %s", truce.Field, truce.Manager, truce.Deed()))
		}
		switch {
		case outcome.Gone && outcome.Run == inventory.Failed:
			ran := cause(string(readiness.ReasonRunFailed), "it has failed, and has been deleted")
			report.Health, report.HealthCause, report.Progress, report.ProgressCause = readiness.Degraded, ran, readiness.Failed, ran
		case outcome.Err != nil && !revision.Upgrade && revision.Stage <= state.Applying:
			// In an upgrade, the version before goes on serving.
			report.Health, report.HealthCause = readiness.Unavailable, cause(v1alpha1.ReasonApplyFailed, outcome.Err.Error())
		}
		if report != readiness.Ready {
			a.reports = append(a.reports, readiness.Named{Name: name, Report: report})
		}
	}
	if len(obstacles) > 0 {
		sum := readiness.Sum(obstacles)
		a.progress, a.cause = sum.Progress, sum.ProgressCause
	}
	if len(result.Notes) > 0 {
		a.reports = append(a.reports, readiness.Named{Report: readiness.Report{Warning: cause("NotRemoved", strings.Join(result.Notes, "; "))}})
	}
	a.recheckAt = result.RecheckAt
	return a
}

// obstacle says what keeps one object from being accepted, if anything does.
func obstacle(outcome applier.Outcome, undecided bool) standing {
	switch {
	case outcome.HandedOver:
		return underWay(v1alpha1.ReasonHandingOver, "a work of the add-on still holds it")
	case outcome.Pending, outcome.Err != nil && undecided:
		return underWay(v1alpha1.ReasonApplying, "the cluster has yet to accept it")
	case outcome.Err == nil:
		return standing{}
	case errors.Is(outcome.Err, applier.ErrAwaitingJob):
		return underWay(api.ReasonAwaitingJob, outcome.Err.Error())
	case errors.Is(outcome.Err, applier.ErrPaused):
		return underWay(api.ReasonPaused, outcome.Err.Error())
	case is[*applier.Conflict](outcome.Err):
		return failed(api.ReasonOwnershipConflict, outcome.Err.Error())
	}
	return failed(v1alpha1.ReasonApplyFailed, outcome.Err.Error())
}

func nameOf(kind schema.GroupKind, namespace, name string) string {
	return kind.Kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}

// watch chooses the objects to judge. One that was never the release's is not looked at,
// and of most kinds it is enough that the applier keeps them in existence.
func (r release) watch(manifests []*manifest.Manifest, result applier.Result) {
	before := map[objectwatch.Ref]state.Watched{}
	for _, w := range r.state.Watched {
		before[w.Ref] = w
	}
	r.state.Watched = nil
	for i, m := range manifests {
		w := state.Watched{Ref: objectwatch.Ref{Resource: m.Resource(), Namespace: m.Meta.Namespace, Name: m.Meta.Name}, Kind: m.Kind().GroupKind()}
		earlier, known := before[w.Ref]
		outcome := result.Outcomes[i]
		lacking := outcome.Err != nil && r.state.Running().Stage > state.Applying && r.lists(m)
		accepted := outcome.Err == nil && !outcome.Pending && (hasStatus(w.Kind) || m.Object.GetAnnotations()[readiness.RuleAnnotation] != "")
		if w.Memo = earlier.Memo; m.Err == nil && !outcome.Gone && (known || accepted || lacking) {
			r.state.Watched = append(r.state.Watched, w)
		}
		delete(before, w.Ref)
	}
	// What the new version lacks serves until that is accepted.
	for _, entry := range r.state.Inventory {
		if w, ok := before[objectwatch.Ref{Resource: entry.GroupVersionResource(), Namespace: entry.Namespace, Name: entry.Name}]; ok && !result.Accepted() {
			r.state.Watched = append(r.state.Watched, w)
		}
	}
}

func (r release) lists(m *manifest.Manifest) bool {
	return slices.ContainsFunc(r.state.Inventory, func(entry applier.Entry) bool { return entry.ID == m.ID() })
}

func hasStatus(kind schema.GroupKind) bool {
	return slices.ContainsFunc(readiness.Fields(kind), func(path objectwatch.Path) bool { return path[0] == "status" })
}

// judge sums up the readiness of the release's objects.
func (r release) judge(ctx context.Context) (readiness.Report, time.Time) {
	running := r.state.Running()
	fields := map[objectwatch.Ref]objectwatch.Fields{}
	for _, w := range r.state.Watched {
		fields[w.Ref] = readiness.Fields(w.Kind)
	}
	_ = r.watches.Track(ctx, r.Name, fields) // It fails only if ctx ends.

	// A watch may not have seen yet what was applied a moment ago, and would show the old version as ready.
	edited, get := r.state.Judged != running.ID && running.Stage > state.Applying, r.watches.Get
	unread := readiness.Report{Health: readiness.Unknown, HealthCause: cause(string(readiness.ReasonNoStatus), "it cannot be read")}
	if edited {
		get, unread.Progress, unread.ProgressCause = r.watches.Read, readiness.UnderWay, unread.HealthCause
	}
	reports := slices.Clone(r.applied.reports)
	var subjects []assess.Subject
	var judged []*state.Watched
	for i := range r.state.Watched {
		w := &r.state.Watched[i]
		seen := get(ctx, r.Name, w.Ref)
		object, err := seen.Content()
		if err = errors.Join(seen.Err, err); err != nil {
			reports = append(reports, readiness.Named{Name: nameOf(w.Kind, w.Ref.Namespace, w.Ref.Name), Report: unread})
			continue
		} else if !seen.Exists {
			object = nil
		}
		subjects = append(subjects, assess.Subject{Ref: w.Ref, Kind: w.Kind, Object: object, Previous: w.Memo.Report(), Edited: edited || running.Stage == state.Applying})
		judged = append(judged, w)
	}
	if edited && len(judged) == len(r.state.Watched) {
		r.state.Judged = running.ID
	}
	assessed, recheckAt := r.assessor.Assess(ctx, r.Name, subjects, time.Now())
	rolling := r.Status.ObservedGeneration == r.Generation && readiness.Read(r.Status.Conditions, readiness.OnObject).Progress == readiness.UnderWay
	for i, w := range judged {
		if w.Memo = assessed[i].Memo(); rolling {
			assessed[i] = assessed[i].DuringRollout(w.Kind)
		}
		reports = append(reports, readiness.Named{Name: nameOf(w.Kind, w.Ref.Namespace, w.Ref.Name), Report: assessed[i]})
	}
	sum := readiness.Sum(reports)
	if installing := !running.Exists() || !running.Upgrade && running.Stage == state.Applying; installing && sum.Health == readiness.Serving {
		// Something may run that is not ours yet, if this is a take-over or a hand-over.
		sum.Health, sum.HealthCause = readiness.Unknown, cause(string(readiness.ReasonMissing), "no revision has been applied yet")
	}
	return sum, recheckAt
}
