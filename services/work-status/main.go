// Command work-status tells the hub, as it happens, whether the objects of a
// cluster's ManifestWorks exist, what their feedback and condition rules say,
// and, for an add-on's objects, whether they are ready and why not.
package main

import (
	"context"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/services/work-status/internal/controller"
)

func main() {
	var f flags
	app.Main(app.Definition{
		Name:     "work-status",
		Summary:  "Report the availability, feedback and condition rules of a cluster's ManifestWorks.",
		Role:     app.Agent,
		Flags:    f.bind,
		Validate: f.validate,
		Setup: func(ctx context.Context, svc *app.Service) error {
			opts, err := f.options(svc.Mode)
			if err != nil {
				return err
			}
			return controller.Setup(ctx, svc, opts)
		},
	})
}
