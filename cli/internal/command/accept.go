package command

import (
	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/membership"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
)

func (s *session) accept() *cobra.Command {
	command := &cobra.Command{
		Use:   "accept",
		Short: "Accept a cluster that has joined with a token, or that was cut off",
		Long: `Accept a cluster that has joined with a token, or that was cut off. It gets its
rights on the hub, and then its add-ons. "kubectl pennant status" lists those that wait.`,
		Example: "  kubectl pennant accept edge1",
	}
	scope := s.target(command, aCluster)
	id := command.Flags().String("cluster-id", "", "accept it only if this is the UID of its kube-system namespace")
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		was, err := membership.Accept(command.Context(), h, scope.Cluster, *id)
		if err != nil {
			return err
		}
		outcome := "is accepted"
		if was.Spec.HubAcceptsClient {
			outcome = "was already accepted"
		}
		if sign := api.SecondHolder(was); sign != "" {
			s.warn([]string{"Its identity has a second holder: " + sign + "."})
		}
		s.out.Say(screen.Good, screen.Plain.Textf(" %s %s.", scope.Cluster, outcome))
		return nil
	}
	return command
}

func (s *session) revoke() *cobra.Command {
	command := &cobra.Command{
		Use:   "revoke",
		Short: "End a cluster's identity for good, and keep its add-ons",
		Long: `End a cluster's identity for good: its tokens, its key, its way back and its
add-ons' tokens. The hub keeps its labels and add-ons, and its workloads keep running.

To cut a cluster off only for a while, set spec.hubAcceptsClient to false.`,
		Example: "  kubectl pennant revoke edge1 --yes",
	}
	scope, c := s.target(command, aCluster), consentFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		plan, err := membership.PlanRevocation(command.Context(), h, scope.Cluster)
		if err != nil {
			return err
		}
		page := &screen.Page{}
		page.Prose(screen.Plain.Textf("%s will lose every credential for this hub. Its workloads stay. To come back, it needs a token from:", scope.Cluster))
		page.Suggest("kubectl pennant token create --accept --cluster " + scope.Cluster)
		return s.carryOut(command.Context(), c, page, plan.Run)
	}
	return command
}
