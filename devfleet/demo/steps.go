package demo

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
)

// Step is one part of the demo. Each starts where the one before left off, on a
// stage with two managed clusters.
type Step struct {
	Title string
	Run   func(context.Context, *Stage, *Narrator) error
}

// Steps is the demo.
var Steps = []Step{
	{"An add-on is installed on both clusters", install},
	{"Its pod cannot start on one cluster, and the hub says why", breakAndMend},
	{"A bad image stops at the canary, and is undone by itself", haltAndUndo},
	{"An add-on proves its health with a Lease", leaseAddon},
	{"One cluster's agents stop, and come back", loseCluster},
	{"Both clusters join a ClusterSet led by the hub", joinClusterSet},
	{"The add-on is removed", uninstall},
	{"One trace shows how the hub learned of the failure in step 2", showTrace},
}

// Play runs the steps in order, and stops at the first that fails.
func (s *Stage) Play(ctx context.Context, n *Narrator) error {
	for i, step := range Steps {
		title := fmt.Sprintf("%d. %s", i+1, step.Title)
		if err := n.Section(title, func() error { return step.Run(ctx, s, n) }); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	for _, service := range s.Services() {
		if err := service.Process().Check(); err != nil {
			return err
		}
	}
	return nil
}

var (
	helloDeployment = ref.Deployment(addonNamespace, "hello")
	helloConfigMap  = ref.ConfigMap(addonNamespace, "hello")
)

func install(ctx context.Context, s *Stage, n *Narrator) error {
	n.Do("apply examples/hello to the hub")
	if err := s.applyExamples(ctx, s.Hub, nil, "hello/addon.yaml", "hello/install.yaml"); err != nil {
		return err
	}
	for _, c := range s.Clusters {
		if err := s.showHealth(ctx, n, ref.Addon(c.Name, "hello"), "True", "ProbeAvailable"); err != nil {
			return err
		}
		for _, object := range []ref.Object{helloDeployment, helloConfigMap} {
			if _, err := c.Get(ctx, object); err != nil {
				return fmt.Errorf("the add-on is Available, but on %s: %w", c.Name, err)
			}
		}
	}
	return nil
}

func breakAndMend(ctx context.Context, s *Stage, n *Narrator) error {
	c := s.Clusters[0]
	const annotate = "metadata: {annotations: {" + simulator.FaultAnnotation + ": %s}}"

	n.Do("make its image impossible to pull on %s", c.Name)
	if err := c.Patch(ctx, helloDeployment, fmt.Sprintf(annotate, simulator.ImagePull)); err != nil {
		return err
	}
	if err := s.showHealth(ctx, n, ref.Addon(c.Name, "hello"), "False", "ProbeUnavailable"); err != nil {
		return err
	}
	if err := s.awaitCause(ctx, ref.Addon(c.Name, "hello"), "cannot pull the image"); err != nil {
		return err
	}
	if err := s.Hub.await(ctx, ref.Addon(s.Clusters[1].Name, "hello"), "Available"); err != nil {
		return err
	}
	if err := s.showPennant(ctx, n, unhealthy, "status"); err != nil {
		return err
	}
	if err := s.showPennant(ctx, n, unhealthy, "why", c.Name+"/hello"); err != nil {
		return err
	}

	n.Do("mend it")
	if err := c.Patch(ctx, helloDeployment, fmt.Sprintf(annotate, "null")); err != nil {
		return err
	}
	return s.showHealth(ctx, n, ref.Addon(c.Name, "hello"), "True", "ProbeAvailable")
}

func leaseAddon(ctx context.Context, s *Stage, n *Narrator) error {
	n.Do("apply examples/lease to the hub")
	if err := s.applyExamples(ctx, s.Hub, nil, "lease/addon.yaml"); err != nil {
		return err
	}
	return s.showHealth(ctx, n, ref.Addon(s.Clusters[1].Name, "pulse"), "True", "ManagedClusterAddOnLeaseUpdated")
}

func loseCluster(ctx context.Context, s *Stage, n *Narrator) error {
	c := s.Clusters[1]
	hello, pulse := ref.Addon(c.Name, "hello"), ref.Addon(c.Name, "pulse")

	n.Do("stop the agents of %s; the hub allows five missed heartbeats of 1 s", c.Name)
	for _, service := range c.Services {
		if err := service.Process().Stop(); err != nil {
			return err
		}
	}
	for _, addon := range []ref.Object{hello, pulse} {
		if err := s.showHealth(ctx, n, addon, "Unknown", "ManagedClusterLeaseUpdateStopped"); err != nil {
			return err
		}
	}
	if err := s.showPennant(ctx, n, unhealthy, "status"); err != nil {
		return err
	}

	n.Do("start them again")
	for _, service := range c.Services {
		if err := service.Start(); err != nil {
			return err
		}
	}
	if err := s.showHealth(ctx, n, hello, "True", "ProbeAvailable"); err != nil {
		return err
	}
	return s.showHealth(ctx, n, pulse, "True", "ManagedClusterAddOnLeaseUpdated")
}

func joinClusterSet(ctx context.Context, s *Stage, n *Narrator) error {
	const leaderNamespace = "clusterset-leader"

	n.Do("apply examples/clusterset to the hub and to each cluster")
	if err := s.applyExamples(ctx, s.Hub, nil, "clusterset/leader.yaml"); err != nil {
		return err
	}
	leader, err := s.Hub.AccessAs(ctx, leaderNamespace, "member")
	if err != nil {
		return err
	}
	for _, c := range s.Clusters {
		variables := strings.NewReplacer(
			"${CLUSTER_ID}", c.Name,
			"${LEADER_SERVER}", leader.URL,
			"${LEADER_CA}", base64.StdEncoding.EncodeToString(leader.CA),
			"${LEADER_TOKEN}", leader.Token,
		)
		if err := s.applyExamples(ctx, c, variables, "clusterset/member.yaml"); err != nil {
			return err
		}
	}
	for _, c := range s.Clusters {
		if err := c.await(ctx, ref.ClusterSet(namespace, "fleet"), "Ready"); err != nil {
			return err
		}
		announce := ref.To("multicluster.crd.antrea.io/v1alpha1", "MemberClusterAnnounce", leaderNamespace, "member-announce-from-"+c.Name)
		if _, err := s.Hub.Get(ctx, announce); err != nil {
			return fmt.Errorf("%s is Ready, but on the hub: %w", c.Name, err)
		}
		n.Done("%s is Ready, and announced on the hub", c.Name)
	}
	return nil
}

func uninstall(ctx context.Context, s *Stage, n *Narrator) error {
	n.Do("delete examples/hello/install.yaml from the hub")
	addons, err := devfleet.ReadObjects(s.example("hello/install.yaml"))
	if err != nil {
		return err
	}
	for _, addon := range addons {
		if err := s.Hub.Delete(ctx, devfleet.RefTo(addon)); err != nil {
			return err
		}
	}
	for _, c := range s.Clusters {
		if err := c.awaitGone(ctx, helloDeployment, helloConfigMap); err != nil {
			return err
		}
		if err := s.Hub.awaitGone(ctx, ref.Work(c.Name, "addon-hello-deploy-0"), ref.Addon(c.Name, "hello")); err != nil {
			return err
		}
		n.Done("%s/hello is gone, with its work, Deployment and ConfigMap", c.Name)
	}
	return nil
}
