// Package deployer is addon-deploy as a library. A program that calls [Main] with
// its own [source.Source] is a complete add-on manager, with addon-deploy's
// flags, probes, metrics, traces and sharding.
package deployer

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/controller"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const (
	minWorkSize = 1 << 10
	// maxWorkSize leaves room for a work's rules and status in etcd's 1.5 MiB.
	maxWorkSize = 1 << 20
)

// Watcher is a source whose output also depends on things that it watches or
// fetches itself.
type Watcher interface {
	source.Source

	// Watch registers the source's own caches and tasks with svc, before anything
	// starts. Calling changed renders again every add-on that uses a config; with
	// only a Namespace in the Ref, every add-on of that cluster; and with the zero
	// Ref, every add-on. It does not block.
	Watch(ctx context.Context, svc *app.Service, changed func(config.Ref, telemetry.Cause)) error
}

// Main deploys the add-ons of the given sources until it is told to stop, and
// exits. Replicas of one name share their work; programs of different names can
// run side by side, as long as no add-on has a source in both.
func Main(name string, sources ...source.Source) {
	options := controller.Options{Sources: sources}
	app.Main(app.Definition{
		Name:    name,
		Summary: "Renders add-ons into ManifestWorks, and judges their health from the feedback.",
		Role:    app.Hub,
		Workers: 16,
		Flags: func(flags *pflag.FlagSet) {
			flags.IntVar(&options.WorkSizeLimit, "work-size-limit", works.DefaultSizeLimit,
				"most bytes of manifests in one ManifestWork; a larger add-on is split")
			flags.IntVar(&options.MaxRemovals, "max-removals", 5,
				"most clusters that a cluster selector removes an add-on from at once without a confirmation")
			flags.BoolVar(&options.Registration, "registration", false,
				"issue hub credentials and RoleBindings to add-on agents that ask for them (beside-ocm only)")
		},
		Validate: func(mode app.Mode) error { return validate(mode, options) },
		Setup: func(ctx context.Context, svc *app.Service) error {
			options.Core = svc.Mode == app.Standalone
			c, err := controller.Setup(ctx, svc, options)
			if err != nil {
				return err
			}
			for _, src := range sources {
				if watcher, ok := src.(Watcher); ok {
					if err := watcher.Watch(ctx, svc, c.SourceChanged); err != nil {
						return err
					}
				}
			}
			return nil
		},
	})
}

func validate(mode app.Mode, options controller.Options) error {
	if options.Registration && mode == app.Standalone {
		return errors.New("--registration needs --mode=beside-ocm: only stock's registration agent requests the credentials")
	}
	if options.WorkSizeLimit < minWorkSize || options.WorkSizeLimit > maxWorkSize {
		return fmt.Errorf("--work-size-limit must be between %d and %d", minWorkSize, maxWorkSize)
	}
	if options.MaxRemovals < 0 {
		return fmt.Errorf("--max-removals must not be negative, and is %d", options.MaxRemovals)
	}
	for _, src := range options.Sources {
		description := src.Describe()
		if description.AddOn == "" && len(description.Configs) == 0 {
			return fmt.Errorf("the source %T names neither an add-on nor a config kind", src)
		}
		switch description.Health.Type {
		case "", source.ProbeLease, source.ProbeNone, source.ProbeWork, source.ProbeDeployments, source.ProbeWorkloads:
		default:
			return fmt.Errorf("the source %T has the unknown prober %q", src, description.Health.Type)
		}
	}
	return nil
}
