package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/waves"
)

// History is the output of "rollout history". Its JSON is a public interface.
type History struct {
	AddOn        string  `json:"addon"`
	GoodRevision int64   `json:"goodRevision,omitempty"`
	Entries      []Entry `json:"entries"`

	// Open are the requests that can be met now.
	Open []waves.Request `json:"-"`
	// Previous is where an undo goes by default, or 0.
	Previous int64 `json:"-"`
	// Kept are the revisions that still exist and that the reader may see, in rising order.
	Kept []int64 `json:"-"`
}

// Entry is one attempt at a revision, or its undoing.
type Entry struct {
	Revision  int64          `json:"revision"`
	Version   string         `json:"version,omitempty"`
	Changes   []string       `json:"changes,omitempty"`
	StartedAt time.Time      `json:"startedAt"`
	EndedAt   time.Time      `json:"endedAt,omitzero"`
	Result    v1alpha1.Stage `json:"result"`
	Message   string         `json:"message,omitempty"`
}

// neverBegun is the result of a revision that no attempt is recorded for.
const neverBegun v1alpha1.Stage = "NotStarted"

// past is what the hub keeps of an add-on's rollouts.
type past struct {
	ledger *v1alpha1.Ledger
	// revisions is empty for a reader who may not see them.
	revisions map[int64]*v1alpha1.AddOnRevision
}

func readPast(ctx context.Context, clients waves.Clients, addon string) (past, error) {
	ledger, err := clients.Ledgers.Get(ctx, addon, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		if _, err := find(ctx, clients, addon); err != nil {
			return past{}, err
		}
		return past{}, fmt.Errorf(`no rollout of %s has begun: "kubectl pennant rollout status %[1]s" says why`, addon)
	} else if err != nil {
		return past{}, err
	}
	r := past{ledger: &ledger.Spec, revisions: map[int64]*v1alpha1.AddOnRevision{}}
	// By name, which is a right that RBAC can narrow, and costs nothing of other add-ons'.
	numbers := []int64{ledger.Spec.Target + 1}
	for _, attempt := range ledger.Spec.History {
		numbers = append(numbers, attempt.Revision, attempt.Revision-1)
	}
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		revision, err := clients.Revisions.Get(ctx, v1alpha1.RevisionName(addon, number), metav1.GetOptions{})
		if err == nil {
			r.revisions[number] = revision
		} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return r, err
		}
	}
	return r, nil
}

func (r past) open() []waves.Request {
	requests := []waves.Request{{Action: waves.Retry, Attempt: r.ledger.Attempt}}
	for _, number := range waves.Proven(r.ledger) {
		requests = append(requests, waves.Request{Action: waves.Undo, Attempt: r.ledger.Attempt, ToRevision: number})
	}
	return slices.DeleteFunc(requests, func(request waves.Request) bool { return request.Check(r.ledger) != nil })
}

// ReadHistory returns what changed in an add-on, when, and with what result, oldest first.
func ReadHistory(ctx context.Context, clients waves.Clients, addon string) (History, error) {
	r, err := readPast(ctx, clients, addon)
	if err != nil {
		return History{}, err
	}
	h, begun := History{AddOn: addon, GoodRevision: r.ledger.Good}, map[int64]bool{}
	h.Open, h.Kept = r.open(), slices.Sorted(maps.Keys(r.revisions))
	h.Previous, _ = r.previous() // That there is none is no fault here.
	add := func(entry Entry) {
		if revision := r.revisions[entry.Revision]; revision != nil {
			if entry.Version = revision.Spec.Version; !begun[entry.Revision] {
				entry.Changes = revision.Spec.Changes
			}
			if revision.Spec.Problem != "" {
				entry.Message = revision.Spec.Problem
			}
		}
		h.Entries, begun[entry.Revision] = append(h.Entries, entry), true
	}
	for _, attempt := range r.ledger.History {
		add(Entry{Revision: attempt.Revision, StartedAt: attempt.StartedAt.UTC(), EndedAt: attempt.EndedAt.UTC(), Result: attempt.Result, Message: attempt.Message})
	}
	for number, revision := range r.revisions {
		if !begun[number] {
			add(Entry{Revision: number, StartedAt: revision.CreationTimestamp.UTC(), Result: neverBegun})
		}
	}
	slices.SortStableFunc(h.Entries, func(a, b Entry) int {
		if a.Result == neverBegun || b.Result == neverBegun {
			return int(a.Revision - b.Revision)
		}
		return 0
	})
	return h, nil
}

// Draw lays the history out for people.
func (h History) Draw(now time.Time) *screen.Page {
	page := &screen.Page{}
	for _, e := range h.Entries {
		mark, style := screen.Bullet, screen.Plain
		switch e.Result {
		case v1alpha1.StageComplete:
			mark, style = screen.Good, screen.Green
		case v1alpha1.StageHalted, v1alpha1.StageUndone:
			mark, style = screen.Bad, screen.Red
		}
		when := "  " + screen.Age(e.StartedAt, now) + " ago"
		if !e.EndedAt.IsZero() {
			when += ", took " + screen.Age(e.StartedAt, e.EndedAt)
		}
		page.Line(mark, screen.Bold.Textf(" revision %d", e.Revision), screen.Plain.Text("  "+e.Version+"  "), style.Text(string(e.Result)), screen.Faint.Text(when))
		for _, change := range e.Changes {
			page.Prose(screen.Faint.Text("    changed: "), screen.Plain.Text(change))
		}
		if e.Message != "" {
			page.Prose(screen.Faint.Text("    outcome: "), screen.Plain.Text(e.Message))
		}
	}
	if h.GoodRevision > 0 {
		page.Gap()
		page.Prose(screen.Plain.Textf("The good revision is %d.", h.GoodRevision))
	}
	return page
}
