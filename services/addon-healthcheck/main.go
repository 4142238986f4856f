// Command addon-healthcheck marks the add-ons of a lost cluster Unknown. In
// standalone mode it also decides which clusters are lost, from their
// heartbeats, and mirrors add-on health into cluster labels.
package main

import (
	"context"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/services/addon-healthcheck/internal/feature"
	"pennant.dev/pennant/services/addon-healthcheck/internal/fleet"
	"pennant.dev/pennant/services/addon-healthcheck/internal/mark"
	"pennant.dev/pennant/services/addon-healthcheck/internal/pulse"
)

func main() {
	app.Main(app.Definition{
		Name:    "addon-healthcheck",
		Summary: "Marks the add-ons of a lost cluster Unknown, and judges cluster heartbeats.",
		Role:    app.Hub,
		Workers: 16,
		Setup:   setup,
	})
}

func setup(ctx context.Context, svc *app.Service) error {
	f, err := fleet.Watch(ctx, svc)
	if err != nil {
		return err
	}
	recorder := svc.Events(svc.Hub)
	marks := mark.Setup(svc, f, recorder)
	if svc.Mode == app.Standalone {
		pulse.Setup(svc, f, recorder)
		feature.Setup(svc, f, recorder, marks)
	}
	return nil
}
