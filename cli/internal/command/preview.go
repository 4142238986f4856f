package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/files"
	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/preview"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// previewFlags adds the flags that render and diff share, and returns the
// function that acts on them.
func (s *session) previewFlags(command *cobra.Command, scope *fleet.Scope) func(context.Context) (*preview.Preview, error) {
	paths := command.Flags().StringSliceP("filename", "f", nil, "files or folders whose objects stand in for the hub's; - is standard input")
	sizeLimit := command.Flags().Int("work-size-limit", works.DefaultSizeLimit, "the value of addon-deploy's flag of this name")
	return func(ctx context.Context) (*preview.Preview, error) {
		objects, err := files.Read(*paths, s.in)
		if err != nil {
			return nil, err
		}
		h, err := s.connect()
		if err != nil {
			return nil, err
		}
		return preview.Load(ctx, h, *scope, objects, *sizeLimit)
	}
}

func (s *session) render() *cobra.Command {
	command := &cobra.Command{
		Use:   "render",
		Short: "Show the objects that an add-on gives a cluster",
		Long: `Show the objects that an add-on gives a cluster, pre-delete hooks included.

It renders with addon-deploy's own code, from what the hub holds and from any
files given. It changes nothing, and hides the values of Secrets.`,
		Example: `  kubectl pennant render cluster1/hello
  kubectl pennant render cluster1/hello -f addon.yaml`,
	}
	out, load := outputFlag(command, "yaml", "json"), s.previewFlags(command, s.target(command, both))
	command.RunE = func(command *cobra.Command, _ []string) error {
		p, err := load(command.Context())
		if err != nil {
			return err
		}
		objects, warnings, err := p.Render(command.Context())
		if err != nil {
			return err
		}
		defer s.warn(warnings)
		items := make([]map[string]any, len(objects))
		for i, object := range objects {
			items[i] = object.Object
		}
		if out.format == "json" {
			return s.out.JSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
		}
		for _, item := range items {
			if err := s.out.YAML(item); err != nil {
				return err
			}
		}
		return nil
	}
	return command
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
	load := s.previewFlags(command, scope)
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
