package main

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"pennant.dev/pennant/devfleet"
)

// hubGroups are the replicas of every hub service.
type hubGroups struct {
	*rig
	replicas map[string][]*devfleet.Service
}

// startHubGroups starts each service's replicas together, as a Deployment would.
func (r *rig) startHubGroups(ctx context.Context, replicas int) (hubGroups, error) {
	g := hubGroups{r, map[string][]*devfleet.Service{}}
	for _, name := range hubServices {
		options := r.serviceOptions(name)
		access, err := r.hub.Grant(ctx, options)
		if err != nil {
			return g, err
		}
		for range replicas {
			replica, err := r.fleet.NewService(options, devfleet.Kubeconfigs{Local: &access})
			if err != nil {
				return g, err
			}
			if err := replica.Start(); err != nil {
				return g, err
			}
			g.replicas[name] = append(g.replicas[name], replica)
		}
	}
	if err := g.awaitReady(ctx); err != nil {
		return g, err
	}
	return g, g.awaitCalm(ctx)
}

func (g hubGroups) awaitReady(ctx context.Context) error {
	for _, replicas := range g.replicas {
		if err := awaitGroup(ctx, replicas...); err != nil {
			return err
		}
		for _, replica := range replicas {
			if err := replica.AwaitReady(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitCalm waits for a second in which no service uses a tenth of a core.
func (g hubGroups) awaitCalm(ctx context.Context) error {
	for {
		before, failed := g.cost()
		waited := sleepUntil(ctx, time.Now().Add(time.Second))
		after, err := g.cost()
		calm := true
		for name := range after {
			calm = calm && after[name].cpu-before[name].cpu < 0.1
		}
		if err := errors.Join(failed, waited, err); calm || err != nil {
			return err
		}
	}
}

// cost counts anonymous memory, since replicas share the pages of their program's file.
func (g hubGroups) cost() (map[string]cost, error) {
	costs := map[string]cost{}
	for name, replicas := range g.replicas {
		for _, replica := range replicas {
			proc, err := procfs.NewProc(replica.Process().PID())
			if err != nil {
				return costs, errors.Join(replica.Process().Check(), err)
			}
			stat, failed := proc.Stat()
			status, err := proc.NewStatus()
			if err := errors.Join(failed, err); err != nil {
				return costs, err
			}
			costs[name] = cost{max(costs[name].memory, float64(status.RssAnon)), costs[name].cpu + stat.CPUTime()}
		}
	}
	return costs, nil
}

func (g hubGroups) stop() error {
	var stopping errgroup.Group
	for _, replicas := range g.replicas {
		for _, replica := range replicas {
			stopping.Go(replica.Process().Stop)
		}
	}
	return stopping.Wait()
}
