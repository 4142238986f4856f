package hold

import (
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/lineage"
)

// Doubt is all that is known of a work that may be behind its cluster.
type Doubt struct {
	Version
	// Hook is true of the work that runs a chart's install or upgrade hooks.
	Hook bool
	// Step is that work's position among the hooks.
	Step int
	// Runs is the memo of what the cluster runs, or with Attempted, of the revision that it
	// was about to. Reached is the first of that revision's hooks that has not ended.
	Runs      lineage.Memo
	Attempted bool
	Reached   int
	// Known says that the cluster runs each of the work's manifests already.
	Known bool
	// LeftOut are the digests of the manifests that the work's copy has, and the work lacks.
	LeftOut []string

	Settled  api.Choice
	Declined []string
	// Digests are those of the works that stand or fall with this one, itself included.
	Digests []string
}

// Decide returns the reason to hold the work, or "" to apply it.
func (d Doubt) Decide() string {
	sameRevision := d.Runs.ID != "" && d.Memo.ID == d.Runs.ID
	// No choice lets through what was rendered without the cluster's passwords.
	resumed := d.Memo.ID == "" || d.Runs.ID == "" || d.Memo.Base == d.Runs.ID || sameRevision && !d.Hook
	switch {
	case d.Continues() && (!d.Hook || d.Step >= d.Reached):
		return ""
	case d.Continues(), !resumed:
		return api.ReasonAwaitingResumption
	case d.Hook && sameRevision, !d.Hook && d.Known, d.Settled == api.UseHub:
		return ""
	case d.Settled != api.UseCluster:
		return api.ReasonHubBehind
	case slices.ContainsFunc(d.Digests, func(digest string) bool { return !slices.Contains(d.Declined, digest) }):
		return "" // The add-on has been edited since.
	}
	return api.ReasonClusterVersionKept
}

// Continues reports whether the work belongs to the revision that the cluster was about to run.
func (d Doubt) Continues() bool { return d.Attempted && d.Memo.ID == d.Runs.ID }

// NextStep returns the first hook of a delivered revision that has not ended. position is where
// the hooks that are still on the cluster stand, or "".
func NextStep(runs lineage.Memo, finished bool, position string) int {
	if step, ours := runs.StepAt(position); ours && step >= runs.Before {
		return step
	}
	if finished {
		return runs.Before + runs.After
	}
	return runs.Before
}

// Finishes reports whether a work holds the last of the hooks after a delivery.
func Finishes(work *workv1.ManifestWork) (revision string, last bool) {
	memo := lineage.MemoOn(work)
	step, ours := memo.StepAt(work.Annotations[api.HookStepAnnotation])
	return memo.ID, ours && memo.After > 0 && step == memo.Before+memo.After-1 && Reason(work) == ""
}

// Prepares reports whether a work holds hooks that run before a delivery.
func Prepares(work *workv1.ManifestWork) bool {
	memo := lineage.MemoOn(work)
	step, ours := memo.StepAt(work.Annotations[api.HookStepAnnotation])
	return ours && step < memo.Before
}

// Lacks returns the revision that the hub takes to be installed, for a work of an add-on
// that has nothing on the cluster. It returns "" if the hub knows that it is new.
func Lacks(work *workv1.ManifestWork) string {
	memo, said := lineage.MemoOn(work), lineage.ParseAnswer(work.Annotations[lineage.AnswerAnnotation]).Lacks
	reported := len(work.Status.ResourceStatus.Manifests) > 0
	if memo.Presumed || said == memo.ID || said == "" && reported {
		return memo.ID
	}
	return ""
}
