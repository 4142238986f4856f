package chart

import (
	"cmp"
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
		if err != nil || s.hub.Awaited == nil || digest(next) == digest(last) && !last.Restored() {
			return out, err
		}
		err = s.store().PutRelease(ctx, addon, next)
		if retried || !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return out, err
		}
	}
}

// A revision's ID says which of these it is, so that the add-on's position among
// its hooks does too, whatever becomes of the record.
const install, upgrade = "install", "upgrade"

// revise renders the job as the last revision, or else as a new one. New inputs
// always make a new revision. A new setting does only if it changes the output.
func (j *job) revise(ctx context.Context, last store.Release) (source.Output, store.Release, error) {
	// A restored add-on has a new UID, but may still name its revision.
	sameAddOn := last.Revision > 0 && (last.AddOn == j.in.AddOn.UID || last.ID == j.in.HookRevision)
	next := last
	next.AddOn = j.in.AddOn.UID
	if sameAddOn && last.Inputs == j.inputs {
		out, err := j.render(ctx, &next)
		if err != nil || last.Setting == j.setting || last.Output == next.Output {
			return out, next, err
		}
	}

	deployed, err := j.deployed(ctx)
	if err != nil {
		return source.Output{}, next, err
	}
	next.Upgrade = sameAddOn && last.Upgrade || installed(j.in, len(deployed) > 0)
	if !sameAddOn && !next.Upgrade {
		next.Revision = 0
		if !last.Restored() {
			// The add-on was installed again before its record could be swept.
			next = store.Release{AddOn: next.AddOn, Stored: last.Stored}
		}
	}
	if next.Inputs != j.inputs {
		changeInputs(&next, j.inputs, manifestsDigest(deployed))
	}
	action := install
	if next.Upgrade {
		action = upgrade
	}
	next.Revision++
	next.ID = fmt.Sprintf("%d-%s-%s", next.Revision, action, strings.ToLower(rand.Text()[:6]))
	out, err := j.render(ctx, &next)
	return out, next, err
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

// deployed returns the add-on's deploy works, in order.
func (j *job) deployed(ctx context.Context) ([]*workv1.ManifestWork, error) {
	all, err := j.in.Deployed(ctx)
	deployed := slices.DeleteFunc(slices.Clone(all), func(work *workv1.ManifestWork) bool {
		summary, ours := works.Summarize(work)
		owner := metav1.GetControllerOf(work)
		return !ours || summary.Hook || work.DeletionTimestamp != nil || owner != nil && owner.UID != j.in.AddOn.UID
	})
	slices.SortFunc(deployed, func(a, b *workv1.ManifestWork) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return deployed, err
}

func manifestsDigest(deployed []*workv1.ManifestWork) string {
	if len(deployed) == 0 {
		return ""
	}
	var manifests []workv1.Manifest
	for _, work := range deployed {
		manifests = append(manifests, work.Spec.Workload.Manifests...)
	}
	return digest(manifests)
}
