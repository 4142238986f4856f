package main

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/played"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
)

const (
	unstagedUpgrade = "upgrade without a rollout, until ready on 1,000 clusters"
	stagedUpgrade   = "upgrade in four waves, until ready on 1,000 clusters"
	stagedOver      = "in four waves over without a rollout"
	undoAtCanary    = "failure in the first wave to the first work undone"
	undoInFull      = "failure while 600 clusters are on their way to the first work undone"
	statusSize      = "bytes of the AddOnRollout's status, after that undo"
)

// staged upgrades an add-on without a rollout and then with one, and has two upgrades fail.
// The benchmark answers each work at once, as a cluster whose pods take no time would.
var staged = workload{
	name: "waves", pennant: measureWaves,
	targets: []target{
		{figure: stagedOver, text: "at most 1.5x", met: atMost, bound: 1.5},
		{figure: undoAtCanary, text: "under 1 s", met: under, bound: 1000},
		{figure: undoInFull, text: "under 1 s", met: under, bound: 1000},
		{figure: statusSize, text: "under 4,000", met: under, bound: 4000},
	},
}

// waveOf puts 1%, 9%, 30% and 60% of the clusters into four waves.
func waveOf(i, clusters int) int {
	for wave, percent := range []int{1, 10, 40} {
		if i*100 < clusters*percent || i == wave {
			return wave
		}
	}
	return 3
}

// playedFleet answers works. It fails one release on one cluster, and times what follows.
type playedFleet struct {
	*rollout
	ready *observer

	mu             sync.Mutex
	bad, on, good  string
	failed, undone time.Time
}

func measureWaves(ctx context.Context, r *rig) error {
	f, err := r.prepareWaves(ctx)
	if err != nil {
		return err
	}
	var took [3]time.Duration
	for i, phase := range []string{install, unstagedUpgrade, stagedUpgrade} {
		if phase == stagedUpgrade {
			if err := f.pace(ctx); err != nil {
				return err
			}
		}
		var made requests
		if took[i], made, err = f.releaseUntil(ctx, fmt.Sprint("release-", i), f.ready); err != nil {
			return err
		} else if phase != install {
			r.record(phase, seconds(took[i]))
			r.recordEach(phase+requestsEach, made.total(), f.clusters)
		}
	}
	r.record(stagedOver, times(took[2].Seconds()/took[1].Seconds()))
	if err := f.await(ctx, "Complete", 2); err != nil {
		return err
	}
	if err := f.fail(ctx, undoAtCanary, 0); err != nil {
		return err
	}
	if err := f.fail(ctx, undoInFull, f.clusters*7/10); err != nil {
		return err
	}
	rollout, err := r.hub.Get(ctx, f.pacer())
	if err != nil {
		return err
	}
	status, err := json.Marshal(rollout.Object["status"])
	r.record(statusSize, number(float64(len(status))))
	return err
}

func (r *rig) prepareWaves(ctx context.Context) (*playedFleet, error) {
	o, err := r.prepareDeploy(ctx, "small")
	if err != nil {
		return nil, err
	}
	if err := each(o.clusters, func(i int) error {
		label := fmt.Appendf(nil, `{"metadata":{"labels":{"wave":"%d"}}}`, waveOf(i, o.clusters))
		if _, err := r.hub.Clusters.ClusterV1().ManagedClusters().Patch(ctx, clusterName(i), types.MergePatchType, label, metav1.PatchOptions{}); err != nil {
			return err
		}
		return r.setCluster(ctx, clusterName(i), metav1.ConditionTrue, "ManagedClusterAvailable")
	}); err != nil {
		return nil, err
	}
	f := &playedFleet{rollout: o}
	if f.ready, err = observe(ctx, r.hub.Addons.AddonV1alpha1().ManagedClusterAddOns(""), readyRelease); err != nil {
		return nil, err
	}
	played.Follow(ctx, r.hub.Works, o.addon, func(work *workv1.ManifestWork) { go f.answer(ctx, work, time.Now()) })
	if _, err := r.startDeployer(ctx); err != nil {
		return nil, err
	}
	_, err = r.startHubService(ctx, r.serviceOptions("addon-rollout"))
	return f, err
}

// readyRelease returns the release that has arrived on a cluster, or "".
func readyRelease(addon *addonv1alpha1.ManagedClusterAddOn) string {
	if conditions.Get(addon.Status.Conditions, "Progressing").Reason != "Completed" || len(addon.Status.ConfigReferences) == 0 {
		return ""
	}
	return addon.Status.ConfigReferences[0].Name
}

func (f *playedFleet) answer(ctx context.Context, work *workv1.ManifestWork, at time.Time) {
	report := readiness.Ready
	f.mu.Lock()
	switch release := releaseIn(work); {
	case release == f.bad && work.Namespace == f.on:
		report, f.failed = played.BadImage, at
	case release == f.good && !f.failed.IsZero() && f.undone.IsZero():
		f.undone = at
	}
	f.mu.Unlock()
	if err := played.Answer(ctx, f.hub.Works, work, report); err != nil {
		f.rig.fail(err)
	}
}

func (f *playedFleet) pacer() ref.Object {
	return ref.To("pennant.dev/v1alpha1", "AddOnRollout", "", f.addon)
}

func (f *playedFleet) pace(ctx context.Context) error {
	if err := f.hub.Apply(ctx, fixtures.MakeRollout(f.addon, `{waves: [{name: first, clusterSelector: wave=0}, {name: second, clusterSelector: wave=1},
  {name: third, clusterSelector: wave=2}, {name: fourth, clusterSelector: wave=3}]}`).Unstructured()); err != nil {
		return err
	}
	f.mu.Lock()
	f.good = fmt.Sprintf("%s-%d", f.addon, f.releases+1)
	f.mu.Unlock()
	return f.await(ctx, "Complete", 1)
}

func (f *playedFleet) await(ctx context.Context, phase string, revision int) error {
	err := devfleet.Until(ctx, func(ctx context.Context) error {
		rollout, err := f.hub.Get(ctx, f.pacer())
		if err != nil {
			return err
		}
		if status, _ := rollout.Object["status"].(map[string]any); status["phase"] != phase || status["revision"] != int64(revision) {
			return fmt.Errorf("revision %v is %v", status["revision"], status["phase"])
		}
		return nil
	})
	if err == nil {
		_, err = f.settle(ctx)
	}
	return err
}

// fail times an undo, from just before a cluster reports the failure.
func (f *playedFleet) fail(ctx context.Context, figure string, cluster int) error {
	name, err := f.prepare(ctx)
	if err != nil {
		return err
	}
	f.mu.Lock()
	f.bad, f.on, f.failed, f.undone = name, clusterName(cluster), time.Time{}, time.Time{}
	f.mu.Unlock()
	if err := f.point(ctx, name); err != nil {
		return err
	}
	// Revision 1 is the second release.
	if err := f.await(ctx, "Undone", f.releases-1); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.undone.IsZero() {
		return fmt.Errorf("no work was undone after %s failed", name)
	}
	f.record(figure, milliseconds(f.undone.Sub(f.failed)))
	return nil
}
