package main

import (
	"context"
	"fmt"
	"time"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
)

const (
	// callDelay makes the replicas the limit. Without it, on a small host, one
	// replica saturates the API server and more of them can gain nothing.
	callDelay = 50 * time.Millisecond

	speedup = "4 replicas over 1, with 50 ms added to calls"
)

// replicas upgrades an add-on through a slow link, with one replica and with four.
var replicas = workload{
	name:    "replicas",
	pennant: func(ctx context.Context, r *rig) error { return measureReplicas(ctx, r, 1) },
	targets: []target{{figure: speedup, text: "at least 3.5x", met: atLeast, bound: 3.5}},
}

// crowded is replicas with enough workers for four replicas to fill a small host.
var crowded = workload{
	name:    "crowded",
	pennant: func(ctx context.Context, r *rig) error { return measureReplicas(ctx, r, 4) },
}

func measureReplicas(ctx context.Context, r *rig, workers int) error {
	o, err := r.prepareDeploy(ctx, "small")
	if err != nil {
		return err
	}
	options := r.serviceOptions("addon-deploy", fmt.Sprint("--workers=", workers))
	access, err := r.hub.Grant(ctx, options)
	if err != nil {
		return err
	}
	link, err := proxy.Start(access.URL, r.fleet.Certificate())
	if err != nil {
		return err
	}
	defer link.Close()
	access.URL = link.URL
	growTo := func(replicas int) error {
		for len(r.services) < replicas {
			if _, err := r.startService(ctx, options, devfleet.Kubeconfigs{Local: &access}); err != nil {
				return err
			}
		}
		if err := awaitGroup(ctx, r.services...); err != nil {
			return err
		}
		link.Reset() // It keeps every request's body.
		_, err := r.settle(ctx)
		return err
	}

	if err := growTo(1); err != nil {
		return err
	}
	if _, _, err := o.release(ctx, install); err != nil {
		return err
	}
	link.Inject(proxy.Delay(callDelay))
	one, _, err := o.release(ctx, "one-replica")
	if err != nil {
		return err
	}
	r.record(fmt.Sprint("upgrades a second, 1 replica, --workers=", workers), number(float64(o.clusters)/one.Seconds()))
	if err := growTo(4); err != nil {
		return err
	}
	four, _, err := o.release(ctx, "four-replicas")
	if err != nil {
		return err
	}
	r.record("the same, 4 replicas", number(float64(o.clusters)/four.Seconds()))
	r.record(speedup, times(one.Seconds()/four.Seconds()))
	return nil
}
