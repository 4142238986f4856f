package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
)

const (
	// handoverClusters is enough that each of two replicas is sure to own some.
	handoverClusters = 30

	afterStart = "start with no other Lease, slowest of 5"
	afterStop  = "hand-over after SIGTERM, slowest of 5"
	afterKill  = "hand-over after SIGKILL, slowest of 2"
	afterCrash = "killed and restarted in place, slowest of 5"
)

// handover times the gap in service when a replica of addon-healthcheck starts,
// stops, is killed or is restarted: from that moment until a change to every cluster is handled.
var handover = workload{
	name: "handover", pennant: measureHandover,
	targets: []target{
		{figure: afterStart, text: "within 1 s", met: atMost, bound: 1},
		{figure: afterStop, text: "within 1 s", met: atMost, bound: 1},
		{figure: afterKill, text: "within 15 s", met: atMost, bound: 15},
		{figure: afterCrash, text: "within 3 s", met: atMost, bound: 3},
	},
}

type handoverLoad struct {
	*rig
	seen   *observer
	rounds int
	// The replica that stays, and the one that comes and goes.
	steady, passing *devfleet.Service
}

func measureHandover(ctx context.Context, r *rig) error {
	h, err := newHandoverLoad(ctx, r)
	if err != nil {
		return err
	}
	stop := func() error { return h.passing.Process().Stop() }
	kill := func() error { h.passing.Kill(); return nil }
	join := func() error {
		if err := h.passing.Start(); err != nil {
			return err
		}
		return awaitGroup(ctx, h.steady, h.passing)
	}
	vacate := func() error {
		if h.steady.Process() == nil {
			return nil
		}
		return h.steady.Process().Stop()
	}
	if err := h.measure(ctx, afterStart, 5, vacate, h.steady.Start); err != nil {
		return err
	}
	if err := h.measure(ctx, afterStop, 5, join, stop); err != nil {
		return err
	}
	// The replica is killed as soon as it has joined, with all of its Lease to run.
	if err := h.measure(ctx, afterKill, 2, join, kill); err != nil {
		return err
	}
	if err := errors.Join(join(), h.passing.KeepAddress()); err != nil {
		return err
	}
	joined := func() error { return awaitGroup(ctx, h.steady, h.passing) }
	return h.measure(ctx, afterCrash, 5, joined, func() error { h.passing.Kill(); return h.passing.Start() })
}

func newHandoverLoad(ctx context.Context, r *rig) (*handoverLoad, error) {
	if err := r.createHealthy(ctx, handoverClusters, 1); err != nil {
		return nil, err
	}
	options := r.serviceOptions("addon-healthcheck")
	access, err := r.hub.Grant(ctx, options)
	if err != nil {
		return nil, err
	}
	h := &handoverLoad{rig: r}
	for _, replica := range []**devfleet.Service{&h.steady, &h.passing} {
		if *replica, err = r.fleet.NewService(options, devfleet.Kubeconfigs{Local: &access}); err != nil {
			return nil, err
		}
	}
	h.seen, err = r.observeAddons(ctx)
	return h, err
}

// measure records the longest gap that event causes.
func (h *handoverLoad) measure(ctx context.Context, figure string, rounds int, prepare, event func() error) error {
	var gaps []time.Duration
	for range rounds {
		if err := prepare(); err != nil {
			return err
		}
		h.rounds++
		reason, start := fmt.Sprint("Round", h.rounds), time.Now()
		var group errgroup.Group
		group.Go(event)
		group.Go(func() error {
			return each(handoverClusters, func(i int) error { return h.setCluster(ctx, clusterName(i), metav1.ConditionUnknown, reason) })
		})
		if err := group.Wait(); err != nil {
			return err
		}
		end, err := h.seen.last(ctx, reason, handoverClusters)
		if err != nil {
			return err
		}
		gaps = append(gaps, end.Sub(start))
	}
	h.record(figure, seconds(slices.Max(gaps)))
	return nil
}
