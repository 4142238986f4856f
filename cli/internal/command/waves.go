package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/rollout"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/waves"
)

func (s *session) history() *cobra.Command {
	command := &cobra.Command{
		Use:   "history",
		Short: "List an add-on's revisions: what changed, when, and with what result",
		Long: `List the revisions of an add-on that has an AddOnRollout, oldest first: what
changed in each, when it was rolled out, and with what result.`,
		Example: `  kubectl pennant rollout history hello`,
	}
	scope, out := s.target(command, anAddOn), outputFlag(command, "json", "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		history, err := rollout.ReadHistory(command.Context(), h.Waves, scope.AddOn)
		if err != nil {
			return err
		}
		return out.print(s.out, history, func() *screen.Page { return history.Draw(h.Now()) })
	}
	return command
}

func (s *session) approve() *cobra.Command {
	command := &cobra.Command{
		Use:   "approve",
		Short: "Open a wave that needs approval",
		Long: `Open a wave that has approval: Manual, for the revision that is being rolled out.
The next revision, and a retry, need an approval of their own.

It takes the rights to get, create and patch the AddOnApproval of the add-on's name.`,
		Example: `  kubectl pennant rollout approve hello
  kubectl pennant rollout approve hello --wave prod --revision 7`,
	}
	wave := command.Flags().String("wave", "", "the wave to open, if not the one that awaits approval")
	revision := revisionFlag(command, "revision", "approve only if this is the revision that is being rolled out")
	return s.steer(command, rollout.Steered.Approved,
		func(ctx context.Context, clients waves.Clients, addon string) (rollout.Steered, error) {
			return rollout.Approve(ctx, clients, addon, *wave, int64(*revision))
		})
}

func (s *session) undo() *cobra.Command {
	command := &cobra.Command{
		Use:   "undo",
		Short: "Return an add-on's clusters to the last good revision",
		Long: `Return an add-on's clusters to the last good revision, all at once, with no approval.

In mid-rollout that is the revision before it. After a rollout it is the last earlier
one that passed every wave. No spec is edited: the next edit, or "retry", rolls out
again from the first wave.`,
		Example: `  kubectl pennant rollout undo hello
  kubectl pennant rollout undo hello --to-revision 5`,
	}
	to := revisionFlag(command, "to-revision", "the revision to return to, which must have passed every wave")
	return s.steer(command, rollout.Steered.Undone,
		func(ctx context.Context, clients waves.Clients, addon string) (rollout.Steered, error) {
			return rollout.Request(ctx, clients, addon, waves.Request{Action: waves.Undo, ToRevision: int64(*to)})
		})
}

func (s *session) retryRollout() *cobra.Command {
	command := &cobra.Command{
		Use:   "retry",
		Short: "Roll a halted or undone revision out again",
		Long: `Roll the newest revision out again, from the first wave, with fresh clocks. Waves
that need approval need it again.`,
		Example: `  kubectl pennant rollout retry hello`,
	}
	return s.steer(command, rollout.Steered.Retried,
		func(ctx context.Context, clients waves.Clients, addon string) (rollout.Steered, error) {
			return rollout.Request(ctx, clients, addon, waves.Request{Action: waves.Retry})
		})
}

func revisionFlag(command *cobra.Command, name, usage string) *uint32 {
	number := command.Flags().Uint32(name, 0, usage)
	completeFlag(command, name, func() []string { return nil })
	return number
}

// steer runs a command that changes the course of a rollout.
func (s *session) steer(command *cobra.Command, say func(rollout.Steered) string,
	run func(context.Context, waves.Clients, string) (rollout.Steered, error),
) *cobra.Command {
	scope, out, limit := s.target(command, anAddOn), outputFlag(command, "json", "yaml"), timeoutFlag(command, 30*time.Second)
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		var result rollout.Steered
		err = limit.within(command.Context(), func(ctx context.Context) (err error) {
			result, err = run(ctx, h.Waves, scope.AddOn)
			return err
		})
		if errors.Is(err, errTimeout) {
			return fmt.Errorf(`%w: a request that was sent stays, and is met once addon-rollout runs`, err)
		} else if err != nil {
			return err
		}
		return out.print(s.out, result, func() *screen.Page {
			page := &screen.Page{}
			page.Prose(screen.Good, screen.Plain.Text(" "+say(result)))
			if result.Irreversible != "" {
				page.Prose(screen.Warning, screen.Plain.Text(" "+result.Irreversible))
			}
			page.Line(screen.Plain.Text("To follow it: "), screen.Cyan.Text("kubectl pennant rollout status "+result.AddOn))
			return page
		})
	}
	return command
}
