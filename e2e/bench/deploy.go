package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	deployClusters = 1000
	fleetClusters  = 10000
	largeBytes     = 200_000

	install, upgrade = "install", "upgrade"
	onClusters       = " on 1,000 clusters"
	requestsEach     = ", requests a cluster"
	growth           = ", time a cluster at 10,000 over 1,000"

	deployerMemory = "deployer's memory, peak"
	largeMemory    = "addon-deploy with a 200 KB add-on, peak"
	healthMemory   = "addon-healthcheck's memory, peak"
	largeStreamed  = "the same, for a replica that starts afterwards"
	largePaged     = "the same, if the hub cannot stream lists"
)

// deploy installs and upgrades one small template add-on across a fleet.
var deploy = workload{
	name: "deploy", pennant: measureDeploy, stock: measureDeploy, floor: measureDeployFloor,
	targets: []target{
		{figure: install + onClusters, text: "10x faster than stock", met: atMost, bound: 0.1, relative: true, peer: byStock},
		{figure: upgrade + onClusters, text: "10x faster than stock", met: atMost, bound: 0.1, relative: true, peer: byStock},
		{figure: upgrade + onClusters, text: "within 1.4x the floor", met: atMost, bound: 1.4, relative: true, peer: byFloor},
		{figure: install + requestsEach, text: "at most 4", met: atMost, bound: 4},
		{figure: upgrade + requestsEach, text: "at most 3", met: atMost, bound: 3},
	},
}

// large is deploy with an add-on whose works add up to more than the deployer may hold.
var large = workload{
	name: "large", pennant: measureLarge,
	targets: []target{
		{figure: largeMemory, text: "under 200 MB", met: under, bound: 200},
		{figure: largeStreamed, text: "under 200 MB", met: under, bound: 200},
		{figure: largePaged, text: "under 200 MB", met: under, bound: 200},
	},
}

// fleet is deploy on a hub that then grows tenfold.
var fleet = workload{
	name: "fleet", pennant: measureFleet,
	targets: []target{
		{figure: install + growth, text: "within 1.5x", met: atMost, bound: 1.5},
		{figure: upgrade + growth, text: "within 1.5x", met: atMost, bound: 1.5},
		{figure: deployerMemory, text: "under 500 MB", met: under, bound: 500},
		{figure: healthMemory, text: "under 500 MB", met: under, bound: 500},
	},
}

func (r *rig) prepareDeploy(ctx context.Context, payload string) (*rollout, error) {
	clusters := r.sized(deployClusters)
	if err := r.createClusters(ctx, 0, clusters); err != nil {
		return nil, err
	}
	return newRollout(ctx, r, "agent", clusters, payload)
}

func measureDeploy(ctx context.Context, r *rig) error {
	o, err := r.prepareDeploy(ctx, "small")
	if err != nil {
		return err
	}
	deployer, err := r.startDeployer(ctx)
	if err != nil {
		return err
	}
	for _, phase := range []string{install, upgrade} {
		took, made, err := o.release(ctx, phase)
		if err != nil {
			return err
		}
		r.record(phase+onClusters, seconds(took))
		r.recordEach(phase+requestsEach, made.total(), o.clusters)
	}
	return r.recordPeak(deployerMemory, deployer)
}

// measureDeployFloor makes three writes a cluster to install (the add-on's owner,
// its work and its status), and the last two again to upgrade.
func measureDeployFloor(ctx context.Context, r *rig) error {
	o, err := r.prepareDeploy(ctx, "small")
	if err != nil {
		return err
	}
	owner := fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"apiVersion":"addon.open-cluster-management.io/v1alpha1",
"kind":"ClusterManagementAddOn","name":%q,"uid":"00000000-0000-0000-0000-000000000000"}]}}`, o.addon)
	write := map[string]func(cluster string) error{
		install: func(cluster string) error {
			if _, err := r.hub.Addons.AddonV1alpha1().ManagedClusterAddOns(cluster).Patch(ctx, o.addon, types.MergePatchType, owner, metav1.PatchOptions{}); err != nil {
				return err
			}
			return r.createWork(ctx, newWork(cluster, o.addon, manifests(o.addon, install, o.payload)))
		},
		upgrade: func(cluster string) error {
			both := manifests(o.addon, upgrade, o.payload)
			patch := fmt.Appendf(nil, `{"spec":{"workload":{"manifests":[%s,%s]}}}`, both[0].Raw, both[1].Raw)
			_, err := r.hub.Works.WorkV1().ManifestWorks(cluster).Patch(ctx, o.addon, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		},
	}
	for _, phase := range []string{install, upgrade} {
		took, _, err := r.timed(ctx, phase, func() (time.Time, error) {
			err := each(o.clusters, func(i int) error {
				if err := write[phase](clusterName(i)); err != nil {
					return err
				}
				return r.setAddon(ctx, clusterName(i), o.addon, metav1.ConditionUnknown, phase)
			})
			if err != nil {
				return time.Time{}, err
			}
			return o.seen.last(ctx, phase, o.clusters)
		})
		if err != nil {
			return err
		}
		r.record(phase+onClusters, seconds(took))
	}
	return nil
}

func measureLarge(ctx context.Context, r *rig) error {
	const line = "a.setting.of.some.length = value\n"
	o, err := r.prepareDeploy(ctx, strings.Repeat(line, largeBytes/len(line)))
	if err != nil {
		return err
	}
	deployer, err := r.startDeployer(ctx)
	if err != nil {
		return err
	}
	took, _, err := o.release(ctx, install)
	if err != nil {
		return err
	}
	r.record(install+onClusters, seconds(took))
	if err := r.recordPeak(largeMemory, deployer); err != nil {
		return err
	}
	// A replica that starts now is sent all of those works: in a stream or, by a
	// hub that cannot stream lists, in pages.
	for _, start := range []struct{ figure, streaming string }{{largeStreamed, "true"}, {largePaged, "false"}} {
		options := r.serviceOptions("addon-deploy")
		options.Env = []string{"KUBE_FEATURE_WatchListClient=" + start.streaming}
		replica, err := r.startHubService(ctx, options)
		if err != nil {
			return err
		}
		if _, err := r.settle(ctx); err != nil {
			return err
		}
		if err := r.recordPeak(start.figure, replica); err != nil {
			return err
		}
	}
	return nil
}

func measureFleet(ctx context.Context, r *rig) error {
	deployer, err := r.startDeployer(ctx)
	if err != nil {
		return err
	}
	small, full := r.sized(deployClusters), r.sized(fleetClusters)
	before, err := r.growAndRelease(ctx, "first", 0, small)
	if err != nil {
		return err
	}
	after, err := r.growAndRelease(ctx, "second", small, full)
	if err != nil {
		return err
	}
	for _, phase := range []string{install, upgrade} {
		r.record(phase+" on 10,000 clusters", seconds(after[phase]))
		r.record(phase+growth, times(after[phase].Seconds()/float64(full)/(before[phase].Seconds()/float64(small))))
	}
	if err := r.recordPeak(deployerMemory, deployer); err != nil {
		return err
	}
	// It starts last, since its labels and heartbeat Leases would slow the releases.
	health, err := r.startHealthCheck(ctx)
	if err != nil {
		return err
	}
	if err := r.awaitLabels(ctx, "second", full); err != nil {
		return err
	}
	if _, err := r.settle(ctx); err != nil {
		return err
	}
	return r.recordPeak(healthMemory, health)
}

// growAndRelease adds clusters, and times a new add-on's install and upgrade on all.
func (r *rig) growAndRelease(ctx context.Context, addon string, from, to int) (map[string]time.Duration, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := r.createClusters(ctx, from, to); err != nil {
		return nil, err
	}
	o, err := newRollout(ctx, r, addon, to, "small")
	if err != nil {
		return nil, err
	}
	took := map[string]time.Duration{}
	for _, phase := range []string{install, upgrade} {
		if took[phase], _, err = o.release(ctx, fmt.Sprint(phase, "-", to)); err != nil {
			return nil, err
		}
		r.logf("%s on %d clusters: %s", phase, to, seconds(took[phase]))
	}
	return took, nil
}
