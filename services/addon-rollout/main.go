// Command addon-rollout runs on the hub. For each add-on that has an AddOnRollout, it
// decides which revision each cluster may have, wave by wave, and halts or undoes a
// revision that fails.
package main

import (
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/services/addon-rollout/internal/rollout"
)

func main() {
	app.Main(app.Definition{
		Name:    "addon-rollout",
		Summary: "Rolls add-ons out in waves, and halts or undoes a revision that fails.",
		Role:    app.Hub,
		Setup:   rollout.Setup,
	})
}
