// Command addon-deploy runs on the hub. It renders each add-on into ManifestWorks,
// runs its pre-delete hooks, and judges its health from the works' feedback.
package main

import (
	"pennant.dev/pennant/services/addon-deploy/builtin"
	"pennant.dev/pennant/services/addon-deploy/internal/keeper"
	"pennant.dev/pennant/services/addon-deploy/internal/service"
)

func main() {
	sources := keeper.Attach(builtin.Sources())
	service.Service{Name: "addon-deploy", Sources: sources, Teardown: true, Pinner: keeper.PinnerOf(sources)}.Main()
}
