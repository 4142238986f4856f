package chaos_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/libs/fixtures"
)

const (
	addonGroup = "addon.open-cluster-management.io"
	addonAPI   = addonGroup + "/v1alpha1"
	// servesAnnotation gives a workload the key of its add-on.
	servesAnnotation = "example.com/serves"
	// eachCluster is a template's variable.
	eachCluster = "{{CLUSTER_NAME}}"
)

// app is the add-on that most features are made of: a ConfigMap, and one or two Deployments.
type app struct {
	place
	base string
	// edition is in the ConfigMap. It rises with every edit, so no version comes twice.
	image, edition int
	extra          bool
	// crashed is true while its first Deployment has no ready pod, through no edit on the hub.
	crashed bool
	// slow pods take long enough to start for whatever does not wait for them to show.
	slow bool
	// host is the cluster that runs its pods, in hosted mode.
	host string
	// One that grows is at times large, and then travels in several works.
	grows, large bool
}

func newApp(p place, base string) app { return app{place: p, base: base, image: 1, edition: 1} }

func (a app) name() string       { return a.named(a.base) }
func (a app) setting() string    { return fmt.Sprintf("edition-%d.", a.edition) }
func (a app) agentImage() string { return fmt.Sprint("agent:", a.image) }

func (a app) addon(cluster string) string { return key("ManagedClusterAddOn", cluster, a.name()) }
func (a app) template() ref.Object        { return ref.To(addonAPI, "AddOnTemplate", "", a.name()) }
func (a app) definition() ref.Object      { return ref.To(addonAPI, "ClusterManagementAddOn", "", a.name()) }

// object returns the key of one of its objects on a cluster.
func (a app) object(kind, cluster, suffix string) string {
	return key(kind, a.cluster, a.namedFor(cluster, a.base)+suffix)
}

// agent returns an event of its first Deployment on a cluster.
func (a app) agent(cluster string, what happening) event {
	e := event{object: a.object("Deployment", cluster, "-agent"), what: what}
	if what != isDeleted {
		e.version = a.agentImage()
	}
	return e
}

func (a app) edited() app {
	a.edition++
	return a
}

func (a app) upgraded() app {
	a.image++
	return a.edited()
}

// images has those of its Deployments, by the suffixes of their names. An upgrade leaves the extra one alone.
func (a app) images() [][2]string {
	if a.extra {
		return [][2]string{{"-agent", a.agentImage()}, {"-extra", "extra:1"}}
	}
	return [][2]string{{"-agent", a.agentImage()}}
}

func (a app) configMap() *fixtures.ConfigMap {
	return fixtures.MakeConfigMap(a.cluster, a.namedFor(eachCluster, a.base)).Data("setting", a.setting())
}

// manifests are a template's. Each Deployment also gets a merge patch.
func (a app) manifests(patch string) []fixtures.Manifest {
	all := []fixtures.Manifest{a.configMap()}
	if a.large {
		all = append(all, fixtures.MakeConfigMap(a.cluster, a.namedFor(eachCluster, a.base)+"-ballast").Data("ballast", ballast))
	}
	for _, w := range a.images() {
		d := fixtures.MakeDeployment(a.cluster, a.namedFor(eachCluster, a.base)+w[0]).Replicas(1).Image(w[1]).Annotation(servesAnnotation, a.addon(eachCluster))
		if a.slow {
			d.Annotation(simulator.StartTimeAnnotation, "500ms")
		}
		if a.large {
			d.Annotation("example.com/ballast", ballast)
		}
		if a.host != "" {
			d.Annotation(locationAnnotation, "hosting")
		}
		all = append(all, d.Merge(cmp.Or(patch, "{}")))
	}
	return all
}

func (a app) makeTemplate(more ...fixtures.Manifest) *fixtures.Template {
	return fixtures.MakeTemplate(a.name(), append(a.manifests(""), more...)...)
}

func (a app) makeDefinition() *fixtures.Definition {
	return fixtures.MakeDefinition(a.name()).Template(a.name())
}

func (a app) makeAddOn(cluster string) *fixtures.AddOn { return fixtures.MakeAddOn(cluster, a.name()) }

func (a app) uninstall(ctx context.Context, s *site) error {
	return s.hub.delete(ctx, ref.Addon(a.cluster, a.name()))
}

// toggleCrash returns the move that crashes or mends it on its cluster, which lacks only the model after.
func (a app) toggleCrash() (app, move) {
	m, state := move{name: "crash", weight: 3, declarative: true}, simulator.Broken
	if a.crashed {
		m.name, m.weight, state = "mend", 6, "null"
	}
	m.perform = func(ctx context.Context, s *site) error {
		return s.managed.patch(ctx, ref.Deployment(a.cluster, a.name()+"-agent"), fmt.Sprintf("metadata: {annotations: {%s: %s}}", simulator.StateAnnotation, state))
	}
	a.crashed = !a.crashed
	return a, m
}

// expectHealth expects its ManagedClusterAddOn on a cluster.
func (a app) expectHealth(want *expectation, cluster string) {
	available := condition("Available", "True", "")
	if a.crashed {
		available = condition("Available", "False", "")
	}
	want.has(a.addon(cluster), available, ownedBy(key("ClusterManagementAddOn", "", a.name())))
}

// expectArrived is for an add-on that nothing holds up. One that has crashed may not have got to the end.
func (a app) expectArrived(want *expectation, cluster string) {
	a.expectHealth(want, cluster)
	if want.has(a.addon(cluster), condition("Configured", "True", "")); !a.crashed {
		want.has(a.addon(cluster), completed)
	}
}

// expectWork expects its only work on a cluster.
func (a app) expectWork(want *expectation, cluster string) (work, record string) {
	work = want.worksNamed(cluster, "addon-"+a.name()+"-deploy")[0]
	return work, want.work(work, ownedBy(a.addon(cluster)), mentions(a.setting()))
}

// expectObjects expects its objects on a cluster, and returns their keys.
func (a app) expectObjects(want *expectation, cluster string) (configMaps, deployments []string) {
	configMaps = []string{a.object("ConfigMap", cluster, "")}
	want.has(configMaps[0], field(a.setting(), "data", "setting"))
	if a.large {
		configMaps = append(configMaps, a.object("ConfigMap", cluster, "-ballast"))
		want.has(configMaps[1], field(ballast, "data", "ballast"))
	}
	for _, w := range a.images() {
		deployment := a.object("Deployment", cluster, w[0])
		want.has(deployment, runs(w[1]))
		want.running[deployment], deployments = w[1], append(deployments, deployment)
	}
	return configMaps, deployments
}

// expectDelivered expects its works and objects on a cluster, with further objects of the
// first work. It returns that work's key.
func (a app) expectDelivered(want *expectation, cluster string, more ...string) string {
	holds := func(work, record string, objects []string) {
		want.has(work, applied, condition("Available", "True", ""))
		want.has(record, lists(objects))
		for _, object := range objects {
			want.has(object, ownedBy(record))
		}
	}
	configMaps, deployments := a.expectObjects(want, cluster)
	if a.grows {
		return a.expectSpread(want, cluster, slices.Concat(more, configMaps, deployments))
	}
	if a.host != "" {
		work := want.worksNamed(a.host, "addon-"+a.name()+"-deploy-hosting-"+cluster)[0]
		holds(work, want.work(work, mentions(a.agentImage())), deployments)
		deployments = nil
	}
	work, record := a.expectWork(want, cluster)
	holds(work, record, slices.Concat(more, configMaps, deployments))
	return work
}
