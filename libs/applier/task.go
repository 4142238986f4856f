package applier

import (
	"context"
	"errors"
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/internal/drift"
	"pennant.dev/pennant/libs/applier/internal/object"
	"pennant.dev/pennant/libs/applier/manifest"
)

// task is a valid manifest and what its set asks for it.
type task struct {
	*manifest.Manifest
	policy Policy
	keep   bool
	// inputs covers everything that decides what is applied.
	inputs drift.Digest
}

// tasksOf returns a set's tasks in the order to do them.
func tasksOf(set Set) []task {
	last := map[manifest.ID]*manifest.Manifest{}
	for _, m := range set.Manifests {
		if m.Err == nil {
			last[m.ID()] = m
		}
	}
	var tasks []task
	for _, m := range manifest.InApplyOrder(set.Manifests) {
		if last[m.ID()] != m {
			continue
		}
		t := task{Manifest: m, policy: policyOf(set, m), keep: set.keeps(m.ID())}
		decisive := t.policy
		decisive.Settled = false
		t.inputs = drift.DigestOf(m.Digest, m.Meta.Namespace, decisive, set.Owner, t.keep)
		tasks = append(tasks, t)
	}
	return tasks
}

func policyOf(set Set, m *manifest.Manifest) (policy Policy) {
	if set.Policy != nil {
		policy = set.Policy(m)
	}
	switch {
	case policy.Done:
		policy.Strategy, policy.Check = workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}, nil
	case policy.Strategy.Type != "":
	case set.Owner.AppliedWork != nil:
		policy.Strategy.Type = workv1.UpdateStrategyTypeUpdate
	default:
		policy.Strategy = workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeServerSideApply, ServerSideApply: &workv1.ServerSideApplyConfig{Force: true}}
	}
	return policy
}

func (t task) readOnly() bool { return t.policy.Strategy.Type == workv1.UpdateStrategyTypeReadOnly }

// do makes a request, and returns all that came of it.
func (t task) do(ctx context.Context, request object.Request, why drift.Reason) landing {
	landed := landing{why: why, inputs: t.inputs, manifest: t.Digest, applied: &object.Result{Entry: request.Entry}}
	if t.policy.Check != nil {
		if landed.err = t.policy.Check(ctx); landed.err != nil {
			return landed
		}
	}
	if request.Owner.AppliedWork == nil && !t.policy.Unlabelled {
		request.Manifest = request.Manifest.DeepCopy()
		request.Owner.Label(request.Manifest)
	}
	result, err := object.Apply(ctx, request)
	landed.applied, landed.err = &result, redact(t.Manifest, err)
	return landed
}

// redacted is an error whose text is safe to show.
type redacted struct {
	error
	text string
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.error }

func redact(m *manifest.Manifest, err error) error {
	if _, conflict := errors.AsType[*Conflict](err); err == nil || conflict || !m.IsSecret() {
		return err
	}
	if bad, is := errors.AsType[*IgnoreFieldsError](err); is {
		// jq quotes values cut short, so they cannot be found and removed.
		return &IgnoreFieldsError{Language: bad.Language, Rule: bad.Rule, Cause: errors.New("the details are withheld for a Secret")}
	}
	return redacted{err, m.Redact(err.Error())}
}

// unknownGroups returns the API groups in which a manifest's kind was not found.
func unknownGroups(set Set) []string {
	var groups []string
	for _, m := range set.Manifests {
		if awaitsKind(set, m) && !slices.Contains(groups, m.Meta.Group) {
			groups = append(groups, m.Meta.Group)
		}
	}
	return groups
}

func awaitsKind(set Set, m *manifest.Manifest) bool {
	_, unserved := errors.AsType[unservedError](m.Err)
	return unserved && !policyOf(set, m).Done
}
