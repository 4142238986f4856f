package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/stock"
)

const (
	// tunedQPS lifts stock's limit of 50, so that its rate limiter is not the peer.
	tunedQPS = 2000
	// clientWorkers is how many writes the benchmark's own client makes at once.
	clientWorkers = 8
)

// rig is one contender's run of one workload, on a fleet of its own.
type rig struct {
	options
	workload  string
	contender contender
	results   *results
	hubFlags  []string

	fleet        *devfleet.Fleet
	hub, managed *devfleet.Server
	audit        *audit
	// ocm is set when the contender is stock.
	ocm *stock.OCM
	// services are those of Pennant that have been started.
	services []*devfleet.Service
	fail     context.CancelCauseFunc
}

func (r *rig) run(ctx context.Context, measure func(context.Context, *rig) error) (err error) {
	if r.fleet, err = devfleet.Start(devfleet.Options{}); err != nil {
		return err
	}
	defer r.fleet.Close()
	if r.contender == byStock {
		if r.ocm, err = stock.New(r.fleet, stock.Options{QPS: tunedQPS}); err != nil {
			return err
		}
		defer r.ocm.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	ctx, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil)

	if r.audit, err = newAudit(r.fleet.Dir); err != nil {
		return err
	}
	if r.ocm != nil {
		r.hub, err = r.ocm.StartHub(ctx, "hub", r.serverFlags("hub")...)
	} else {
		r.hub, err = r.fleet.StartServer(ctx, devfleet.ServerOptions{Name: "hub", CRDs: devfleet.HubCRDs(), Args: append(r.serverFlags("hub"), r.hubFlags...)})
	}
	if err != nil {
		return err
	}
	return measure(ctx, r)
}

func (r *rig) serverFlags(name string) []string {
	return append(r.audit.flags(name), fmt.Sprint("--profiling=", r.profiles != ""))
}

// startManaged starts the one managed cluster that has an API server.
func (r *rig) startManaged(ctx context.Context) (err error) {
	options := devfleet.ServerOptions{Name: managedName, CRDs: devfleet.ManagedCRDs(), Args: r.serverFlags(managedName)}
	if r.ocm != nil {
		options.CRDs = stock.ManagedCRDs()
	}
	if r.managed, err = r.fleet.StartServer(ctx, options); err != nil {
		return err
	}
	if r.contender == byFloor {
		if err := r.hub.EnsureNamespace(ctx, managedName); err != nil {
			return err
		}
	}
	return r.managed.EnsureNamespace(ctx, addonNamespace)
}

// supervise ends the run if a process ends, rather than at the timeout.
func (r *rig) supervise(p *process.Process) {
	go func() {
		<-p.Done()
		r.fail(p.Check())
	}()
}

// sized scales a number of objects.
func (r *rig) sized(n int) int { return max(1, int(math.Round(float64(n)*r.scale))) }

func (r *rig) record(figure string, q quantity) {
	r.results.set(figure, r.contender, q)
	r.logf("%s: %s", figure, q)
}

// recordEach records requests for each of n objects. The floor's are the
// benchmark's own, which are not counted.
func (r *rig) recordEach(figure string, requests, n int) {
	if r.contender != byFloor {
		r.record(figure, number(math.Round(100*float64(requests)/float64(n))/100))
	}
}

func (r *rig) logf(format string, args ...any) {
	log.Printf("%s, %s: %s", r.workload, r.contender, fmt.Sprintf(format, args...))
}

// timed returns how long it took from the start of act to the moment that act
// returns, and the requests made until the contender fell quiet after that.
func (r *rig) timed(ctx context.Context, phase string, act func() (time.Time, error)) (time.Duration, requests, error) {
	if _, err := r.audit.take(); err != nil {
		return 0, nil, err
	}
	stopProfiles := r.profile(ctx, phase)
	before, start := cpuSeconds(), time.Now()
	end, err := act()
	spent := cpuSeconds()
	stopProfiles()
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", phase, err)
	}
	for name := range spent {
		spent[name] -= before[name]
	}
	r.logf("%s: CPU: %s", phase, largestFirst(spent, "%.2f s %s"))
	made, err := r.settle(ctx)
	if r.contender != byFloor {
		r.logf("%s: requests: %s", phase, largestFirst(made, "%d %s"))
	}
	return end.Sub(start), made, err
}

// settle waits until the contender has stopped writing, and returns its requests
// since the last count. Reads do not hold it up: stock's agents never stop reading.
func (r *rig) settle(ctx context.Context) (requests, error) {
	const quiet = 2 * time.Second
	all := requests{}
	for lastWrite := time.Now(); time.Since(lastWrite) < quiet; {
		if err := sleepUntil(ctx, time.Now().Add(quiet/8)); err != nil {
			return nil, fmt.Errorf("waiting for writes to stop: %w", err)
		}
		made, err := r.audit.take()
		if err != nil {
			return nil, err
		}
		if made.writes() > 0 {
			lastWrite = time.Now()
		}
		for kind, n := range made {
			all[kind] += n
		}
	}
	return all, nil
}

// each calls do for 0 to n-1, clientWorkers at a time.
func each(n int, do func(i int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(clientWorkers)
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func sleepUntil(ctx context.Context, t time.Time) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(t)):
		return nil
	}
}
