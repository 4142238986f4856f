package command

import (
	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/retry"
)

func (s *session) retry() *cobra.Command {
	command := &cobra.Command{
		Use:   "retry",
		Short: "Run a chart's failed hook again",
		Long: `Run a chart's failed install or upgrade hook again, on every cluster where the add-on
has failed, or on one. Jobs that have succeeded do not run again.

Exits with 1 if the add-on has failed nowhere.`,
		Example: `  kubectl pennant retry cluster1/database
  kubectl pennant retry database -l env=prod`,
	}
	scope, out := s.target(command, addOnAnywhere), outputFlag(command, "json", "yaml")
	selectorFlag(command, &scope.Selector)
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		result, err := retry.Hooks(command.Context(), h, *scope)
		if err != nil {
			return err
		}
		if err := out.print(s.out, result, result.Draw); err != nil {
			return err
		}
		return answer(len(result.Clusters) > 0)
	}
	return command
}
