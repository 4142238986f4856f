package workapply_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestRandomEditsDestroyNothing")
	seeds     = flag.Uint64("seeds", 3, "how many seeds it runs")
)

// startDeployed gives a test addon-deploy too, with works so small that most add-ons have several.
func startDeployed(t *testing.T) *cluster {
	t.Helper()
	t.Parallel()
	c := &cluster{Cluster: harness.CollectedHub(t).Join(t, harness.CollectedManaged(t)), t: t}
	c.Hub.Shared(t, "addon-deploy", harness.Args("--work-size-limit=4096"))
	return c.run()
}

// version is an add-on's ConfigMaps, with the value of each.
type version map[string]string

// acceptable is false of a version that the server or another owner is sure to refuse.
func (v version) acceptable() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(v)), func(name string) bool { return name == "invalid" || strings.HasPrefix(name, "foreign") })
}

// story is two add-ons that are edited at random, beside objects that are not theirs.
type story struct {
	*cluster
	random *rand.Rand
	// versions are all that each add-on has had.
	versions map[string][]version
}

func (s *story) publish(addOn string, v version) {
	var manifests []fixtures.Manifest
	for _, name := range slices.Sorted(maps.Keys(v)) {
		object := fixtures.MakeConfigMap(s.Name, name).Data("k", v[name]).Data("padding", strings.Repeat("x", 1200))
		if name == "invalid" {
			object.Data("no spaces in keys", "")
		}
		manifests = append(manifests, object)
	}
	name := s.Name + "-" + addOn
	s.Hub.Put(s.t, fixtures.MakeTemplate(name, manifests...), fixtures.MakeDefinition(name).Template(name), fixtures.MakeAddOn(s.Name, name))
	s.versions[addOn] = append(s.versions[addOn], v)
}

// draw returns a version with objects of the add-on's own, and perhaps some trouble.
func (s *story) draw(addOn string, troubles ...string) version {
	v := version{}
	for range 1 + s.random.IntN(4) {
		v[fmt.Sprint(addOn, s.random.IntN(8))] = fmt.Sprint("v", s.random.IntN(2))
	}
	for _, name := range troubles {
		if s.random.IntN(5) == 0 {
			v[name] = fmt.Sprint("v", s.random.IntN(2))
		}
	}
	return v
}

// arrives waits until an add-on's own objects are just those of its last version.
func (s *story) arrives(addOn string) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		list, err := s.Managed.Kube.CoreV1().ConfigMaps(s.Name).List(s.t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		got, want := version{}, s.versions[addOn][len(s.versions[addOn])-1]
		for _, object := range list.Items {
			if strings.HasPrefix(object.Name, addOn) {
				got[object.Name] = object.Data["k"]
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("add-on %s has %v, want %v", addOn, got, want)
		}
		return nil
	})
}

// replay goes through all that happened to the ConfigMaps, up to the creation of "end".
func (s *story) replay(since *corev1.ConfigMapList) {
	s.t.Helper()
	present := map[string]bool{}
	for _, object := range since.Items {
		present[object.Name] = true
	}
	events, err := s.Managed.Kube.CoreV1().ConfigMaps(s.Name).Watch(s.t.Context(), metav1.ListOptions{ResourceVersion: since.ResourceVersion})
	harness.Check(s.t, err)
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(*corev1.ConfigMap)
		switch {
		case !ok:
			s.t.Fatalf("the history is lost: %v", event.Object)
		case object.Name == "end":
			return
		case strings.HasPrefix(object.Name, "foreign"):
			s.t.Fatalf("%s was %s", object.Name, event.Type)
		}
		present[object.Name] = event.Type != watch.Deleted
		for addOn, versions := range s.versions {
			whole := func(v version) bool {
				return v.acceptable() && !slices.ContainsFunc(slices.Collect(maps.Keys(v)), func(name string) bool { return !present[name] })
			}
			if !slices.ContainsFunc(versions, whole) {
				s.t.Fatalf("once %s was %s, add-on %s had none of its versions whole: %v of %v", object.Name, event.Type, addOn, present, versions)
			}
		}
	}
	s.t.Fatal("the history ends early")
}

// To replay a failure: go test ./e2e/workapply -run RandomEdits -seed N -seeds 1.
func TestRandomEditsDestroyNothing(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &story{cluster: startDeployed(t), random: rand.New(rand.NewPCG(seed, 0)), versions: map[string][]version{}}
			addOns := []string{"left", "right"}
			foreign := []ref.Object{
				s.createAs("helm", core("ConfigMap", "foreign-release", byHelm, "data: {k: v0}")),
				s.createAs("kubectl-create", configMap("foreign-handmade", "other: x")),
			}
			untouched := s.untouched(foreign...)
			for _, addOn := range addOns {
				s.publish(addOn, s.draw(addOn))
				s.arrives(addOn)
			}
			start, err := s.Managed.Kube.CoreV1().ConfigMaps(s.Name).List(t.Context(), metav1.ListOptions{})
			harness.Check(t, err)

			for range 20 {
				addOn := addOns[s.random.IntN(2)]
				s.publish(addOn, s.draw(addOn, "invalid", "foreign-release", "foreign-handmade", "contested"))
				switch s.random.IntN(8) {
				case 0:
					s.agent.Restart(t)
				case 1, 2: // The next edit comes at once.
				default:
					harness.Settle(t, window/5, s.agent.HubProxy, proxy.Work)
				}
			}
			for _, addOn := range addOns {
				s.publish(addOn, s.draw(addOn))
				s.arrives(addOn)
			}
			s.createAs("kubectl-create", configMap("end", ""))
			s.replay(start)

			for _, addOn := range addOns {
				s.Hub.Delete(t, ref.Addon(s.Name, s.Name+"-"+addOn))
				s.versions[addOn] = []version{{}}
				s.arrives(addOn)
			}
			s.Managed.WaitGone(t, s.configMap("contested"))
			untouched()
		})
	}
}

func TestTakeOverIsAllowedOnTheHub(t *testing.T) {
	c := startDeployed(t)
	a, name := c.createAs("helm", core("ConfigMap", "a", byHelm, "data: {k: theirs}")), c.Name+"-a"
	definition := fixtures.MakeDefinition(name).Template(name)
	c.Hub.Put(t, fixtures.MakeTemplate(name, fixtures.MakeConfigMap(c.Name, "a").Data("k", "ours")), definition, fixtures.MakeAddOn(c.Name, name))
	c.addOn("a", 0).reports("False", conflict, "belongs to the Helm release $NS/theirs")

	c.Hub.Put(t, definition.Annotation(api.TakeOverAnnotation, "true"))
	c.gets(a, "{.data.k}", "ours")
	c.Hub.Delete(t, ref.Addon(c.Name, name))
	c.Managed.WaitGone(t, a)
}
