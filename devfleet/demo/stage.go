// Package demo sets up a hub and managed clusters with all of Pennant's services
// running, and takes the add-ons in examples/ through their life on them.
package demo

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/devfleet/traces"
)

const (
	namespace      = "pennant"
	addonNamespace = "open-cluster-management-agent-addon"
	mode           = "standalone"
	member         = "clusterset-member"
	enroller       = "cluster-identity"
)

var (
	hubServices = []string{"addon-deploy", "addon-healthcheck", "addon-rollout", "cluster-register"}
	agents      = []string{"work-apply", "work-status", "addon-lease", "chart-release"}
)

// Stage is a running fleet.
type Stage struct {
	Fleet    *devfleet.Fleet
	Hub      *Cluster
	Clusters []*Cluster

	options   Options
	collector *traces.Collector
}

// Cluster is the hub or a managed cluster, and the services that run on it.
type Cluster struct {
	*devfleet.Server
	Services []*devfleet.Service
}

// Options configure a Stage.
type Options struct {
	// Clusters is the number of managed clusters: cluster1, cluster2 and so on.
	Clusters int
	// Env is added to each service's environment.
	Env []string
	// Trace collects the services' spans, which Play needs.
	Trace bool
}

// Start sets the stage, and returns once every cluster is Available. Simulators
// run until ctx ends, and the rest until the fleet is closed.
func Start(ctx context.Context, fleet *devfleet.Fleet, options Options, n *Narrator) (*Stage, error) {
	for _, name := range slices.Concat(hubServices, agents, []string{member, enroller, plugin}) {
		if _, err := fleet.Binary(name); err != nil {
			return nil, err
		}
	}
	s := &Stage{Fleet: fleet, Hub: &Cluster{}, options: options}
	if options.Trace {
		if err := s.startTracing(ctx); err != nil {
			return nil, err
		}
	}
	for range options.Clusters {
		s.Clusters = append(s.Clusters, &Cluster{})
	}
	title := fmt.Sprintf("Starting a hub and %d managed clusters", options.Clusters)
	return s, n.Section(title, func() error {
		if err := s.startServers(ctx); err != nil {
			return err
		}
		n.Done("%d API servers are up; a simulator plays their workloads", len(s.all()))
		if err := s.startServices(ctx); err != nil {
			return err
		}
		n.Done("%d services are ready, each a process with its chart's rights", len(s.Services()))
		for _, c := range s.Clusters {
			if err := s.Hub.await(ctx, ref.Cluster(c.Name), "ManagedClusterConditionAvailable"); err != nil {
				return err
			}
		}
		n.Done("the hub hears each cluster that \"kubectl pennant join\" added")
		return nil
	})
}

// Services returns the services of the hub and of all managed clusters.
func (s *Stage) Services() (services []*devfleet.Service) {
	for _, c := range s.all() {
		services = append(services, c.Services...)
	}
	return services
}

func (s *Stage) all() []*Cluster { return append([]*Cluster{s.Hub}, s.Clusters...) }

func (s *Stage) startServers(ctx context.Context) error {
	group, starting := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.Hub.Server, err = s.Fleet.StartServer(starting, devfleet.ServerOptions{Name: "hub", CRDs: devfleet.HubCRDs()})
		return err
	})
	for i, c := range s.Clusters {
		group.Go(func() (err error) {
			options := devfleet.ServerOptions{Name: fmt.Sprintf("cluster%d", i+1), CRDs: devfleet.ManagedCRDs()}
			if c.Server, err = s.Fleet.StartServer(starting, options); err != nil {
				return err
			}
			go simulator.Run(ctx, c.Kube, simulator.Options{Log: slog.With("cluster", c.Name)})
			return c.EnsureNamespace(starting, addonNamespace)
		})
	}
	return group.Wait()
}

func (s *Stage) startServices(ctx context.Context) error {
	group, starting := errgroup.WithContext(ctx)
	group.Go(func() error {
		for _, name := range hubServices {
			if err := s.start(starting, s.Hub, devfleet.ServiceOptions{Name: name, Mode: mode}, nil); err != nil {
				return err
			}
		}
		return nil
	})
	for _, c := range s.Clusters {
		group.Go(func() error { return s.join(starting, c) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, service := range s.Services() {
		if err := service.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) join(ctx context.Context, c *Cluster) error {
	identity, err := s.enrol(ctx, c)
	if err != nil {
		return err
	}
	// A cluster is lost after five missed heartbeats: five minutes by default.
	if err := s.Hub.Patch(ctx, ref.Cluster(c.Name), "spec: {leaseDurationSeconds: 1}"); err != nil {
		return err
	}
	for _, name := range agents {
		if err := s.start(ctx, c, devfleet.ServiceOptions{Name: name, Mode: mode, Cluster: c.Name}, &identity); err != nil {
			return err
		}
	}
	if err := s.start(ctx, c, devfleet.ServiceOptions{Name: enroller, Mode: mode, Cluster: c.Name}, nil); err != nil {
		return err
	}
	return s.start(ctx, c, devfleet.ServiceOptions{Name: member}, nil)
}

func (s *Stage) start(ctx context.Context, c *Cluster, options devfleet.ServiceOptions, hub *devfleet.Access) error {
	options.Namespace, options.Env = namespace, s.options.Env
	local, err := c.Grant(ctx, options)
	if err != nil {
		return err
	}
	service, err := s.Fleet.NewService(options, devfleet.Kubeconfigs{Local: &local, Hub: hub})
	if err != nil {
		return err
	}
	c.Services = append(c.Services, service)
	return service.Start()
}
