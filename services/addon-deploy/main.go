// Command addon-deploy runs on the hub. It renders each add-on into ManifestWorks,
// runs its pre-delete hooks, and judges its health from the works' feedback.
package main

import (
	"pennant.dev/pennant/services/addon-deploy/builtin"
	"pennant.dev/pennant/services/addon-deploy/deployer"
)

func main() {
	deployer.Main("addon-deploy", builtin.Sources()...)
}
