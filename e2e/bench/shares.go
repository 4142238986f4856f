package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/fixtures"
)

const (
	shareClusters, shareAddons, shareReplicas = 2000, 10, 4

	largestShare = ": memory above idle, largest of 4 over 1"
	togetherCPU  = ": CPU of an upgrade, 4 together over 1"
	allServices  = "all four services"
)

var hubServices = []string{"addon-deploy", "addon-healthcheck", "addon-rollout", "cluster-register"}

// shares gives ten add-ons, each with a rollout, to 2,000 clusters. One of them is then
// upgraded by one replica of each hub service, and another by four.
var shares = workload{name: "shares", pennant: measureShares, targets: shareTargets()}

func shareTargets() (targets []target) {
	for _, name := range append(slices.Clone(hubServices), allServices) {
		targets = append(targets,
			target{figure: name + largestShare, text: "at most 0.35x", met: atMost, bound: 0.35},
			target{figure: name + togetherCPU, text: "at most 1.2x", met: atMost, bound: 1.2})
	}
	return targets
}

// cost is what the replicas of a service use: the most memory of one, and the CPU time of all.
type cost struct{ memory, cpu float64 }

func measureShares(ctx context.Context, r *rig) error {
	hub, err := r.startHubGroups(ctx, 1)
	if err != nil {
		return err
	}
	idle, err := hub.cost()
	if err != nil {
		return err
	}
	addons, err := r.installBySelector(ctx, r.sized(shareClusters), shareAddons)
	if err != nil {
		return err
	}
	var costs [2]map[string]cost
	for i, replicas := range []int{1, shareReplicas} {
		// Each is measured on processes that have seen only its own upgrade.
		if err := hub.stop(); err != nil {
			return err
		}
		if hub, err = r.startHubGroups(ctx, replicas); err != nil {
			return err
		}
		if costs[i], err = hub.upgrade(ctx, addons[i], idle); err != nil {
			return err
		}
	}
	for _, name := range append(slices.Clone(hubServices), allServices) {
		one, four := costs[0][name], costs[1][name]
		r.record(name+": memory above idle, 1 replica", megabytes(uint64(max(one.memory, 0))))
		r.record(name+largestShare, times(four.memory/one.memory))
		r.record(name+": CPU of an upgrade, 1 replica", quantity{one.cpu, " s", true})
		r.record(name+togetherCPU, times(four.cpu/one.cpu))
	}
	return hub.timeReplacements(ctx, "addon-deploy")
}

// installBySelector defines add-ons for every cluster, each with a rollout of one wave,
// and times how long new clusters take to get them.
func (r *rig) installBySelector(ctx context.Context, clusters, n int) (addons []*rollout, _ error) {
	seen, err := observe(ctx, r.hub.Works.WorkV1().ManifestWorks(""), releaseIn)
	if err != nil {
		return nil, err
	}
	var releases []string
	for i := range n {
		o := &rollout{rig: r, addon: outageAddon(i), clusters: clusters, payload: "small", seen: seen}
		release, err := o.prepare(ctx)
		if err != nil {
			return nil, err
		}
		o.selector = new("")
		pacer := fixtures.MakeRollout(o.addon, `{progressDeadline: 24h, waves: [{name: all, clusterSelector: "", maxConcurrency: 100%}]}`) // No cluster answers.
		if err := errors.Join(o.point(ctx, release), r.hub.Apply(ctx, pacer.Unstructured())); err != nil {
			return nil, err
		}
		addons, releases = append(addons, o), append(releases, release)
	}
	if _, err := r.settle(ctx); err != nil {
		return nil, err
	}
	took, _, err := r.timed(ctx, install, func() (end time.Time, err error) {
		err = each(clusters, func(i int) error {
			if err := r.createCluster(ctx, clusterName(i), true); err != nil {
				return err
			}
			return r.setCluster(ctx, clusterName(i), metav1.ConditionTrue, "ManagedClusterAvailable")
		})
		for _, release := range releases {
			if err == nil {
				_, err = seen.last(ctx, release, clusters)
			}
		}
		return time.Now(), err
	})
	if err == nil {
		r.record(fmt.Sprintf("%d new clusters get %d add-ons each", clusters, n), seconds(took))
	}
	return addons, err
}

// upgrade returns what each service uses for it, and holds above idle afterwards.
func (g hubGroups) upgrade(ctx context.Context, o *rollout, idle map[string]cost) (map[string]cost, error) {
	before, err := g.cost()
	if err != nil {
		return nil, err
	}
	replicas := len(g.replicas[hubServices[0]])
	took, _, err := o.release(ctx, fmt.Sprint(upgrade, "-", replicas))
	if err != nil {
		return nil, err
	}
	g.record(fmt.Sprintf("upgrade of one add-on, replicas: %d", replicas), seconds(took))
	costs, err := g.cost()
	var all cost
	for name, after := range maps.Clone(costs) {
		costs[name] = cost{after.memory - idle[name].memory, after.cpu - before[name].cpu}
		all = cost{all.memory + costs[name].memory, all.cpu + costs[name].cpu}
	}
	costs[allServices] = all
	return costs, err
}

// timeReplacements restarts one replica in its place, and then stops it.
func (g hubGroups) timeReplacements(ctx context.Context, name string) error {
	replica := g.replicas[name][0]
	if err := replica.KeepAddress(); err != nil {
		return err
	}
	start := time.Now()
	replica.Kill()
	if err := replica.Start(); err != nil {
		return err
	}
	if err := replica.AwaitReady(ctx); err != nil {
		return err
	}
	g.record(name+": killed and restarted in place, until it serves", seconds(time.Since(start)))
	if err := g.awaitCalm(ctx); err != nil {
		return err
	}
	start = time.Now()
	err := replica.Process().Stop()
	g.record(name+": works on after SIGTERM, until the others serve", seconds(time.Since(start)))
	return err
}
