package command

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/cli/internal/why"
)

func (s *session) status() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Sum up each add-on, and list only what is unhealthy",
		Long: `Sum up each add-on, and list only what is unhealthy or paused.

A fault that many clusters share is told once; -o wide tells it in full.
Exits with 1 if there is a problem.`,
		Example: `  kubectl pennant status
  kubectl pennant status hello -l env=prod --watch`,
	}
	scope, out := s.target(command, anyAddOn), outputFlag(command, "json", "yaml", "wide")
	selectorFlag(command, &scope.Selector)
	watch := command.Flags().BoolP("watch", "w", false, "follow the fleet until interrupted")
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		scope.Versions = out.machine() || out.wide()
		if *watch {
			return s.watchStatus(command.Context(), h, *scope, out)
		}
		snapshot, err := fleet.Read(command.Context(), h, *scope)
		if err != nil {
			return err
		}
		if err := snapshot.Check(); err != nil {
			return err
		}
		report := fleet.Summarize(snapshot)
		if err := out.print(s.out, report, func() *screen.Page { return report.Draw(snapshot, out.wide()) }); err != nil {
			return err
		}
		return answer(report.Healthy)
	}
	return command
}

// watchStatus redraws a terminal in place. Anything else gets a report for each change.
func (s *session) watchStatus(ctx context.Context, h *hub.Hub, scope fleet.Scope, out *output) error {
	var last *fleet.Report
	warned := false
	return fleet.Follow(ctx, h, scope, func(snapshot fleet.Snapshot, stale error) (bool, error) {
		report := fleet.Summarize(snapshot)
		if s.out.Terminal() && !out.machine() {
			page := &screen.Page{}
			if stale != nil {
				page.Prose(screen.Red.Text(outOfDate(h, stale)))
			} else {
				page.Line(screen.Faint.Text("Watching. Press Ctrl-C to stop."))
			}
			page.Gap()
			page.Append(report.Draw(snapshot, out.wide()))
			s.out.Redraw(page)
			return false, s.out.Err()
		}
		if stale != nil && !warned {
			s.warn([]string{outOfDate(h, stale)})
		}
		if warned = stale != nil; warned || reflect.DeepEqual(last, &report) {
			return false, nil
		}
		last = &report
		err := out.print(s.out, report, func() *screen.Page {
			page := &screen.Page{}
			page.Line(screen.Plain.Text("--- " + snapshot.Now.UTC().Format(time.RFC3339)))
			page.Append(report.Draw(snapshot, out.wide()))
			return page
		})
		return s.out.Err() != nil, err
	})
}

func outOfDate(h *hub.Hub, cause error) string {
	return "This is out of date, until the hub answers again: " + h.Explain(cause).Error()
}

func (s *session) why() *cobra.Command {
	command := &cobra.Command{
		Use:   "why",
		Short: "Find the first broken link behind an add-on's health",
		Long: `Draw the chain from a cluster's heartbeat, through an add-on's configs, works and
objects, to its verdict. Mark the first link that is broken, and say what to try.

Exits with 1 if a link is broken or still waited for.`,
		Example: `  kubectl pennant why cluster1/hello
  kubectl pennant why cluster1`,
	}
	scope, out := s.target(command, clusterOrAddOn), outputFlag(command, "json", "yaml", "wide")
	viewer := command.Flags().String("trace-viewer", "", "link to traces at this address: Jaeger's, or any with {traceId} in it (default $"+hub.TraceViewerVariable+")")
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		h.TraceViewer = cmp.Or(*viewer, h.TraceViewer)
		evidence, err := why.Gather(command.Context(), h, scope.Cluster, scope.AddOn)
		if err != nil {
			return err
		}
		report := why.Explain(evidence)
		if err := out.print(s.out, report, func() *screen.Page { return report.Draw(evidence.Now, out.wide()) }); err != nil {
			return err
		}
		return answer(report.Healthy)
	}
	return command
}
