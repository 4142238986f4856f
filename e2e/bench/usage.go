package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/prometheus/procfs"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
)

// memory is in bytes. Resident pages include those of the program's file, which
// the kernel can drop and replicas share; anonymous ones are the heap and stacks.
type memory struct{ resident, anonymous, peak uint64 }

// memoryOf adds up processes, and logs each.
func (r *rig) memoryOf(processes ...*process.Process) (sum memory, _ error) {
	for _, p := range processes {
		proc, err := procfs.NewProc(p.PID())
		if err != nil {
			return memory{}, errors.Join(p.Check(), err)
		}
		status, err := proc.NewStatus()
		if err != nil {
			return memory{}, err
		}
		r.logf("%s holds %s, %s of it anonymous, and held %s at most",
			status.Name, megabytes(status.VmRSS), megabytes(status.RssAnon), megabytes(status.VmHWM))
		sum = memory{sum.resident + status.VmRSS, sum.anonymous + status.RssAnon, sum.peak + status.VmHWM}
	}
	return sum, nil
}

func (r *rig) recordPeak(figure string, p *process.Process) error {
	held, err := r.memoryOf(p)
	if err == nil {
		r.record(figure, megabytes(held.peak))
	}
	return err
}

// cpuSeconds returns the CPU time of this process and its children, by program.
func cpuSeconds() map[string]float64 {
	spent := map[string]float64{}
	all, _ := procfs.AllProcs() // These times only explain a figure, so a gap does no harm.
	for _, proc := range all {
		switch stat, err := proc.Stat(); {
		case err != nil:
		case stat.PID == os.Getpid():
			spent["etcd and the benchmark"] += stat.CPUTime()
		case stat.PPID == os.Getpid():
			spent[stat.Comm] += stat.CPUTime()
		}
	}
	return spent
}

// profile saves profiles of the running services until stop is called. A CPU
// profile cannot be ended early, so it takes short ones, which pprof merges.
func (r *rig) profile(ctx context.Context, phase string) (stop func()) {
	if r.profiles == "" {
		return func() {}
	}
	save := func(service *devfleet.Service, name, page string) bool {
		data, err := service.Fetch(ctx, "/debug/pprof/"+page)
		if err == nil {
			dir := filepath.Join(r.profiles, r.workload, phase, service.Name)
			err = errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name+".pprof"), []byte(data), 0o644))
		}
		if err != nil {
			r.logf("no profile of %s: %v", service.Name, err)
		}
		return err == nil
	}
	running, finish := context.WithCancel(ctx)
	var profilers sync.WaitGroup
	for _, service := range r.services {
		profilers.Go(func() {
			for i := 0; running.Err() == nil; i++ {
				if !save(service, fmt.Sprint("cpu-", i), "profile?seconds=2") {
					return
				}
			}
			save(service, "heap", "heap")
		})
	}
	return func() {
		finish()
		profilers.Wait()
	}
}

func describeMachine() string {
	text := fmt.Sprintf("%d cores", runtime.NumCPU())
	if fs, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := fs.CPUInfo(); err == nil && len(cpus) > 0 {
			text += " of " + cpus[0].ModelName
		}
		if load, err := fs.LoadAvg(); err == nil {
			text += fmt.Sprintf(", load %.1f at the start", load.Load1)
		}
	}
	return text + ", " + runtime.Version() + "."
}
