// Command clusterset-member joins a cluster to an Antrea ClusterSet: it announces
// the cluster to each leader, elects one of them, and reports in the set's status.
package main

import (
	"context"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/services/clusterset-member/internal/controller"
)

func main() {
	var options controller.Options
	app.Main(app.Definition{
		Name:     "clusterset-member",
		Summary:  "Joins this cluster to an Antrea ClusterSet, and keeps it announced to the set's leaders.",
		Role:     app.Member,
		Workers:  2,
		Flags:    options.Bind,
		Validate: func(app.Mode) error { return options.Validate() },
		Setup:    func(ctx context.Context, svc *app.Service) error { return controller.Setup(ctx, svc, options) },
	})
}
