package command

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/add"
	"pennant.dev/pennant/cli/internal/inputs"
	"pennant.dev/pennant/cli/internal/screen"
)

func (s *session) add() *cobra.Command {
	command := &cobra.Command{
		Use:   "add NAME --chart REF --selector SELECTOR",
		Short: "Make an add-on of a Helm chart",
		Long: `Make an add-on of a Helm chart, rendered on each cluster that the selector matches.
Run it again with another version or other values to change the add-on. As with
Helm, the values given replace all that were given before.

The values are stored in the AddOnChart, for all who may read that. Keep passwords
in a Secret, and name it in the AddOnChart's valuesFrom.`,
		Example: `  kubectl pennant add web --chart oci://registry.example/charts/web --version 1.2.0 --selector env=prod -f values.yaml
  kubectl pennant add web --chart ./charts/web --selector '' --set replicas=2 --waves 'canary:ring=canary;staging:env=staging'
  kubectl pennant add web --chart web --repo https://charts.example --version 1.2.0 --selector env --dry-run -o yaml > web.yaml`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	r, flags := add.Request{Values: add.Values{Stdin: s.in}}, command.Flags()
	flags.StringVar(&r.Chart.Ref, "chart", "", "oci://host/path/chart, https://host/repository/chart, a folder, an archive, or with --repo a name")
	flags.StringVar(&r.Chart.Repository, "repo", "", "the address of the chart's repository")
	flags.StringVar(&r.Chart.Version, "version", "", "the exact version of the chart")
	flags.StringVar(&r.Chart.SecretName, "credentials", "", "a Secret in addon-deploy's namespace with the registry's credentials")
	flags.BoolVar(&r.Chart.PlainHTTP, "plain-http", false, "reach the registry without TLS")
	flags.StringVarP(&r.Selector, "selector", "l", "", "the labels of the clusters that get the add-on, such as env=prod; '' is all")
	flags.StringVarP(&r.Namespace, "namespace", "n", "", "the release's namespace on each cluster (default: NAME)")
	flags.StringSliceVarP(&r.Values.Files, "values", "f", nil, "files of values; - is standard input")
	flags.StringArrayVar(&r.Values.Set, "set", nil, "values as for Helm: a.b=1,c=two")
	flags.StringArrayVar(&r.Values.SetString, "set-string", nil, "values that stay text")
	flags.StringArrayVar(&r.Values.SetJSON, "set-json", nil, "values in JSON: a='{\"b\": 1}'")
	flags.StringArrayVar(&r.Waves, "waves", nil, "roll changes out in these waves, each [NAME:]SELECTOR, with semicolons between them")
	flags.StringSliceVar(&r.DependsOn, "depends-on", nil, "add-ons that must run on a cluster first")
	flags.BoolVar(&r.TakeOver, "take-over", false, "take over a Helm release of this name, and objects that exist already")
	dryRun := flags.Bool("dry-run", false, "print the objects, and ask nothing of the hub")
	hubNamespace := flags.String("hub-namespace", "", "addon-deploy's namespace (default: found on the hub, or with --dry-run "+inputs.UsualNamespace+")")
	out := outputFlag(command, "yaml", "json")

	command.RunE = func(command *cobra.Command, args []string) error {
		if r.Name = args[0]; r.Chart.Ref == "" || !flags.Changed("selector") {
			return usageError(command, errors.New("--chart and --selector are required"))
		}
		r.HubNamespace = func() (string, error) {
			if *hubNamespace != "" || *dryRun {
				return cmp.Or(*hubNamespace, inputs.UsualNamespace), nil
			}
			h, err := s.connect()
			if err != nil {
				return "", err
			}
			return inputs.DeployerNamespace(command.Context(), h)
		}
		objects, err := r.Objects()
		if err != nil {
			return err
		}
		s.warn(r.Values.Warnings())
		if !*dryRun {
			h, err := s.connect()
			if err != nil {
				return err
			}
			if err := add.Apply(command.Context(), h, objects); err != nil {
				return err
			}
			s.warn(add.Warnings(command.Context(), h, r.Selector))
		}
		if *dryRun || out.machine() {
			return out.printObjects(s.out, objects)
		}
		s.out.Say(screen.Plain.Text(fmt.Sprintf("The hub has the add-on %s. To follow it: kubectl pennant rollout status %[1]s", r.Name)))
		return nil
	}
	return command
}
