// Command addon-deploy runs on the hub. It renders each add-on into ManifestWorks,
// runs its pre-delete hooks, and judges its health from the works' feedback.
package main

import (
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CA certificates, and registries need them.

	"pennant.dev/pennant/services/addon-deploy/builtin"
	"pennant.dev/pennant/services/addon-deploy/deployer"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/keeper"
)

func main() {
	deployer.Main("addon-deploy", keeper.Attach(builtin.Sources())...)
}
