package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/files"
	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/preview"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// previewing is what render and diff share.
type previewing struct {
	paths     *[]string
	sizeLimit *int
	load      func(context.Context) (*preview.Preview, error)
}

// previewFlags adds their flags, and returns what acts on them.
func (s *session) previewFlags(command *cobra.Command, scope *fleet.Scope) previewing {
	paths := command.Flags().StringSliceP("filename", "f", nil, "files or folders whose objects stand in for the hub's; - is standard input")
	sizeLimit := command.Flags().Int("work-size-limit", works.DefaultSizeLimit, "the value of addon-deploy's flag of this name")
	managed := &connection{}
	command.Flags().StringVar(&managed.overrides.CurrentContext, "managed-context", "", "the kubeconfig context of the cluster, to render a chart with renderOn: Cluster against it")
	command.Flags().StringVar(&managed.kubeconfig, "managed-kubeconfig", "", "the kubeconfig file of that cluster (default: the hub's)")
	completeFlag(command, "managed-context", func() []string { return s.managed(*managed).contexts() })
	return previewing{paths, sizeLimit, func(ctx context.Context) (*preview.Preview, error) {
		objects, err := files.Read(*paths, s.in)
		if err != nil {
			return nil, err
		}
		h, err := s.connect()
		if err != nil {
			return nil, err
		}
		p, err := preview.Load(ctx, h, *scope, objects, *sizeLimit)
		if err != nil || managed.kubeconfig+managed.overrides.CurrentContext == "" {
			return p, err
		}
		config, err := s.managed(*managed).config()
		if err != nil {
			return nil, fmt.Errorf("for the managed cluster: %w", err)
		}
		return p, p.Against(config)
	}}
}

func (s *session) diff() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff",
		Short: "Show what would change, and which pods would restart",
		Long: `Compare what an add-on would give its clusters with what they were sent, and say
which pods would restart. It changes nothing, and hides the values of Secrets.

With files, it shows what applying them would do. Without, it shows what a pause
is holding back or, if stock OCM deploys the add-on, whether Pennant can adopt it.

Exits with 1 if anything would change, or if the add-on cannot be adopted.`,
		Example: `  kubectl pennant diff hello -f addon.yaml
  kubectl pennant diff cluster1/hello`,
	}
	scope, out := s.target(command, addOnAnywhere), outputFlag(command, "json", "yaml", "wide")
	selectorFlag(command, &scope.Selector)
	load := s.previewFlags(command, scope).load
	command.RunE = func(command *cobra.Command, _ []string) error {
		p, err := load(command.Context())
		if err != nil {
			return err
		}
		report, err := p.Diff(command.Context())
		if err != nil {
			return err
		}
		defer s.warn(report.Warnings)
		if err := out.print(s.out, report, func() *screen.Page { return report.Draw(out.wide()) }); err != nil {
			return err
		}
		if report.Failed() && report.Adoption == nil {
			return errors.New("the add-on cannot be rendered for every cluster")
		}
		return answer(!report.Changed && (report.Adoption == nil || report.Adoption.Possible))
	}
	return command
}
