package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/demo"
)

// background is a fleet that outlives the command that started it. "up" starts
// a detached "serve", which owns the fleet until "down" ends it.
type background struct {
	dir      string
	clusters int
	colour   bool
}

// The pipes from serve to up. It closes both once the fleet is ready or has failed.
const (
	progressFD = 3
	outcomeFD  = 4
	outcomeOK  = "ok"
)

func (b *background) up(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	progress, progressWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	outcome, outcomeWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	serve := exec.Command(self, "serve", "--dir", b.dir, "--clusters", strconv.Itoa(b.clusters), "--colour="+strconv.FormatBool(wantsColour()))
	serve.ExtraFiles = []*os.File{progressWriter, outcomeWriter}
	serve.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(serve.Start(), progressWriter.Close(), outcomeWriter.Close()); err != nil {
		return err
	}
	stopRelaying := context.AfterFunc(ctx, func() { _ = serve.Process.Signal(syscall.SIGTERM) })

	_, _ = io.Copy(os.Stdout, progress)
	said, _ := io.ReadAll(outcome)
	if stopRelaying() && string(said) == outcomeOK {
		return nil
	}
	if err := serve.Wait(); len(said) == 0 {
		return fmt.Errorf("the fleet ended while starting: %w", err)
	}
	return errors.New(string(said))
}

func (b *background) serve(ctx context.Context) (err error) {
	// Else the API servers would inherit the pipes, and hold them open.
	syscall.CloseOnExec(progressFD)
	syscall.CloseOnExec(outcomeFD)
	progress, outcome := os.NewFile(progressFD, "progress"), os.NewFile(outcomeFD, "outcome")
	defer func() {
		if err != nil {
			fmt.Fprint(outcome, err)
		}
	}()

	state, err := lockState(b.dir)
	if err != nil {
		return err
	}
	defer state.release()
	fleet, err := devfleet.Start(devfleet.Options{Progress: progress})
	if err != nil {
		return err
	}
	defer fleet.Close()
	stage, err := demo.Start(ctx, fleet, demo.Options{Clusters: b.clusters}, &demo.Narrator{Out: progress, Colour: b.colour})
	if err != nil {
		return err
	}
	if err := b.publish(progress, state, stage); err != nil {
		return err
	}
	fmt.Fprint(outcome, outcomeOK)
	_, _ = progress.Close(), outcome.Close()
	<-ctx.Done()
	return nil
}

// publish links the kubeconfigs and logs into the state folder, and says how to
// use them.
func (b *background) publish(out io.Writer, state *state, stage *demo.Stage) error {
	fmt.Fprint(out, "\nThe fleet is running. Its kubeconfigs:\n\n")
	var kubeconfigs []string
	for _, c := range append([]*demo.Cluster{stage.Hub}, stage.Clusters...) {
		path, err := state.link(c.Name+".kubeconfig", c.Kubeconfig)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  %-9s %s\n", c.Name, path)
		kubeconfigs = append(kubeconfigs, path)
	}
	logs, err := state.link("run", stage.Fleet.Dir)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, `
Try:

  export KUBECONFIG=%s
  kubectl apply -f examples/hello
  bin/kubectl-pennant status --watch

To see the fleet in a browser, open the address that this prints:

  bin/kubectl-pennant ui

Logs are in %s. To stop the fleet: make down
`, strings.Join(kubeconfigs, ":"), filepath.Join(logs, "*", "log"))
	return nil
}

func (b *background) down(ctx context.Context) error {
	pid, err := stateOwner(b.dir)
	if err != nil {
		return err
	}
	if pid == 0 {
		fmt.Println("No fleet is running.")
		return nil
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return fmt.Errorf("stopping process %d: %w", pid, err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = devfleet.Until(ctx, func(context.Context) error {
		owner, err := stateOwner(b.dir)
		if owner == pid {
			return fmt.Errorf("process %d is still running; the fleet will end if you kill it", pid)
		}
		return err
	})
	if err == nil {
		fmt.Println("The fleet has stopped.")
	}
	return err
}
