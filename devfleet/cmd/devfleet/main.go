// Devfleet runs a hub and managed clusters on this machine, with all of
// Pennant's services on them.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"pennant.dev/pennant/libs/version"
)

const (
	// exitInterrupted is what a shell gives for Ctrl-C.
	exitInterrupted = 130
	maxClusters     = 20
)

func main() {
	klog.SetLogger(logr.Discard()) // The simulators' informers would talk over the demo.
	// Else "make demo | head" would die before it had cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	switch err := newCommand().ExecuteContext(ctx); {
	case err == nil:
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "\nInterrupted.")
		os.Exit(exitInterrupted)
	default:
		fmt.Fprintln(os.Stderr, "devfleet:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "devfleet",
		Short:             "Run a fleet of real API servers on this machine, with Pennant on it",
		Version:           version.Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
	})
	add := func(name, summary string, run func(context.Context) error) *cobra.Command {
		cmd := &cobra.Command{
			Use: name, Short: summary, Args: cobra.NoArgs, Hidden: summary == "",
			RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) },
		}
		root.AddCommand(cmd)
		return cmd
	}

	var b background
	add("demo", "Take add-ons through their life on a hub and two clusters, then clean up", runDemo)
	up := add("up", "Start a fleet, leave it running and print its kubeconfigs", b.up)
	down := add("down", "Stop the fleet that up started", b.down)
	serve := add("serve", "", b.serve)
	for _, cmd := range []*cobra.Command{up, down, serve} {
		cmd.Flags().StringVar(&b.dir, "dir", ".fleet", "folder for the fleet's kubeconfigs")
	}
	for _, cmd := range []*cobra.Command{up, serve} {
		cmd.Flags().IntVar(&b.clusters, "clusters", 2, "number of managed clusters")
	}
	serve.Flags().BoolVar(&b.colour, "colour", false, "style the progress report")
	up.PreRunE = func(*cobra.Command, []string) error {
		if b.clusters < 1 || b.clusters > maxClusters {
			return fmt.Errorf("--clusters must be from 1 to %d: each is an API server and six services", maxClusters)
		}
		return nil
	}
	return root
}

func wantsColour() bool {
	return term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
