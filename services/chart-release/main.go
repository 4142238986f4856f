// Command chart-release renders Helm charts on the managed cluster where they are
// installed, and runs them there as Helm releases.
package main

import (
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/services/chart-release/internal/controller"
)

func main() {
	app.Main(app.Definition{
		Name:    "chart-release",
		Summary: "Renders the charts of a managed cluster's ChartReleases, and runs them as Helm releases.",
		Role:    app.Agent,
		Workers: 16,
		Setup:   controller.Setup,
	})
}
