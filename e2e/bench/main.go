// Command bench measures the built services on real API servers, beside the floor
// that a bare client sets and, if STOCK_OCM_BIN is set, beside stock OCM. It
// prints a Markdown table on standard output, and on standard error each figure
// as it is taken, with the requests and CPU time behind it. A missed target is a
// result: only a workload that cannot finish makes the command fail.
// docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/devfleet/stock"
)

// workload is one experiment. Each contender that it has a function for gets
// API servers of its own.
type workload struct {
	name                  string
	pennant, stock, floor func(context.Context, *rig) error
	targets               []target
	// hubFlags are added to those of the hub's API server.
	hubFlags []string
}

var workloads = []workload{works, deploy, staged, outage, replicas, crowded, shares, handover, storm, large, leases, fleet, charts, values, idle}

type options struct {
	scale    float64
	profiles string
	timeout  time.Duration
}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	pflag.Float64Var(&o.scale, "scale", 1, "Multiplies the numbers of works and clusters, and the idle time")
	pflag.StringVar(&o.profiles, "profiles", "", "Folder for CPU and heap profiles of Pennant's services and the API servers")
	pflag.DurationVar(&o.timeout, "timeout", 15*time.Minute, "Time that one contender may take for one workload")
	pflag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: bench [flags] [workload...]\n\nWorkloads: %s\n\nFlags:\n%s", names(), pflag.CommandLine.FlagUsages())
	}
	pflag.Parse()
	if err := run(o, pflag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, wanted []string) error {
	chosen, err := choose(wanted)
	if err != nil {
		return err
	}
	if !(o.scale > 0) {
		return fmt.Errorf("--scale cannot be %v: use a number above 0, such as 0.1", o.scale)
	}
	if err := stock.Isolate(); err != nil {
		return err
	}
	_, noStock := stock.Find()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	debug.SetGCPercent(400) // etcd runs in this process.

	printHeading(os.Stdout, describeMachine(), o.scale)
	var failures []error
	for _, w := range chosen {
		if noStock != nil {
			w.stock = nil
		}
		results := &results{}
		failures = append(failures, w.run(ctx, o, results))
		results.print(os.Stdout, w.name, w.targets)
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

func (w workload) run(ctx context.Context, o options, results *results) error {
	var failures []error
	for who, measure := range []func(context.Context, *rig) error{byPennant: w.pennant, byStock: w.stock, byFloor: w.floor} {
		if measure == nil || ctx.Err() != nil {
			continue
		}
		r := &rig{options: o, workload: w.name, contender: contender(who), results: results, hubFlags: w.hubFlags}
		if err := r.run(ctx, measure); err != nil {
			r.logf("failed: %v", err)
			failures = append(failures, fmt.Errorf("%s, %s: %w", w.name, r.contender, err))
		}
	}
	return errors.Join(failures...)
}

func choose(wanted []string) (chosen []workload, _ error) {
	if len(wanted) == 0 {
		return workloads, nil
	}
	for _, name := range wanted {
		i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q: choose from %s", name, names())
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

func names() string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return strings.Join(names, ", ")
}
