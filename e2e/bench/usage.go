package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/prometheus/procfs"

	"pennant.dev/pennant/devfleet/process"
)

// memory is in bytes. Resident pages include those of the program's file, which
// the kernel can drop and replicas share; anonymous ones are the heap and stacks.
type memory struct{ resident, anonymous, peak uint64 }

// memoryOf adds up processes, and logs each.
func (r *rig) memoryOf(processes ...*process.Process) (memory, error) {
	return sumMemory(processes, func(program string, held memory) {
		r.logf("%s holds %s, %s of it anonymous, and held %s at most", program, megabytes(held.resident), megabytes(held.anonymous), megabytes(held.peak))
	})
}

func sumMemory(processes []*process.Process, each func(program string, held memory)) (sum memory, _ error) {
	for _, p := range processes {
		proc, err := procfs.NewProc(p.PID())
		if err != nil {
			return memory{}, errors.Join(p.Check(), err)
		}
		status, err := proc.NewStatus()
		if err != nil {
			return memory{}, err
		}
		each(programOf(proc), memory{status.VmRSS, status.RssAnon, status.VmHWM})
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
			spent[programOf(proc)] += stat.CPUTime()
		}
	}
	return spent
}

func programOf(proc procfs.Proc) string {
	path, _ := proc.Executable() // It is empty for a process that has just ended.
	return filepath.Base(path)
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
