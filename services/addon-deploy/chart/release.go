package chart

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// release renders a job and records the revision before any work can hold it. Of
// two replicas that race, the loser renders again from the winner's record.
func (s *Source) release(ctx context.Context, j *job) (source.Output, error) {
	addon := j.addon()
	for retried := false; ; retried = true {
		last, err := s.store().Release(ctx, addon)
		if err != nil {
			return source.Output{}, err
		}
		out, next, halt := s.advance(ctx, j, last)
		if s.previews() || digest(next) == digest(last) && (halt != nil || !last.Restored()) {
			return out, halt
		}
		err = s.store().PutRelease(ctx, addon, next)
		if retried || !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return out, cmp.Or(err, halt)
		}
	}
}

// advance returns what to record, also if the job cannot be rendered.
func (s *Source) advance(ctx context.Context, j *job, last store.Release) (out source.Output, next store.Release, err error) {
	optional, wait := s.awaitValues(j, last.Optional)
	if err = cmp.Or(j.values.unusable, wait); err == nil {
		out, next, err = s.deliver(ctx, j, last)
	}
	if err != nil {
		// A restored record is told by its not having been written since.
		if next = last; last.Stored == nil || last.Restored() {
			return out, next, err
		}
	}
	next.Optional = optional
	return out, next, err
}

// A revision's ID says which of these it is, so that the add-on's position among
// its hooks does too, whatever becomes of the record.
const install, upgrade = "install", "upgrade"

// revise renders the job as the last revision, or else as a new one. New inputs
// always make a new revision. A new setting does only if it changes the output.
func (j *job) revise(ctx context.Context, last store.Release) (source.Output, store.Release, error) {
	last, footing := j.resume(last)
	// A restored add-on has a new UID, but may still name its revision.
	sameAddOn := last.Revision > 0 && (last.AddOn == j.in.AddOn.UID || last.ID == j.in.HookRevision)
	next := last
	next.AddOn, next.Rules = j.in.AddOn.UID, j.rulesFor(last)
	inputs := j.inputs(next.Rules)
	if sameAddOn && last.Inputs == inputs && footing != onNothing {
		next.Presumed = last.Presumed || last.AddOn != next.AddOn && !j.in.HooksPending
		out, err := j.render(ctx, &lookups{release: &next})
		// A revision that was handed over has no setting yet.
		if err != nil || last.Setting == "" || last.Setting == next.Setting || last.Output == next.Output {
			return out, next, err
		}
	}

	now, err := j.deployed(ctx)
	if err != nil {
		return source.Output{}, next, err
	}
	next.Upgrade, next.HooksRan = sameAddOn && last.Upgrade || installed(j.in, now.digest != ""), false
	next.Start, next.Presumed = 0, false
	switch {
	case footing == onAnswer, footing == onAttempt:
		next.Upgrade, now.own = footing == onAnswer, nil
	case footing == onNothing:
		next.Upgrade, next.Revision, next.Base = false, 0, ""
	case !sameAddOn && !next.Upgrade:
		next.Revision = 0
		if !last.Restored() {
			// The add-on was installed again before its record could be swept.
			next = store.Release{AddOn: next.AddOn, Rules: store.CurrentRules, Base: last.Base, Stored: last.Stored}
			inputs = j.inputs(next.Rules)
		}
	}
	l := &lookups{release: &next, fresh: next.Inputs != inputs}
	if l.fresh {
		changeInputs(&next, inputs, now.digest)
		l.running = now.own
	}
	next.Revision++
	next.ID = revisionID(next)
	out, err := j.render(ctx, l)
	return out, next, err
}

func revisionID(release store.Release) string {
	action := install
	if release.Upgrade {
		action = upgrade
	}
	return fmt.Sprintf("%d-%s-%s", release.Revision, action, strings.ToLower(rand.Text()[:6]))
}

// changeInputs drops the generated values, unless the new inputs are those that
// the cluster still runs on. held is a digest of the deploy works, or "" if there
// are none. While it stays the same, no later revision has been sent.
func changeInputs(release *store.Release, inputs, held string) {
	if held != "" && held != release.Shipped.Works || release.Inputs == release.Shipped.Inputs {
		release.Shipped = store.Shipped{Inputs: release.Inputs, Generated: release.Generated, Works: held}
	}
	release.Inputs, release.Generated = inputs, nil
	if release.Shipped.Inputs == inputs {
		release.Generated = release.Shipped.Generated
	}
}

// installed reports whether the add-on has been through its installation. Until
// then, each revision is another attempt at it, so that no install hook is lost.
func installed(in source.Input, deployed bool) bool {
	if in.HookRevision == "" {
		return deployed
	}
	return !in.HooksPending || strings.Contains(in.HookRevision, "-"+upgrade+"-")
}
