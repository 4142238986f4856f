package addonchart_test

import (
	"testing"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
)

// Each test loses one hub under many add-ons, because an API server takes seconds to start.

func TestRestoredHub(t *testing.T) {
	s := newSite(t)
	caughtUp, forced, remote := s.resident("caught-up"), s.resident("forced"), s.resident("remote")
	kept, undone := s.resident("kept"), s.resident("undone")
	olderImage := s.resident("older-image")
	olderImage.deploy(imageChart, "values: {image: one}")
	later, removed, midway := s.resident("later"), s.resident("removed"), s.resident("midway")
	installing, upgrading := s.resident("installing"), s.resident("upgrading")
	installing.deploy(prepared, "values: {edition: one, prepare: ignored, seed: ignored}")
	upgrading.deploy(prepared, "values: {edition: one}")
	for _, r := range []*resident{caughtUp, forced, removed} {
		r.deploy(precious, "values: {edition: one}")
	}
	remote.remote("one")
	kept.template("one")
	undone.template("good")
	midway.deploy(precious, "values: {edition: one, announce: ignored}")
	for _, r := range []*resident{caughtUp, forced, removed, remote} {
		r.settled("one", installHooks)
	}
	kept.waitCompleted()
	olderImage.waitCompleted()
	undone.waitCompleted()
	midway.waitRan(midway.ran, "seed announce")
	midway.wait(midway.hookWork(), "Applied", "True", "")
	installing.wait(installing.hookWork(), "Applied", "True", "")
	upgrading.settled("one", preparedInstall)

	restore := s.Hub.Backup(t)

	caughtUp.set("values: {edition: two}")
	forced.set("values: {edition: two}")
	remote.remote("two")
	kept.template("two")
	olderImage.set("values: {image: two}")
	undone.template("rejected")
	later.deploy(precious, "values: {edition: one}")
	midway.finish("announce")
	installing.finish("prepare")
	upgrading.set("values: {edition: two, migrate: ignored}")
	removed.remove()
	undone.waitEdition("rejected")
	undone.waitCompleted()
	undone.template("good")
	for _, r := range []*resident{caughtUp, forced, remote} {
		r.settled("two", installHooks+upgradeHooks)
	}
	later.settled("one", installHooks)
	midway.settled("one", installHooks)
	kept.waitEdition("two")
	undone.waitEdition("good")
	undone.waitCompleted()
	installing.reaches("prepare seed")
	upgrading.reaches(preparedInstall + " prepare migrate")

	olderImage.waitImage("two")
	olderImage.waitCompleted()
	running := olderImage.running()

	restore()

	t.Log("A hub that is behind holds, and says so.")
	for _, r := range []*resident{caughtUp, forced, remote} {
		r.held("HubBehind")
	}
	kept.wait(kept.addon(), heldCondition, "True", "HubBehind")
	forced.pennant("", 1, "status -o wide "+forced.name, "HubBehind", "settle "+s.Name+"/"+forced.name)
	forced.pennant("", 1, "why "+s.Name+"/"+forced.name, "held back", "--use cluster", "--use hub")
	forced.isRepaired("two")

	t.Log("The hold ends by itself when the hub has the cluster's version again.")
	caughtUp.set("values: {edition: two}")
	remote.remote("two")
	caughtUp.adopted()
	remote.adopted()

	t.Log("That goes for a revision too that has changed only one of the works.")
	olderImage.wait(olderImage.addon(), heldCondition, "True", "HubBehind")
	olderImage.set("values: {image: two}")
	olderImage.waitCompleted()
	harness.Check(t, equal(running, olderImage.running()))

	t.Log("Settled for the hub, it is an upgrade that keeps the password.")
	forced.pennant("", 2, "settle "+forced.name, "--use must be hub or cluster")
	before := forced.running()
	forced.pennant("", 0, "settle --use hub "+forced.name, s.Name)
	forced.settled("one", installHooks+upgradeHooks+upgradeHooks)
	harness.Check(t, equal(before, forced.running()))
	s.Managed.WaitGone(t, ref.ConfigMap(forced.name, "extra"))
	forced.pennant("", 1, "settle --use hub "+forced.name, "nothing to settle")

	t.Log("Settled for the cluster, that version runs until the next edit.")
	kept.pennant("", 0, "settle --use cluster "+s.Name+"/"+kept.name)
	kept.wait(kept.addon(), heldCondition, "True", "ClusterVersionKept")
	kept.pennant("", 0, "status "+kept.name, "keeps its own version")
	s.agents[0].Restart(t)
	kept.isRepaired("two")
	kept.template("three")
	kept.waitEdition("three")

	t.Log("A version that was undone does not come back.")
	undone.template("rejected")
	undone.wait(undone.addon(), heldCondition, "True", "HubBehind")
	undone.staysAt("good")
	undone.pennant("", 0, "settle --use hub "+undone.name)
	undone.waitEdition("rejected")

	t.Log("An add-on that the backup lacks is listed and repaired, and keeps its passwords when it is installed again.")
	later.wait(ref.Cluster(s.Name), "pennant.dev/UnknownToHub", "True", "ObjectsKept", "addon-"+later.name+"-deploy-0", "configmaps "+later.name+"/app")
	later.pennant("", 0, "why "+s.Name, "addon-"+later.name+"-deploy-0")
	later.pennant("", 0, "status -o wide "+kept.name, "addon-"+later.name+"-deploy-0")
	later.isRepaired("one")
	later.deploy(precious, "values: {edition: one}")
	later.adopted()

	t.Log("An add-on that was removed comes back through its hooks, and a hook that has run since the backup does not.")
	removed.settled("one", installHooks+" "+installHooks)
	midway.adopted()
	caughtUp.unharmed()

	t.Log("Hooks before a delivery go on where they stood, whether the backup has their revision or not.")
	installing.goesOnFrom("seed", "one", preparedInstall)
	upgrading.set("values: {edition: two, migrate: ignored}")
	upgrading.goesOnFrom("migrate", "two", preparedInstall+preparedUpgrade)
	harness.Eventually(t, func() error {
		return equal("", conditions.Get(harness.Get[clusterv1.ManagedCluster](t, s.Hub, ref.Cluster(s.Name)).Status.Conditions, "pennant.dev/UnknownToHub").Message)
	})
}

func TestRebuiltHub(t *testing.T) {
	s := newSite(t)
	onHub, remote, template := s.resident("on-hub"), s.resident("remote"), s.resident("template")
	midway, otherValues, otherSecret := s.resident("midway"), s.resident("other-values"), s.resident("other-secret")
	installing, otherInstall := s.resident("installing"), s.resident("other-install")
	// A new hub begins the one with its install hooks, and the other with its objects.
	upgrading, hookless := s.resident("upgrading"), s.resident("hookless")
	otherImage := s.resident("other-image")
	all := []*resident{onHub, remote, template, midway, otherValues, otherSecret, otherImage, installing, otherInstall, upgrading, hookless}
	upgrading.deploy(prepared, "values: {edition: two}")
	hookless.deploy(prepared, "skipHooks: [pre-install], values: {edition: two}")
	otherInstall.deploy(prepared, "values: {edition: one, seed: ignored}")
	upgrading.settled("two", preparedInstall)
	hookless.settled("two", "announce verify")
	applyGit := func(edition string) {
		installing.deploy(prepared, "values: {edition: one, seed: ignored}")
		upgrading.deploy(prepared, "values: {edition: three, migrate: ignored}")
		hookless.deploy(prepared, "skipHooks: [pre-install], values: {edition: three, migrate: ignored}")
		onHub.deploy(precious, "values: {edition: one}")
		remote.remote("one")
		template.template("one")
		midway.deploy(precious, "values: {edition: one, announce: ignored}")
		otherValues.deploy(precious, "values: {edition: "+edition+"}")
		otherSecret.remote(edition)
		otherImage.largeTemplate(edition)
	}
	applyGit("one")
	for _, r := range []*resident{onHub, remote, otherValues, otherSecret} {
		r.settled("one", installHooks)
	}
	template.waitCompleted()
	otherImage.waitCompleted()
	midway.waitRan(midway.ran, "seed announce")
	installing.reaches("prepare seed")
	otherInstall.reaches("prepare seed")
	upgrading.reaches(preparedInstall + " prepare migrate")
	hookless.reaches("announce verify prepare migrate")
	object := template.live(template.app())

	s.deployer.Kill()
	s.Hub.Stop(t)
	for _, agent := range s.agents {
		agent.Stop(t)
		harness.Check(t, agent.Service.Start())
	}
	t.Log("Agents that start without the hub repair.")
	onHub.isRepaired("one")
	remote.isRepaired("one")
	for _, agent := range s.agents {
		agent.Stop(t)
	}

	s.join(s.Name)
	for _, r := range all {
		r.Cluster = s.Cluster
	}
	applyGit("other")
	otherInstall.deploy(prepared, "values: {edition: other}")

	t.Log("What Git has as the cluster runs it is taken up, and nothing happens there.")
	onHub.adopted()
	remote.adopted()
	template.waitCompleted()
	harness.Check(t, equal(object, template.live(template.app())))

	t.Log("Hooks go on where they stood.")
	midway.wait(midway.addon(), hooksCondition, "False", "HooksRunning", "announce")
	midway.finish("announce")
	midway.settled("one", installHooks)
	installing.goesOnFrom("seed", "one", preparedInstall)
	before := upgrading.running()
	upgrading.goesOnFrom("migrate", "three", preparedInstall+preparedUpgrade)
	harness.Check(t, equal(before, upgrading.running()))
	hookless.goesOnFrom("migrate", "three", "announce verify"+preparedUpgrade)
	s.Managed.WaitGone(t, ref.ConfigMap(upgrading.name, "extra"))

	t.Log("An install with other values is held, and once settled is still an install.")
	otherInstall.wait(otherInstall.addon(), heldCondition, "True", "HubBehind")
	otherInstall.reaches("prepare seed")
	otherInstall.pennant("", 0, "settle --use hub "+otherInstall.name)
	otherInstall.settled("other", "prepare seed "+preparedInstall)

	t.Log("Other values are held, also those in a Secret.")
	otherValues.held("HubBehind")
	otherSecret.held("HubBehind")
	otherValues.pennant("", 0, "settle --use cluster "+otherValues.name)
	otherValues.held("ClusterVersionKept")
	otherValues.pennant("", 0, "status "+otherValues.name, "keeps its own version")
	otherValues.isRepaired("one")

	t.Log("So is a workload whose work comes after one that is the same, and it is repaired meanwhile.")
	otherImage.wait(otherImage.addon(), heldCondition, "True", "HubBehind")
	s.Managed.Delete(t, otherImage.web())
	otherImage.waitImage("one")
	otherImage.pennant("", 0, "settle --use hub "+otherImage.name)
	otherImage.waitImage("other")

	t.Log("The next change is an upgrade, with the cluster's password.")
	for _, r := range []*resident{onHub, otherValues} {
		before := r.running()
		r.set("values: {edition: two}")
		r.settled("two", installHooks+upgradeHooks)
		harness.Check(t, equal(before, r.running()))
	}
}
