package guard_test

import (
	"fmt"
	"os"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// resident is something that the release installed, and that nobody touches
// while Pennant is upgraded.
type resident struct {
	// settled holds after the install, and after every step of the upgrade.
	settled check
	// upgrade and remove tell the witness what they will cause, and wait for it.
	upgrade, remove func()
}

// residents install themselves. They may use only what every release has.
var residents = []func(*stage) resident{
	template, largeChart, chart, chartInItsHook, addOnInItsRemoval, hostedAddOn, plainWorks, clusterSet,
}

// dropping tells the witness that objects will go, and deletes what holds them.
func (s *stage) dropping(holder ref.Object, objects ...ref.Object) {
	s.t.Helper()
	s.witness.expect(deleted, objects...)
	harness.Check(s.t, s.delete(s.hub, holder, s.gone(s.managed, objects...)))
}

// finish ends a Job that the simulator ignores.
func (s *stage) finish(job ref.Object) {
	s.t.Helper()
	s.managed.PatchStatus(s.t, job, `status: {startTime: %[1]q, completionTime: %[1]q, succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, time.Now().UTC().Format(time.RFC3339))
}

// template is installed by a selector, with a config that reaches its pods.
func template(s *stage) resident {
	const name = "template"
	web, daemon := fixtures.MakeDeployment(edge, name).Env("LEVEL", "{{LEVEL}}"), fixtures.MakeDaemonSet(edge, name)
	db, login := fixtures.MakeStatefulSet(edge, name), fixtures.MakeSecret(edge, name).StringData("password", "{{CLUSTER_NAME}}")
	migrate, goodbye := fixtures.MakeJob(edge, name+"-migrate"), fixtures.MakeJob(edge, name+"-goodbye").PreDelete()
	build := func() fixtures.Manifest {
		return fixtures.MakeTemplate(name, web, daemon, db, login, migrate, goodbye).Merge("spec: {registration: []}")
	}
	definition := fixtures.MakeDefinition(name).Template(name).Default(fixtures.DeploymentConfigs, home, name).Selector("role=" + edge)
	s.hub.Put(s.t, build(), definition, fixtures.MakeDeploymentConfig(home, name).Variable("LEVEL", "debug").
		Merge(`spec: {nodePlacement: {nodeSelector: {pool: system}}, proxyConfig: {httpProxy: "http://proxy.example"}}`))
	return resident{
		settled: s.working(name),
		upgrade: func() {
			s.witness.expect(disturbed, harness.Ref(web))
			web.Image("agent:2")
			harness.Check(s.t, s.put(s.hub, build(), s.witness.complete, s.working(name)))
		},
		remove: func() {
			s.witness.expect(created, harness.Ref(goodbye))
			s.dropping(harness.Ref(definition), harness.Ref(web), harness.Ref(daemon), harness.Ref(db), harness.Ref(login))
			s.must(s.gone(s.hub, ref.Addon(edge, name)))
		},
	}
}

// shop is one release of testdata/chart.
type shop struct {
	*stage
	name string
}

func (s *stage) installShop(name, values string) shop {
	s.hub.Put(s.t,
		fixtures.ReadFiles(os.DirFS("testdata/chart")).ConfigMap(home, name),
		fixtures.MakeChart(name).ReleaseNamespace(edge).Values(values),
		fixtures.MakeDefinition(name).Chart(name),
		fixtures.MakeAddOn(edge, name))
	return shop{s, name}
}

func (s shop) hook(event string) ref.Object { return job(edge, s.name+"-"+event) }

// generated are the objects that change with each revision, since the hub
// generates values again for one.
func (s shop) generated() []ref.Object {
	return []ref.Object{ref.Deployment(edge, s.name), ref.To("apps/v1", "StatefulSet", edge, s.name+"-db"), ref.To("v1", "Secret", edge, s.name+"-login")}
}

func (s shop) objects() []ref.Object { return append(s.generated(), ref.ConfigMap(edge, s.name)) }

// revise makes a revision, which runs each upgrade hook once.
func (s shop) revise(edition string) error {
	s.witness.expect(created, s.hook("pre-upgrade"), s.hook("post-upgrade"))
	s.witness.expect(disturbed, s.generated()...)
	revised := fixtures.MakeChart(s.name).ReleaseNamespace(edge).Merge("spec: {values: {edition: %q, image: shop:%[1]s}}", edition)
	return s.put(s.hub, revised, s.edition(edge, s.name, edition), s.witness.saw(created, s.hook("post-upgrade")), s.working(s.name))
}

func (s shop) remove() {
	s.witness.expect(created, s.hook("pre-delete"))
	s.dropping(ref.Addon(edge, s.name), s.objects()...)
}

// chart has hooks, a generated password, and pods that restart if that changes.
func chart(s *stage) resident {
	shop := s.installShop("chart", "{clusterName: from-the-user}")
	return resident{
		settled: all(s.working(shop.name), s.edition(edge, shop.name, "1")),
		upgrade: func() { harness.Check(s.t, shop.revise("2")) },
		remove:  shop.remove,
	}
}

// largeChart is in one work under the shipped version. Its workloads then move to one of their own, but its Job does not.
func largeChart(s *stage) resident {
	const name = "large"
	web, db, task := fixtures.MakeDeployment(edge, name), fixtures.MakeStatefulSet(edge, name), fixtures.MakeJob(edge, name)
	files := fixtures.Files{"templates/all.yaml": fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {edition: "{{ .Values.edition }}", text: {{ repeat 20000 "x" }} }}`+
		"\n---\n%s\n---\n%s\n---\n%s", name, web, db, task)}
	chart := fixtures.MakeChart(name).ReleaseNamespace(edge).Values("{edition: one}")
	s.hub.Put(s.t, files.ConfigMap(home, name), chart, fixtures.MakeDefinition(name).Chart(name), fixtures.MakeAddOn(edge, name))
	return resident{
		settled: s.working(name),
		upgrade: func() {
			s.must(s.exists(s.hub, ref.Work(edge, "addon-"+name+"-deploy-100")))
			harness.Check(s.t, s.put(s.hub, chart.Values("{edition: two}"), s.edition(edge, name, "two"), s.working(name)))
		},
		remove: func() {
			s.dropping(ref.Addon(edge, name), harness.Ref(web), harness.Ref(db), ref.ConfigMap(edge, name))
		},
	}
}

// chartInItsHook runs its pre-install hook for the whole of the upgrade.
func chartInItsHook(s *stage) resident {
	shop := s.installShop("installing", "{prepare: "+simulator.Ignored+"}")
	return resident{
		settled: all(s.exists(s.managed, shop.hook("pre-install")), s.gone(s.managed, shop.objects()...)),
		upgrade: func() {
			s.witness.expect(created, append(shop.objects(), shop.hook("post-install"))...)
			s.finish(shop.hook("pre-install"))
			s.must(s.witness.complete, s.working(shop.name))
		},
		remove: shop.remove,
	}
}

// addOnInItsRemoval runs its pre-delete hook for the whole of the upgrade.
func addOnInItsRemoval(s *stage) resident {
	const name = "leaving"
	web, addon := fixtures.MakeDeployment(edge, name), fixtures.MakeAddOn(edge, name)
	goodbye := fixtures.MakeJob(edge, name).PreDelete().Annotation(simulator.StateAnnotation, simulator.Ignored)
	s.hub.Put(s.t, fixtures.MakeTemplate(name, web, goodbye), fixtures.MakeDefinition(name).Template(name), addon)
	s.must(s.working(name))
	s.hub.Delete(s.t, harness.Ref(addon))
	return resident{
		settled: all(s.exists(s.managed, harness.Ref(goodbye)), s.exists(s.hub, harness.Ref(addon))),
		upgrade: func() {},
		remove: func() {
			s.witness.expect(deleted, harness.Ref(web))
			s.finish(harness.Ref(goodbye))
			s.must(s.gone(s.hub, harness.Ref(addon)), s.gone(s.managed, harness.Ref(web)))
		},
	}
}

const location = "addon.open-cluster-management.io/hosted-manifest-location"

func hostedAddOn(s *stage) resident {
	const name = "hosted"
	agent, settings := fixtures.MakeDeployment(host, name).Annotation(location, "hosting"), fixtures.MakeConfigMap(edge, name)
	goodbye, addon := fixtures.MakeJob(host, name).PreDelete().Annotation(location, "hosting"), fixtures.MakeAddOn(edge, name).HostedOn(host)
	s.hub.Put(s.t, fixtures.MakeTemplate(name, agent, settings, goodbye), fixtures.MakeDefinition(name).Template(name), addon)
	return resident{
		settled: all(s.working(name), s.condition(s.hub, harness.Ref(addon), "HostingManifestApplied", "True", "")),
		upgrade: func() {
			s.witness.expect(disturbed, harness.Ref(agent))
			upgraded := fixtures.MakeTemplate(name, agent.Image("agent:2"), settings.Data("edition", "2"), goodbye)
			harness.Check(s.t, s.put(s.hub, upgraded, s.edition(edge, name, "2"), s.witness.complete, s.working(name)))
		},
		remove: func() {
			s.witness.expect(created, harness.Ref(goodbye))
			s.dropping(harness.Ref(addon), harness.Ref(agent), harness.Ref(settings))
		},
	}
}

// plainWorks are two works that share an object. One also has an object that
// was on the cluster before it, and one object for each update strategy.
func plainWorks(s *stage) resident {
	web, applied := fixtures.MakeDeployment(edge, "plain"), fixtures.MakeDeployment(edge, "plain-applied")
	once, task := fixtures.MakeSecret(edge, "plain-once").Data("password", "first"), fixtures.MakeJob(edge, "plain")
	shared, adopted := fixtures.MakeConfigMap(edge, "plain-shared"), fixtures.MakeConfigMap(edge, "plain-adopted")
	s.managed.Put(s.t, adopted, fixtures.MakeSecret(edge, "plain-once").Data("password", "the cluster's own"))
	strategy := func(object fixtures.Manifest, kind workv1.UpdateStrategyType) workv1.ManifestConfigOption {
		return workv1.ManifestConfigOption{ResourceIdentifier: fixtures.Identify(object), UpdateStrategy: &workv1.UpdateStrategy{Type: kind}}
	}
	first := fixtures.MakeWork(edge, "plain", web, applied, once, task, shared, adopted).
		ManifestConfig(strategy(applied, workv1.UpdateStrategyTypeServerSideApply)).ManifestConfig(strategy(once, workv1.UpdateStrategyTypeCreateOnly))
	second := fixtures.MakeWork(edge, "plain-too", shared)
	s.hub.Put(s.t, first, second)
	working := func(work fixtures.Manifest) check {
		return all(s.condition(s.hub, harness.Ref(work), "Applied", "True", ""), s.condition(s.hub, harness.Ref(work), "Available", "True", ""))
	}
	return resident{
		settled: all(working(first), working(second)),
		upgrade: func() {
			s.witness.expect(disturbed, harness.Ref(web), harness.Ref(applied))
			first.Manifests(web.Image("agent:2"), applied.Image("agent:2"), once, task, shared, adopted.Data("edition", "2"))
			harness.Check(s.t, s.put(s.hub, first, s.edition(edge, "plain-adopted", "2"), s.witness.complete, working(first)))
		},
		remove: func() {
			s.dropping(harness.Ref(first), harness.Ref(web), harness.Ref(applied), harness.Ref(once), harness.Ref(adopted))
			harness.Check(s.t, s.exists(s.managed, harness.Ref(shared))())
			s.dropping(harness.Ref(second), harness.Ref(shared))
		},
	}
}
