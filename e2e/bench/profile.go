package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"pennant.dev/pennant/devfleet"
)

// fetchPage returns a page of a process, such as /debug/pprof/heap.
type fetchPage func(ctx context.Context, path string) (string, error)

// profile saves profiles of Pennant's services and the API servers until stop is called.
func (r *rig) profile(ctx context.Context, phase string) (stop func()) {
	if r.profiles == "" {
		return func() {}
	}
	processes := map[string]fetchPage{}
	for _, service := range r.services {
		processes[service.Name] = service.Fetch
	}
	for _, server := range []*devfleet.Server{r.hub, r.managed} {
		if server != nil {
			processes["kube-apiserver@"+server.Name] = func(ctx context.Context, path string) (string, error) {
				page, err := server.Kube.Discovery().RESTClient().Get().RequestURI(path).DoRaw(ctx)
				return string(page), err
			}
		}
	}
	done := make(chan struct{})
	var profilers sync.WaitGroup
	for name, fetch := range processes {
		profilers.Go(func() {
			dir := filepath.Join(r.profiles, r.workload, r.contender.String(), phase, name)
			if err := saveProfiles(ctx, dir, fetch, done); err != nil {
				r.logf("profiling %s: %v", name, err)
			}
		})
	}
	return func() {
		close(done)
		profilers.Wait()
	}
}

// saveProfiles takes short CPU profiles, which pprof merges, since a long one
// cannot be ended early. The heap's comes last.
func saveProfiles(ctx context.Context, dir string, fetch fetchPage, done <-chan struct{}) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	save := func(name, page string) error {
		data, err := fetch(ctx, "/debug/pprof/"+page)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name+".pprof"), []byte(data), 0o644)
	}
	for i := 0; ; i++ {
		if err := save(fmt.Sprint("cpu-", i), "profile?seconds=2"); err != nil {
			return err
		}
		select {
		case <-done:
			return save("heap", "heap")
		default:
		}
	}
}
