package identity_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// This follows "Rebuild from Git" in docs/guides/back-up-and-restore.md.
func TestClusterJoinsANewHubWithATokenAndKeepsItsAddOn(t *testing.T) {
	t.Parallel()
	lost, rebuilt := harness.NewHub(t), cappedHub(t)
	_, err := lost.StartControllers(t.Context(), devfleet.ServiceAccountTokens)
	harness.Check(t, err)
	register := lost.Start(t, "cluster-register")
	s := newSite(t, lost, harness.Name(t))
	s.Managed.Simulate(t, s.AgentNamespace)
	s.giveToken(s.admin(0, "token create --accept"))
	s.startIdentity()
	s.waitWorking(s.token)
	for _, agent := range []string{"addon-lease", "work-apply", "work-status"} {
		s.startAgent(agent)
	}

	addon, workload, mounted := ref.Addon(s.Name, s.Name), ref.Deployment(s.AgentNamespace, "agent"), s.secret(s.Name+"-hub-kubeconfig")
	applyGit := func() {
		t.Helper()
		s.install(kubeClient)
		s.Hub.WaitCondition(t, addon, "Progressing", "False", "Completed")
		s.Hub.WaitCondition(t, addon, "Available", "True", "")
		harness.Eventually(t, func() error { return s.may(true, s.addOnToken(), "get configmaps "+s.Name) })
	}
	footprint := func() string {
		deployment := harness.Get[appsv1.Deployment](t, s.Managed, workload)
		return fmt.Sprint(deployment.UID, " ", deployment.Generation, " ", harness.Get[corev1.Secret](t, s.Managed, mounted).UID, ".")
	}
	applyGit()
	before := footprint()

	register.Kill()
	lost.Shared(t, "addon-deploy").Kill()
	lost.Stop(t)
	s.Hub, s.Identity = rebuilt, rebuilt.Admin
	s.giveToken(s.admin(0, "token create --accept --labels env=prod --cluster "+s.Name))
	s.waitWorking(s.token)
	s.Hub.WaitCondition(t, ref.Cluster(s.Name), available, "True", "")

	t.Log("The hub does not have the add-on yet, and its pods keep the Secret that they mount.")
	unknown := s.Hub.WaitCondition(t, ref.Cluster(s.Name), "pennant.dev/UnknownToHub", "True", "")
	harness.Check(t, harness.Contains(unknown.Message, "addon-"+s.Name+"-deploy-0"))
	harness.Check(t, harness.Contains(footprint(), before))

	applyGit()
	harness.Check(t, harness.Contains(string(s.data(mounted.Name)["kubeconfig"]), rebuilt.Admin.URL))
	harness.Check(t, harness.Contains(footprint(), before))
	s.admin(0, "why "+s.Name+"/"+s.Name)

	s.Hub.Delete(t, addon)
	s.Managed.WaitGone(t, workload)
	s.Managed.WaitGone(t, mounted)
}
