package command

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/cli/internal/files"
	"pennant.dev/pennant/cli/internal/preview"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/services/addon-deploy/chart"
)

// defaultKubeVersion is the newest that Pennant is tested on.
const defaultKubeVersion = "v1.34.0"

func (s *session) render() *cobra.Command {
	command := &cobra.Command{
		Use:   "render",
		Short: "Show the objects that an add-on gives a cluster",
		Long: `Show the objects that an add-on gives a cluster, pre-delete hooks included.
It renders with addon-deploy's own code, from what the hub holds and from any
files given, and checks the objects against their schemas. It changes nothing,
and hides the values of Secrets.

With --offline it needs no hub, and the files stand in for everything. With no
argument, it then checks every add-on in them on every cluster in them.`,
		Example: `  kubectl pennant render cluster1/hello
  kubectl pennant render cluster1/hello -f addon.yaml
  kubectl pennant render cluster1/web --show-values
  kubectl pennant render --offline -f addons/ -f ci/clusters.yaml`,
	}
	scope := s.target(command, both)
	out, flags := outputFlag(command, "yaml", "json"), s.previewFlags(command, scope)
	offline := command.Flags().Bool("offline", false, "ask nothing of a hub")
	kubeVersion := command.Flags().String("kube-version", defaultKubeVersion, "with --offline, the Kubernetes version of a cluster that names none")
	showValues := command.Flags().Bool("show-values", false, "show a chart's values and where each comes from, in place of the objects")
	needsTarget := command.Args
	command.Args = func(command *cobra.Command, args []string) error {
		switch changed := command.Flags().Changed; {
		case !*offline && changed("kube-version"):
			return usageError(command, errors.New("--kube-version needs --offline"))
		case *offline && (!changed("filename") || changed("managed-context") || changed("managed-kubeconfig")):
			return usageError(command, errors.New("--offline needs files, and reaches no cluster"))
		case *offline && len(args) == 0 && !*showValues:
			return nil
		}
		return needsTarget(command, args)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, load := command.Context(), flags.load
		if *offline {
			objects, err := files.Read(*flags.paths, s.in)
			if err != nil {
				return err
			}
			fleet := preview.Offline{Objects: objects, KubeVersion: *kubeVersion, SizeLimit: *flags.sizeLimit}
			if len(args) == 0 {
				return s.checkAll(ctx, fleet, out)
			}
			load = func(ctx context.Context) (*preview.Preview, error) { return fleet.Load(ctx, *scope) }
		}
		p, err := load(ctx)
		if err != nil {
			return err
		}
		if *showValues {
			origins, err := p.Values(ctx)
			if err != nil {
				return err
			}
			return out.print(s.out, append([]chart.Origin{}, origins...), func() *screen.Page { return drawOrigins(origins) })
		}
		objects, warnings, err := p.Render(ctx)
		if err != nil {
			return err
		}
		defer s.warn(warnings)
		return out.printObjects(s.out, objects)
	}
	return command
}

func (s *session) checkAll(ctx context.Context, fleet preview.Offline, out *output) error {
	all, err := fleet.Check(ctx)
	if err != nil {
		return err
	}
	if err := out.print(s.out, all, func() *screen.Page { return drawChecked(all) }); err != nil {
		return err
	}
	if slices.ContainsFunc(all, func(c preview.Checked) bool { return c.Error != "" }) {
		return errors.New("not every add-on passes")
	}
	return nil
}

func drawChecked(all []preview.Checked) *screen.Page {
	page := &screen.Page{}
	for _, c := range all {
		name := path.Join(c.Cluster, c.AddOn)
		if c.Error == "" {
			page.Item(screen.Green.Text("✓"), screen.Plain.Text(name+": "+screen.Count(c.Objects, "object")))
		}
		for problem := range strings.Lines(c.Error) {
			page.Item(screen.Red.Text("✗"), screen.Plain.Text(name+": "+strings.TrimSpace(problem)))
		}
		for _, warning := range c.Warnings {
			page.Item(screen.Yellow.Text("!"), screen.Plain.Text(name+": "+warning))
		}
	}
	return page
}

func drawOrigins(origins []chart.Origin) *screen.Page {
	text := screen.Plain.Text
	rows := [][]screen.Span{{text("VALUE"), text("IS"), text("FROM")}}
	for _, origin := range origins {
		value, _ := json.Marshal(origin.Value) // It was parsed from JSON.
		if origin.Hidden {
			value = []byte("(hidden)")
		}
		rows = append(rows, []screen.Span{text(origin.Path), text(screen.Truncate(string(value), 60)), text(origin.From)})
	}
	page := &screen.Page{}
	page.Table(0, rows)
	return page
}

// printObjects prints a List in JSON, and otherwise a stream of YAML documents.
func (o *output) printObjects(to *screen.Screen, objects []*unstructured.Unstructured) error {
	items := make([]map[string]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	if o.format == "json" {
		return to.JSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}
	for _, item := range items {
		if err := to.YAML(item); err != nil {
			return err
		}
	}
	return nil
}
