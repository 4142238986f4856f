// Package service puts addon-deploy together from its flags, its mode and its sources.
package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/addon"
	"pennant.dev/pennant/services/addon-deploy/internal/census"
	"pennant.dev/pennant/services/addon-deploy/internal/dependents"
	"pennant.dev/pennant/services/addon-deploy/internal/fleet"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/internal/reviser"
	"pennant.dev/pennant/services/addon-deploy/internal/strays"
	"pennant.dev/pennant/services/addon-deploy/internal/teardown"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const (
	minWorkSize = 1 << 10
	// maxWorkSize leaves room for a work's rules and status in etcd's 1.5 MiB.
	maxWorkSize = 1 << 20
)

// watcher is deployer.Watcher, which is where users find it described.
type watcher interface {
	Watch(ctx context.Context, svc *app.Service, changed func(config.Ref, telemetry.Cause)) error
}

// reader is a source of our own that shares the caches.
type reader interface{ Read(*hub.Hub) }

// Service is one add-on manager.
type Service struct {
	Name    string
	Sources []source.Source
	// Teardown makes it release the namespaces of clusters that are being deleted.
	// One program on a hub is enough for that.
	Teardown bool
	// Pinner, if set, makes it honour AddOnRollouts. A program with compiled-in add-ons has
	// none, as no revision can hold what is in its code.
	Pinner reviser.Pinner
}

type flags struct {
	workSizeLimit, maxRemovals int
	removalWindow              time.Duration
	registration               bool
}

// Main runs the service until it is told to stop, and exits.
func (s Service) Main() {
	var f flags
	app.Main(app.Definition{
		Name:    s.Name,
		Summary: "Renders add-ons into ManifestWorks, and judges their health from the feedback.",
		Role:    app.Hub,
		Workers: 16,
		Flags: func(set *pflag.FlagSet) {
			set.IntVar(&f.workSizeLimit, "work-size-limit", works.DefaultSizeLimit,
				"most bytes of manifests in one ManifestWork; a larger add-on is split")
			set.IntVar(&f.maxRemovals, "max-removals", 5,
				"most clusters that a cluster selector removes an add-on from within --removal-window without a confirmation")
			set.DurationVar(&f.removalWindow, "removal-window", time.Hour,
				"how long a removal by a cluster selector counts toward --max-removals")
			set.BoolVar(&f.registration, "registration", false,
				"issue hub credentials and RoleBindings to add-on agents that ask for them")
		},
		Validate: func(app.Mode) error { return errors.Join(f.validate(), validateSources(s.Sources)) },
		Setup:    func(ctx context.Context, svc *app.Service) error { return s.setup(ctx, svc, f) },
	})
}

// duties is what follows from the mode.
type duties struct {
	mode   mode.Mode
	policy fleet.Policy
	// placements says that stock's placements choose configs.
	placements bool
	// spareUnchanged says that nobody needs the latest config hashes on every work.
	spareUnchanged bool
	teardown       []teardown.Wait
}

// dutiesOf is the one place that asks for the mode.
func (s Service) dutiesOf(m app.Mode, f flags) duties {
	if m == app.Standalone {
		return duties{
			mode:           mode.Standalone{},
			spareUnchanged: true,
			policy:         fleet.Selecting{Sources: s.Sources, MaxRemovals: f.maxRemovals, RemovalWindow: f.removalWindow},
			teardown:       []teardown.Wait{teardown.Hooks, teardown.Dependents, teardown.Agent},
		}
	}
	// Stock keeps its agent's rights until the works are gone.
	return duties{
		mode: mode.BesideStock{}, policy: fleet.Placed{Mode: mode.BesideStock{}},
		placements: true, teardown: []teardown.Wait{teardown.Hooks, teardown.Dependents},
	}
}

func (s Service) setup(ctx context.Context, svc *app.Service, f flags) error {
	duties := s.dutiesOf(svc.Mode, f)
	program, err := programDigest()
	if err != nil {
		return fmt.Errorf("reading the program's own file: %w", err)
	}
	h, err := hub.Watch(ctx, svc, s.Sources, duties.placements)
	if err != nil {
		return err
	}
	if s.Pinner != nil {
		if err := h.WatchRollouts(svc); err != nil {
			return err
		}
	}
	addons := addon.Setup(svc, h, addon.Options{
		Sources: s.Sources, Mode: duties.mode, Registration: f.registration, Program: program,
		Works: works.Options{SizeLimit: f.workSizeLimit, RolloutFeedback: true, SpareUnchanged: duties.spareUnchanged},
	})
	fleet.Setup(svc, h, duties.policy)
	dependents.Setup(svc, h, duties.mode)
	strays.Setup(svc, h)
	if err := census.Setup(svc, h, duties.placements); err != nil {
		return err
	}
	if s.Teardown {
		teardown.Setup(svc, duties.teardown...)
	}
	changed := addons.SourceChanged
	if s.Pinner != nil {
		svc.Shard.Declare(api.AbilityRollouts)
		revisions := reviser.Setup(svc, h, duties.mode, s.Sources, s.Pinner)
		changed = func(ref config.Ref, cause telemetry.Cause) {
			addons.SourceChanged(ref, cause)
			revisions.ConfigChanged(ref, cause)
		}
	}
	for _, src := range s.Sources {
		if r, ok := src.(reader); ok {
			r.Read(h)
		}
		if w, ok := src.(watcher); ok {
			if err := w.Watch(ctx, svc, changed); err != nil {
				return err
			}
		}
	}
	return nil
}

// programDigest hashes the executable. A version would not do, as a program with
// compiled-in add-ons need not have one.
func programDigest() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (f flags) validate() error {
	switch {
	case f.workSizeLimit < minWorkSize || f.workSizeLimit > maxWorkSize:
		return fmt.Errorf("--work-size-limit must be between %d and %d", minWorkSize, maxWorkSize)
	case f.maxRemovals < 0:
		return fmt.Errorf("--max-removals must not be negative, and is %d", f.maxRemovals)
	case f.removalWindow < 0:
		return fmt.Errorf("--removal-window must not be negative, and is %s", f.removalWindow)
	}
	return nil
}

func validateSources(sources []source.Source) error {
	for _, src := range sources {
		description := src.Describe()
		if description.AddOn == "" && len(description.Configs) == 0 {
			return fmt.Errorf("the source %T names neither an add-on nor a config kind", src)
		}
		switch description.Health.Type {
		case "", source.ProbeLease, source.ProbeNone, source.ProbeWork, source.ProbeDeployments, source.ProbeWorkloads:
		default:
			return fmt.Errorf("the source %T has the unknown prober %q", src, description.Health.Type)
		}
	}
	return nil
}
