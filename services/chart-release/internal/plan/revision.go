package plan

import (
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// Past returns what a state knows of the revisions before one for an input.
func Past(s state.State, in helmrelease.Input) helmrelease.Past {
	if s.Latest.Release != in.Release() {
		return helmrelease.Past{}
	}
	return helmrelease.Past{Last: s.Latest.Number, Installed: s.Latest.Upgrade || s.Latest.Stage == state.Deployed}
}

// Begin returns the state of a new revision, but for its ID.
func Begin(in helmrelease.Input, next helmrelease.Next) state.Revision {
	revision := state.Revision{
		Release: in.Release(), Number: next.Number, Upgrade: next.Upgrade, HooksRan: next.HooksRan,
		Key: helmrelease.Key(in.Spec), Inputs: in.Digest(), Values: lineage.ValuesDigest(in.Values), Stage: state.Preparing,
	}
	if next.Upgrade {
		revision.Stage = state.PreHooks
	}
	return revision
}

// Status returns what Helm's history should say of a revision, or "" while it is under
// way. refused says that the cluster has not accepted its objects.
func Status(revision state.Revision, refused bool) helmrelease.Status {
	switch {
	case revision.Stage == state.Deployed:
		return helmrelease.Deployed
	case revision.Hooks.Failure != "", revision.Stage == state.Applying && refused:
		return helmrelease.Failed
	}
	return revision.Recorded
}

// Repairs reports whether the running revision's objects are to be kept as they were
// rendered. They are not while hooks prepare for an upgrade, as by deleting a workload
// whose selector changes.
func Repairs(s state.State) bool {
	preparing := s.Latest.Stage < state.Applying && s.Latest.Hooks.Failure == ""
	return s.Running().Exists() && !preparing
}
