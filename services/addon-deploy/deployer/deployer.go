// Package deployer is addon-deploy as a library. A program that calls [Main] with
// its own [source.Source] is a complete add-on manager, with addon-deploy's
// flags, probes, metrics, traces and sharding.
package deployer

import (
	"context"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/service"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Watcher is a source whose output also depends on things that it watches or
// fetches itself.
type Watcher interface {
	source.Source

	// Watch registers the source's own caches and tasks with svc, before anything
	// starts. Calling changed renders again every add-on that uses a config; with
	// only a Namespace in the Ref, every add-on of that cluster; and with the zero
	// Ref, every add-on. It does not block.
	Watch(ctx context.Context, svc *app.Service, changed func(config.Ref, telemetry.Cause)) error
}

// Main deploys the add-ons of the given sources until it is told to stop, and
// exits. Replicas of one name share their work; programs of different names can
// run side by side, as long as no add-on has a source in both.
func Main(name string, sources ...source.Source) {
	service.Service{Name: name, Sources: sources}.Main()
}
