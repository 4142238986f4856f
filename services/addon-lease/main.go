// Command addon-lease reports the health of a managed cluster's add-ons to the
// hub, from their Leases. In standalone mode it also sends the cluster's
// heartbeat and reports on the cluster itself.
package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/services/addon-lease/internal/addons"
	"pennant.dev/pennant/services/addon-lease/internal/cluster"
	"pennant.dev/pennant/services/addon-lease/internal/verdict"
)

func main() {
	var policy verdict.Policy
	app.Main(app.Definition{
		Name:    "addon-lease",
		Summary: "Reports add-on health from Leases to the hub, and sends the cluster's heartbeat.",
		Role:    app.Agent,
		Flags: func(flags *pflag.FlagSet) {
			flags.DurationVar(&policy.Grace, "lease-grace", verdict.DefaultGrace, "How long after a renewal an add-on counts as available")
		},
		Validate: func(app.Mode) error {
			if _, err := verdict.ParseGrace(policy.Grace.String()); err != nil {
				return fmt.Errorf("--lease-grace: %w", err)
			}
			return nil
		},
		Setup: func(ctx context.Context, svc *app.Service) error { return setup(ctx, svc, policy) },
	})
}

func setup(ctx context.Context, svc *app.Service, policy verdict.Policy) error {
	if err := svc.Require(ctx, svc.Hub, kubeclient.ManagedClusters, kubeclient.ManagedClusterAddOns); err != nil {
		return err
	}
	policy.SoleWriter = svc.Mode == app.Standalone
	if !policy.SoleWriter && policy.Grace != verdict.DefaultGrace {
		slog.Warn("stock OCM's grace is always 5m, so its agent will overwrite some of our verdicts: leave out --lease-grace")
	}
	self, recorder := cluster.Watch(svc), svc.Events(svc.Hub)
	addons.Setup(ctx, svc, self, recorder, policy)
	if policy.SoleWriter {
		cluster.Setup(svc, self, recorder)
	}
	return nil
}
