package main

import (
	"context"
	"fmt"
	"strings"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/ref"
)

// startAgents joins the managed cluster to the hub, and returns its agents.
func (r *rig) startAgents(ctx context.Context) ([]*process.Process, error) {
	if err := r.startManaged(ctx); err != nil {
		return nil, err
	}
	if _, err := r.startHealthCheck(ctx); err != nil {
		return nil, err
	}
	if r.ocm != nil {
		return r.startStockAgents(ctx)
	}
	identity, err := r.hub.Join(ctx, managedName)
	if err != nil {
		return nil, err
	}
	var agents []*process.Process
	for _, name := range []string{"work-apply", "work-status", "addon-lease"} {
		options := r.serviceOptions(name)
		options.Cluster = managedName
		local, err := r.managed.Grant(ctx, options)
		if err != nil {
			return nil, err
		}
		agent, err := r.startService(ctx, options, devfleet.Kubeconfigs{Local: &local, Hub: &identity})
		if err != nil {
			return nil, err
		}
		agents = append(agents, agent.Process())
	}
	return agents, devfleet.Until(ctx, func(ctx context.Context) error {
		_, err := r.hub.CheckCondition(ctx, ref.Cluster(managedName), clusterAvailable, "True", "")
		return err
	})
}

func (r *rig) startStockAgents(ctx context.Context) ([]*process.Process, error) {
	registration, err := r.ocm.RegistrationAgent(ctx, managedName, r.hub, r.managed)
	if err != nil {
		return nil, err
	}
	r.supervise(registration.Process)
	work, err := r.ocm.WorkAgent(managedName, registration.HubKubeconfig, r.managed.Admin)
	if err != nil {
		return nil, err
	}
	r.supervise(work)
	return []*process.Process{work, registration.Process}, nil
}

// startHealthCheck starts what marks the add-ons of a lost cluster.
func (r *rig) startHealthCheck(ctx context.Context) (*process.Process, error) {
	return r.startOnHub(ctx, "addon-healthcheck", func() (*process.Process, error) { return r.ocm.RegistrationController(r.hub.Admin) })
}

// startDeployer starts what renders add-ons into works.
func (r *rig) startDeployer(ctx context.Context) (*process.Process, error) {
	return r.startOnHub(ctx, "addon-deploy", func() (*process.Process, error) { return r.ocm.AddonManager(r.hub.Admin) })
}

func (r *rig) startOnHub(ctx context.Context, name string, startStock func() (*process.Process, error)) (*process.Process, error) {
	if r.ocm != nil {
		p, err := startStock()
		if err == nil {
			r.supervise(p)
		}
		return p, err
	}
	return r.startHubService(ctx, r.serviceOptions(name))
}

func (r *rig) startHubService(ctx context.Context, options devfleet.ServiceOptions) (*process.Process, error) {
	access, err := r.hub.Grant(ctx, options)
	if err != nil {
		return nil, err
	}
	service, err := r.startService(ctx, options, devfleet.Kubeconfigs{Local: &access})
	if err != nil {
		return nil, err
	}
	return service.Process(), nil
}

func (r *rig) serviceOptions(name string, args ...string) devfleet.ServiceOptions {
	if r.profiles != "" {
		args = append(args, "--profiling")
	}
	return devfleet.ServiceOptions{Name: name, Namespace: "pennant", Mode: "standalone", Args: args}
}

// startService starts a replica that must last until the end of the run.
func (r *rig) startService(ctx context.Context, options devfleet.ServiceOptions, kubeconfigs devfleet.Kubeconfigs) (*devfleet.Service, error) {
	service, err := r.fleet.NewService(options, kubeconfigs)
	if err != nil {
		return nil, err
	}
	if err := service.Start(); err != nil {
		return nil, err
	}
	r.services = append(r.services, service)
	r.supervise(service.Process())
	return service, service.AwaitReady(ctx)
}

// awaitGroup waits until the replicas see each other and no one else.
func awaitGroup(ctx context.Context, replicas ...*devfleet.Service) error {
	return devfleet.Until(ctx, func(ctx context.Context) error {
		for _, replica := range replicas {
			metrics, err := replica.Fetch(ctx, "/metrics")
			if err != nil {
				return err
			}
			if !strings.Contains(metrics, fmt.Sprintf("\npennant_shard_members %d\n", len(replicas))) {
				return fmt.Errorf("%s does not see %d members", replica.Name, len(replicas))
			}
		}
		return nil
	})
}
