// Command work-apply applies a managed cluster's ManifestWorks, repairs their
// objects, and removes them again.
package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/services/work-apply/internal/controller"
)

func main() {
	var options controller.Options
	app.Main(app.Definition{
		Name:    "work-apply",
		Summary: "Applies a managed cluster's ManifestWorks, repairs their objects, and removes them again.",
		Role:    app.Agent,
		Workers: 16,
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&options.AgentID, "agent-id", "",
				"Marks this agent's AppliedManifestWorks; never change it (default: pennant-<cluster name>)")
			flags.DurationVar(&options.EvictAfter, "evict-after", 0,
				"Remove the objects of a work that has been missing from the hub for this long (default: never)")
		},
		Validate: func(mode app.Mode) error {
			if mode == app.BesideOCM {
				return errors.New("--mode cannot be beside-ocm: stock OCM's work agent applies works there, so leave work-apply out")
			}
			if options.EvictAfter < 0 {
				return errors.New("--evict-after cannot be negative: leave it out to never evict")
			}
			return nil
		},
		Setup: func(ctx context.Context, svc *app.Service) error { return controller.Setup(ctx, svc, options) },
	})
}
