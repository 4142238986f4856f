// Package app is the one start-up path of every service: flags, logs, probes,
// metrics, tracing, clients, sharding, reloading credentials and clean shutdown.
// A service's main describes itself in a Definition and calls Main.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
	_ "golang.org/x/crypto/x509roots/fallback" // An image has no CA certificates, and hubs, registries and collectors may need them.

	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/libs/version"
)

// Role says where a service runs, which decides its flags and clients.
type Role int

const (
	// Hub services run on the hub.
	Hub Role = iota
	// Agent services run for one managed cluster, and also reach the hub.
	Agent
	// Member services run on any cluster, and have no mode.
	Member
	// Enroller services are Agents that get the hub's credential, and are not given it.
	Enroller
)

// forCluster reports whether a service runs for one managed cluster.
func (r Role) forCluster() bool { return r == Agent || r == Enroller }

// Definition describes a service.
type Definition struct {
	Name string
	// Summary is the first line of --help.
	Summary string
	Role    Role
	// Workers is the default of --workers, if not 8.
	Workers int
	// Flags, if set, binds the service's own flags.
	Flags func(*pflag.FlagSet)
	// Validate, if set, checks them before any file or server is touched.
	Validate func(Mode) error
	// Setup builds the service's caches and queues, and starts none of them.
	Setup func(context.Context, *Service) error
}

// Main runs the service until it is told to stop, and exits.
func Main(definition Definition) {
	options, err := parseFlags(definition, os.Args[1:], os.Stdout)
	if errors.Is(err, errAnswered) {
		os.Exit(0)
	} else if err != nil {
		exit(2, definition.Name, fmt.Errorf("%w (see %s --help)", err, definition.Name))
	}
	telemetry.StartLogging(options.logHandler(os.Stderr))
	if !options.profiling {
		runtime.MemProfileRate = 0 // Samples that nobody can read take a megabyte.
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills.
	err = run(ctx, definition, options)
	if ctx.Err() != nil {
		os.Exit(0)
	}
	if errors.Is(err, errCredentialsChanged) {
		err = restart()
	}
	exit(1, definition.Name, err)
}

// run returns why the service stopped.
func run(ctx context.Context, definition Definition, options *options) error {
	listener, err := listen(options)
	if err != nil {
		return err
	}
	defer listener.Close()
	svc := &Service{
		Name: definition.Name, ID: shard.IDAt(definition.Name, seatOf(listener)...),
		Mode: options.mode, ClusterName: options.clusterName, Workers: options.workers,
	}
	loaded, err := svc.connect(definition.Role, options)
	if err != nil {
		return err
	}
	stopTracing, err := telemetry.StartTracing(ctx, svc.Name, svc.ID)
	if err != nil {
		return err
	}
	defer stopTracing()
	if svc.Mode == Standalone {
		telemetry.CarryInOCMStatus()
	}
	defer serve(listener, options, svc).Close()
	slog.Info("serving", "address", listener.Addr().String(), "service", svc.Name, "version", version.Version, "replica", svc.ID)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(awaitChange(ctx, loaded)) }()
	go returnMemory(ctx)

	if err := definition.Setup(ctx, svc); err != nil && ctx.Err() == nil {
		return err
	}
	if ctx.Err() == nil {
		if svc.Mode == Standalone {
			svc.Go(svc.warnOfStock)
		}
		svc.checkVersions()
		svc.run(ctx)
	}
	slog.Info("stopped", "reason", context.Cause(ctx))
	return context.Cause(ctx)
}

func exit(code int, name string, err error) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", name, strings.ReplaceAll(err.Error(), "\n", "; "))
	os.Exit(code)
}
