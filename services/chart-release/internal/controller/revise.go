package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/parcel"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/chart-release/internal/plan"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

const (
	// hubTimeout keeps a hub that hangs from holding up a release's repairs for long.
	hubTimeout = 15 * time.Second
	// hookPoll is how often a hook that is waited for is judged again, as time alone makes it stuck.
	hookPoll = time.Second
)

var errHookAtWork = errors.New("the next revision waits for a hook that is running")

// revise makes a new revision if the spec has other inputs than the latest, or Helm was
// run by hand. It returns what stands in the way of one.
func (r release) revise(ctx context.Context) (standing, error) {
	if lacking := slices.DeleteFunc(slices.Clone(r.Spec.Requires), func(f string) bool { return f == v1alpha1.FeaturePatches }); len(lacking) > 0 {
		return failed(v1alpha1.ReasonAgentTooOld, "the chart-release on this cluster is too old for "+strings.Join(lacking, ", ")+": upgrade it"), nil
	}
	recorded := r.recorded(ctx)
	if recorded == "" {
		r.state.Latest.Recorded = ""
	}
	overtaken := recorded == helmrelease.Superseded || recorded == helmrelease.Uninstalled
	if r.state.Latest.Key == helmrelease.Key(r.Spec) && !overtaken {
		r.setback = setback{}
		return standing{}, nil
	}
	if r.setback.generation == r.Generation && time.Now().Before(r.setback.recheckAt) {
		return r.setback.standing, nil
	}

	switch err := r.makeRevision(ctx, overtaken); {
	case err == nil:
		r.setback = setback{}
	case errors.Is(err, errHookAtWork):
		return underWay(v1alpha1.ReasonHookRunning, err.Error()).by(time.Now().Add(hookPoll)), nil
	case errors.Is(err, state.ErrUnsaved), parcel.Lost(err):
		return standing{}, err
	default:
		if r.setback = r.setback.after(err, v1alpha1.ReasonRenderFailed, r.Generation, time.Now()); r.setback.progress == readiness.Failed {
			slog.WarnContext(ctx, "no revision can be made", "error", err)
		}
	}
	return r.setback.standing, nil
}

func (r release) makeRevision(ctx context.Context, evenIfSame bool) (err error) {
	in := helmrelease.Input{AddOn: r.Name, Spec: r.Spec}
	if err := r.askHub(ctx, func(ctx context.Context) (err error) {
		in.Values, err = helmrelease.FetchValues(ctx, r.hub.Kube.CoreV1(), r.Spec)
		return err
	}); err != nil {
		return err
	}
	if in.Digest() == r.state.Latest.Inputs && !evenIfSame {
		r.state.Latest.Key, r.state.Latest.Values = helmrelease.Key(r.Spec), lineage.ValuesDigest(in.Values)
		return nil
	}
	if busy, err := r.hookAtWork(ctx); busy || err != nil {
		return cmp.Or(err, errHookAtWork)
	}
	if in.Archive, err = r.archive(ctx); err != nil {
		return err
	}
	past := plan.Past(r.state, in)
	if past.Offer, err = r.offer(ctx); err != nil {
		return err
	}
	if past.History, err = r.cluster.History(r.releaseName()).List(ctx); err != nil {
		return err
	}
	next, err := past.Next(in)
	if err != nil {
		return err
	}
	revision, err := r.render(ctx, in, next)
	if err != nil {
		return err
	}
	if err := r.inherit(ctx, past); err != nil {
		return err
	}
	if _, err := r.dropStuckHook(ctx); err != nil {
		return err
	}
	return r.begin(ctx, plan.Begin(in, next), revision)
}

func (r release) releaseName() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Spec.Namespace, Name: r.Spec.ReleaseName}
}

func (r release) askHub(ctx context.Context, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	if err := ask(ctx); err != nil {
		return hubError{err}
	}
	return nil
}

// archive asks the hub only for a chart that the cluster has no copy of.
func (r release) archive(ctx context.Context) ([]byte, error) {
	archive, err := r.store.Archive(ctx, r.Spec.Chart.Digest)
	if archive != nil || err != nil {
		return archive, err
	}
	if err := r.askHub(ctx, func(ctx context.Context) (err error) {
		archive, err = helmrelease.FetchArchive(ctx, r.hub.Kube.CoreV1(), r.Spec)
		return err
	}); err != nil {
		return nil, err
	}
	return archive, r.store.PutArchive(ctx, archive)
}

func (r release) render(ctx context.Context, in helmrelease.Input, as helmrelease.Next) (*helmrelease.Revision, error) {
	var earlier helmrelease.Record
	if running := r.state.Running(); running.Release == in.Release() {
		var err error
		if earlier, err = r.store.Record(ctx, running.ID); err != nil {
			return nil, err
		}
	}
	if earlier.Origin.Inputs == in.Digest() && len(earlier.Origin.Asked) == 0 {
		// A change that is taken back keeps what runs. A chart that looks that up needs no help.
		as.Generated = earlier.Origin.Generated
	}
	survey, err := r.cluster.Survey(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	revision, err := helmrelease.Render(ctx, in, as, survey.Cluster, survey.Lookup)
	telemetry.Record(ctx, telemetry.Span{Name: "render", Start: began, Failed: err != nil})
	if err != nil {
		renders.WithLabelValues(r.Name, "error").Inc()
		if is[render.Fault](err) {
			err = fmt.Errorf("%s %s: %w", r.Spec.Chart.Name, r.Spec.Chart.Version, err)
		}
		return nil, err
	}
	renders.WithLabelValues(r.Name, "success").Inc()
	if revision.Record.Info.FirstDeployed = earlier.Info.FirstDeployed; earlier.Info.FirstDeployed.IsZero() {
		revision.Record.Info.FirstDeployed = time.Now()
	}
	return revision, nil
}

// begin stores a revision, and makes it the latest.
func (r release) begin(ctx context.Context, next state.Revision, revision *helmrelease.Revision) error {
	next.ID = strings.ToLower(rand.Text()[:10])
	if err := r.store.PutRevision(ctx, next.ID, revision); err != nil {
		return err
	}
	if last := r.state.Latest; last.Exists() {
		r.state.Retired = slices.DeleteFunc(append(r.state.Retired, last.Release), func(name types.NamespacedName) bool { return name == next.Release })
	}
	r.state.Previous, r.state.Latest, r.state.Retry = r.state.Running(), next, r.Spec.Retry
	slog.InfoContext(ctx, "rendered", "revision", next.Number, "upgrade", next.Upgrade, "objects", len(revision.Objects), "hooks", len(revision.Hooks))
	if err := r.save(ctx); err != nil {
		return err
	}
	return r.store.Sweep(ctx, r.state)
}
