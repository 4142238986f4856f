package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/inputs"
	"pennant.dev/pennant/cli/internal/pause"
	"pennant.dev/pennant/cli/internal/rollout"
	"pennant.dev/pennant/cli/internal/screen"
)

func (s *session) rollout() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Wait until an add-on's latest version runs on every cluster",
		Long: `Wait until an add-on's latest version runs, and is available, on every cluster.

Exits with 1 once some clusters have failed and no other is waited for, and with 3
when the time is up. Either way it names the clusters.

For an add-on that has an AddOnRollout, it draws the waves, and also exits with 1
once the rollout has halted or is undone.`,
		Example: `  kubectl apply -f addon.yaml && kubectl pennant rollout status hello --timeout 5m`,
	}
	scope, out, limit := s.target(command, addOnAnywhere), outputFlag(command, "json", "yaml", "wide"), timeoutFlag(command, 10*time.Minute)
	selectorFlag(command, &scope.Selector)
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		var report rollout.Report
		err = limit.within(command.Context(), func(ctx context.Context) (err error) {
			report, err = s.followRollout(ctx, h, *scope, out)
			return err
		})
		if report.Result == "" || err != nil && !errors.Is(err, errTimeout) {
			return err
		}
		return cmp.Or(out.print(s.out, report, func() *screen.Page { return report.Conclusion(out.wide()) }), err, answer(report.Result == rollout.Complete))
	}
	parent := &cobra.Command{
		Use: "rollout", Short: "Follow and steer the rollout of an add-on", Args: cobra.ArbitraryArgs,
		RunE: func(parent *cobra.Command, args []string) error {
			if len(args) == 0 {
				return parent.Help()
			}
			return usageError(parent, fmt.Errorf("unknown command %q", args[0]))
		},
	}
	parent.AddCommand(command, s.history(), s.approve(), s.undo(), s.retryRollout())
	return parent
}

// followRollout returns the last report that it made, also with an error.
func (s *session) followRollout(ctx context.Context, h *hub.Hub, scope fleet.Scope, out *output) (last rollout.Report, err error) {
	store, shown, waves := inputs.New(h), "", rollout.Waves{Clients: h.Waves, Began: time.Now()}
	err = fleet.Follow(ctx, h, scope, func(snapshot fleet.Snapshot, stale error) (bool, error) {
		page := last.Bar(s.out.Terminal())
		if stale != nil {
			page.Prose(screen.Red.Text(outOfDate(h, stale)))
		} else {
			report, err := rollout.Measure(ctx, snapshot, store)
			if err = cmp.Or(snapshot.Check(), err, waves.Judge(ctx, &report, snapshot, store)); err != nil {
				return false, err
			}
			last, page = report, report.Bar(s.out.Terminal())
		}
		switch {
		case out.machine():
		case s.out.Terminal():
			last.Explain(page, false)
			s.out.Redraw(page)
		case page.String() != shown:
			shown = page.String()
			s.out.Print(page)
		}
		return last.Result != rollout.Progressing, nil
	})
	if s.out.Terminal() && !out.machine() && last.Result != "" {
		s.out.Print(last.Bar(false))
	}
	return last, err
}

func (s *session) pause() *cobra.Command {
	return s.pauseCommand(true, &cobra.Command{
		Use:   "pause",
		Short: "Stop changes from reaching an add-on",
		Long: `Stop changes from reaching an add-on, on every cluster or on some.

What is deployed keeps running, and its health is still reported. A change that
has already reached a cluster's works is still applied there.`,
		Example: `  kubectl pennant pause hello
  kubectl pennant pause cluster1/hello
  kubectl pennant pause hello -l env=prod`,
	})
}

func (s *session) resume() *cobra.Command {
	return s.pauseCommand(false, &cobra.Command{
		Use:   "resume",
		Short: "Let changes reach a paused add-on again",
		Long: `Let changes reach a paused add-on again.

Name it as it was paused: the fleet's brake and each cluster's are separate.
"kubectl pennant diff" shows beforehand what has piled up.`,
		Example: `  kubectl pennant resume hello`,
	})
}

func (s *session) pauseCommand(paused bool, command *cobra.Command) *cobra.Command {
	scope, out := s.target(command, addOnAnywhere), outputFlag(command, "json", "yaml")
	selectorFlag(command, &scope.Selector)
	changed, unchanged := "resumed", "was not paused"
	if paused {
		changed, unchanged = "paused", "was already paused"
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		result, err := pause.Set(command.Context(), h, *scope, paused)
		if err != nil && len(result.Changed) == 0 {
			return err
		}
		defer s.warn(result.Warnings)
		return cmp.Or(err, out.print(s.out, result, func() *screen.Page {
			page := &screen.Page{}
			if len(result.Changed) > 0 {
				page.Prose(screen.Good, screen.Plain.Textf(" %s %s on %s", scope.AddOn, changed, fleet.Where(result.Changed, 5)))
			}
			if len(result.Unchanged) > 0 {
				page.Prose(screen.Bullet, screen.Plain.Textf(" %s %s on %s", scope.AddOn, unchanged, fleet.Where(result.Unchanged, 5)))
			}
			return page
		}))
	}
	return command
}
