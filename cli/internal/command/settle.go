package command

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/settle"
	"pennant.dev/pennant/libs/api"
)

func (s *session) settle() *cobra.Command {
	command := &cobra.Command{
		Use:   "settle",
		Short: "Choose between a restored hub's version and a cluster's",
		Long: `After a hub is restored or rebuilt, a cluster holds back an add-on that the hub would
change. Say whose version is to run, on every such cluster or on one.

With --use hub, the hub's is applied, and the objects that only the lost hub knew of are
removed. With --use cluster, the cluster's stays until you next change the add-on.

Exits with 1 if there is nothing to settle.`,
		Example: `  kubectl pennant settle database --use cluster
  kubectl pennant settle cluster1/database --use hub`,
	}
	scope, out := s.target(command, addOnAnywhere), outputFlag(command, "json", "yaml")
	selectorFlag(command, &scope.Selector)
	choices := []string{string(api.UseHub), string(api.UseCluster)}
	use := command.Flags().String("use", "", "whose version is to run: hub or cluster (required)")
	completeFlag(command, "use", func() []string { return choices })

	command.RunE = func(command *cobra.Command, _ []string) error {
		if !slices.Contains(choices, *use) {
			return usageError(command, errors.New("--use must be hub or cluster"))
		}
		h, err := s.connect()
		if err != nil {
			return err
		}
		result, err := settle.Holds(command.Context(), h, *scope, api.Choice(*use))
		if err == nil || len(result.Clusters) > 0 {
			err = errors.Join(err, out.print(s.out, result, result.Draw))
		}
		return cmp.Or(err, answer(len(result.Clusters) > 0))
	}
	return command
}
