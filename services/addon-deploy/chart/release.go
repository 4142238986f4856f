package chart

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// release renders a job and records the revision before any work can hold it. Of
// two replicas that race, the loser renders again from the winner's record.
func (s *Source) release(ctx context.Context, j *job) (source.Output, error) {
	addon := types.NamespacedName{Namespace: j.in.AddOn.Namespace, Name: j.in.AddOn.Name}
	for retried := false; ; retried = true {
		last, err := s.store().Release(ctx, addon)
		if err != nil {
			return source.Output{}, err
		}
		out, next, err := j.revise(ctx, last)
		if err != nil || s.hub.Awaited == nil || digest(next) == digest(last) {
			return out, err
		}
		err = s.store().PutRelease(ctx, addon, next)
		if retried || !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return out, err
		}
	}
}

// revise renders the job as the last revision, or else as a new one. New inputs
// always make a new revision. A new setting does only if it changes the output.
func (j *job) revise(ctx context.Context, last store.Release) (source.Output, store.Release, error) {
	next, sameAddOn := last, last.Revision > 0 && last.AddOn == j.in.AddOn.UID
	if sameAddOn && last.Inputs == j.inputs {
		out, err := j.render(ctx, &next)
		if err != nil || last.Setting == j.setting || last.Output == next.Output {
			return out, next, err
		}
	}

	if last.Inputs != j.inputs {
		next.Generated = nil
	}
	if !sameAddOn || !last.Upgrade {
		var err error
		if next.Upgrade, err = j.installed(ctx); err != nil {
			return source.Output{}, next, err
		}
	}
	if next.Revision++; !sameAddOn && !next.Upgrade {
		next.Revision = 1
	}
	next.AddOn, next.ID = j.in.AddOn.UID, fmt.Sprintf("%d-%s", next.Revision, strings.ToLower(rand.Text()[:6]))
	out, err := j.render(ctx, &next)
	return out, next, err
}

// installed reports whether the add-on has been through its installation. Until
// then, each revision is another attempt at it, so that no install hook is lost.
func (j *job) installed(ctx context.Context) (bool, error) {
	if j.in.HooksPending {
		return false, nil
	}
	deployed, err := j.in.Deployed(ctx)
	return slices.ContainsFunc(deployed, func(work *workv1.ManifestWork) bool {
		summary, ours := works.Summarize(work)
		owner := metav1.GetControllerOf(work)
		return ours && !summary.Hook && work.DeletionTimestamp == nil && (owner == nil || owner.UID == j.in.AddOn.UID)
	}), err
}
