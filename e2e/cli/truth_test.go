package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/fixtures"
)

// deliver installs or upgrades the add-on of a test.
func (m *member) deliver(t *testing.T, name string, manifests ...fixtures.Manifest) ref.Object {
	t.Helper()
	m.Hub.Put(t, fixtures.MakeTemplate(name, manifests...), fixtures.MakeDefinition(name).Template(name).Selector("test="+m.Name))
	return ref.Addon(m.Name, name)
}

// asking returns the arguments of status and of why, for one add-on on the member.
func (m *member) asking(addon string) [][]string {
	return [][]string{{"status", addon, "-l", "test=" + m.Name}, {"why", m.Name + "/" + addon}}
}

// tells waits until status and why both exit with code, and both print the texts.
func (m *member) tells(t *testing.T, addon string, code int, texts ...string) {
	t.Helper()
	for _, command := range m.asking(addon) {
		plugin.Admin(t, m.Hub).Eventually(append(command, "-o", "json"), code, texts...).Lacks(simulator.TerminationMessage)
	}
}

// defineKind installs a kind of custom resource that is the test's own, and returns its apiVersion.
func (m *member) defineKind(t *testing.T, kind, plural string) string {
	t.Helper()
	group := m.Name + ".example.com"
	m.Managed.Apply(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %s, plural: %[1]s}, versions: [{name: v1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, group, kind)
	m.Managed.WaitCondition(t, ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", plural+"."+group), "Established", "True", "")
	return group + "/v1"
}

func scenarios(t *testing.T) func(string, func(t *testing.T, name string)) {
	return func(title string, run func(*testing.T, string)) {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			run(t, harness.Name(t))
		})
	}
}

// The same faults, whether the cluster judges them or the hub has only feedback.
func TestGreenMeansTrue(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"standalone", "beside-ocm"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			m := join(t, sharedHub(t))
			m.Start(t, "work-apply")
			m.Start(t, "addon-lease")
			m.Start(t, "work-status", harness.Mode(mode))
			m.Managed.Simulate(t, m.Name)
			m.testHealth(t, mode == "standalone")
		})
	}
}

func (m *member) testHealth(t *testing.T, knowsPods bool) {
	scenario, widgets := scenarios(t), m.defineKind(t, "Widget", "widgets")
	ofPods := func(text string) string {
		if knowsPods {
			return text
		}
		return ""
	}

	scenario("a StatefulSet with no ready pod", func(t *testing.T, name string) {
		addon := m.deliver(t, name, fixtures.MakeStatefulSet(m.Name, name).Annotation(simulator.FaultAnnotation, simulator.NotReady))
		m.Hub.WaitCondition(t, addon, "Available", "False", "ProbeUnavailable")
		m.tells(t, name, 1, `"health": "Unavailable"`)

		m.deliver(t, name, fixtures.MakeStatefulSet(m.Name, name).Annotation(simulator.FaultAnnotation, simulator.NoFault))
		m.tells(t, name, 0)
		m.Managed.Patch(t, ref.To("apps/v1", "StatefulSet", m.Name, name), "metadata: {annotations: {%s: broken}}", simulator.StateAnnotation)
		m.tells(t, name, 1, `"health": "Unavailable"`, `"progress": "Arrived"`)
	})
	scenario("an upgrade that never starts", func(t *testing.T, name string) {
		version := func(image, fault string) fixtures.Manifest {
			return fixtures.MakeDeployment(m.Name, name).Image(image).PodAnnotation(simulator.FaultAnnotation, fault).Merge("spec: {progressDeadlineSeconds: 5}")
		}
		addon := m.deliver(t, name, version("agent:1", ""))
		m.Hub.WaitCondition(t, addon, "Progressing", "False", "Completed")
		m.deliver(t, name, version("agent:typo", simulator.ImagePull))
		m.Hub.WaitCondition(t, addon, "Progressing", "False", "Failed")
		m.Hub.WaitCondition(t, addon, "Available", "True", "ProbeAvailable")
		m.tells(t, name, 1, `"health": "Serving"`, `"progress": "Failed"`, "passed its deadline", ofPods("agent:typo"))
		plugin.Admin(t, m.Hub).Run("rollout", "status", name).Want(1, "passed its deadline")

		m.Managed.Patch(t, ref.Deployment(m.Name, name), "metadata: {annotations: {%s: None}}", simulator.FaultAnnotation)
		m.Hub.WaitCondition(t, addon, "Progressing", "False", "Completed")
		m.tells(t, name, 0)
	})
	scenario("one pod of five", func(t *testing.T, name string) {
		addon := m.deliver(t, name, fixtures.MakeDeployment(m.Name, name).Replicas(5).
			Annotation(simulator.FaultAnnotation, simulator.OOMKilled).Annotation(simulator.FaultyPodsAnnotation, "4"))
		m.Hub.WaitCondition(t, addon, "Degraded", "True", "PartlyAvailable")
		m.Hub.WaitCondition(t, addon, "Available", "True", "ProbeAvailable")
		m.tells(t, name, 1, `"state": "Degraded"`, "1 of 5 pods ready", ofPods("OOMKilled"))
	})
	scenario("a failed Job", func(t *testing.T, name string) {
		addon := m.deliver(t, name, fixtures.MakeJob(m.Name, name).Annotation(simulator.FaultAnnotation, "CrashLoop=42"))
		m.Hub.WaitCondition(t, addon, "Progressing", "False", "Failed")
		m.tells(t, name, 1, "RolloutFailed", "has failed", ofPods("exit code 42"))
	})
	scenario("a custom resource", func(t *testing.T, name string) {
		widget := fixtures.MakeObject(widgets, "Widget", m.Name, name)
		m.Hub.WaitCondition(t, m.deliver(t, name, widget), "Available", "True", "")
		m.Managed.PatchStatus(t, harness.Ref(widget), `status: {conditions: [{type: Ready, status: "False", message: the licence has expired}]}`)
		m.tells(t, name, 1, `"health": "Unavailable"`, "the licence has expired")

		m.deliver(t, name, widget.Annotation("pennant.dev/readiness", "ignore"))
		m.tells(t, name, 0)
	})
	scenario("OnDelete", func(t *testing.T, name string) {
		version := func(image string) fixtures.Manifest {
			return fixtures.MakeStatefulSet(m.Name, name).Image(image).Merge("spec: {updateStrategy: {type: OnDelete}}")
		}
		m.Hub.WaitCondition(t, m.deliver(t, name, version("vault:1")), "Progressing", "False", "Completed")
		m.deliver(t, name, version("vault:2"))
		plugin.Admin(t, m.Hub).Eventually([]string{"why", m.Name + "/" + name}, 0, "old pods await deletion")
		plugin.Admin(t, m.Hub).Run("rollout", "status", name).Want(0)
	})
	scenario("a quota", func(t *testing.T, name string) {
		m.deliver(t, name, fixtures.MakeDeployment(m.Name, name).Annotation(simulator.FaultAnnotation, "Quota=small"))
		m.tells(t, name, 1, "exceeded quota: small")
	})
	scenario("a rule named Available", func(t *testing.T, name string) {
		settings := fixtures.MakeConfigMap(m.Name, name).Data("sealed", "yes")
		m.Hub.Put(t, fixtures.MakeDefinition(name).Template(name).Selector("test="+m.Name),
			fixtures.MakeTemplate(name, settings).ManifestConfig(workv1.ManifestConfigOption{
				ResourceIdentifier: fixtures.Identify(settings),
				ConditionRules: []workv1.ConditionRule{{
					Type: workv1.CelConditionExpressionsType, Condition: "Available", CelExpressions: []string{`object.data.sealed == "no"`}, Message: "still sealed",
				}},
			}))
		m.tells(t, name, 1, "still sealed")
		plugin.Admin(t, m.Hub).Run("why", m.Name+"/"+name).Want(1, "still sealed").Lacks("is not there now")
	})
}

func TestTheCauseComesToTheHub(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	scenario := scenarios(t)

	for fault, cause := range map[string]string{
		"CrashLoop=42":      "crashes with exit code 42",
		"Unschedulable":     "Insufficient cpu",
		"MissingSecret=db":  `secret \"db\" not found`,
		"MissingVolume=tls": `secret \"tls\" not found`,
		"Quota=small":       "exceeded quota: small",
	} {
		scenario(fault, func(t *testing.T, name string) {
			m.deliver(t, name, fixtures.MakeDaemonSet(m.Name, name).Annotation(simulator.FaultAnnotation, fault))
			m.tells(t, name, 1, cause)
		})
	}
	scenario("a deadline of a StatefulSet's own", func(t *testing.T, name string) {
		set := fixtures.MakeStatefulSet(m.Name, name).Annotation(simulator.FaultAnnotation, simulator.ImagePull).Annotation("pennant.dev/progress-deadline", "2s")
		m.Hub.WaitCondition(t, m.deliver(t, name, set), "pennant.dev/Arrived", "False", "ImagePullFailed")
	})
	scenario("a rule in an annotation", func(t *testing.T, name string) {
		version := func(sealed string) fixtures.Manifest {
			return fixtures.MakeConfigMap(m.Name, name).Data("sealed", sealed).Annotation("pennant.dev/ready-when", "object.data.sealed == 'no'")
		}
		m.deliver(t, name, version("yes"))
		m.tells(t, name, 1, "its rule does not hold")
		m.deliver(t, name, version("no"))
		m.tells(t, name, 0)
	})
	scenario("an annotation that means nothing", func(t *testing.T, name string) {
		m.deliver(t, name, fixtures.MakeConfigMap(m.Name, name).Annotation("pennant.dev/readiness", "skip"))
		m.tells(t, name, 1, "SettingIgnored", "pennant.dev/readiness")
		plugin.Admin(t, m.Hub).Run("rollout", "status", name).Want(0)
	})
	scenario("a claim", func(t *testing.T, name string) {
		m.deliver(t, name, fixtures.MakeObject("v1", "PersistentVolumeClaim", m.Name, name).
			Merge("spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", name))
		m.tells(t, name, 1, "StorageClass "+name+" does not exist")
		m.Managed.Apply(t, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: example.com/disk, volumeBindingMode: WaitForFirstConsumer}", name)
		m.tells(t, name, 0)
	})
	scenario("a dependency of a dependency", func(t *testing.T, name string) {
		m.deliver(t, name+"-db", fixtures.MakeDeployment(m.Name, name).Annotation(simulator.FaultAnnotation, simulator.OOMKilled))
		for addon, needs := range map[string]string{name + "-api": name + "-db", name: name + "-api"} {
			m.Hub.Put(t, fixtures.MakeTemplate(addon, fixtures.MakeConfigMap(m.Name, addon)),
				fixtures.MakeDefinition(addon).Template(addon).Selector("test="+m.Name).Annotation("pennant.dev/depends-on", needs))
		}
		m.tells(t, name, 1, "AwaitingDependency")
		plugin.Admin(t, m.Hub).Eventually([]string{"why", m.Name + "/" + name, "-o", "json"}, 1, "which needs "+name+"-db", "OOMKilled")
	})
	scenario("an immutable field", func(t *testing.T, name string) {
		web := fixtures.MakeDeployment(m.Name, name)
		m.Hub.WaitCondition(t, m.deliver(t, name, web), "Progressing", "False", "Completed")
		var labels strings.Builder
		for i := range 60 {
			fmt.Fprintf(&labels, "a-rather-long-name-of-a-label-%d: and-a-rather-long-value-for-it, ", i)
		}
		m.deliver(t, name, web.Merge("spec: {selector: {matchLabels: {%s}}, template: {metadata: {labels: {%[1]s}}}}", labels.String()))
		for _, command := range m.asking(name) {
			plugin.Admin(t, m.Hub).Eventually(command, 1, "immutable")
		}
	})
}

func TestNothingIsSilent(t *testing.T) {
	t.Parallel()
	scenario := scenarios(t)

	scenario("a finalizer holds an object", func(t *testing.T, name string) {
		m := join(t, sharedHub(t)).online()
		widget := fixtures.MakeObject(m.defineKind(t, "Widget", "widgets"), "Widget", m.Name, "main")
		m.Hub.Put(t, fixtures.MakeTemplate(name, widget), fixtures.MakeDefinition(name).Template(name), fixtures.MakeAddOn(m.Name, name))
		m.tells(t, name, 0)
		m.Managed.Patch(t, harness.Ref(widget), "metadata: {finalizers: [example.com/cleanup]}")

		m.Hub.Delete(t, ref.Addon(m.Name, name))
		m.tells(t, name, 1, `"state": "Deleting"`, "DeletionStuck", m.Name+"/main", "example.com/cleanup")
		m.Managed.Patch(t, harness.Ref(widget), "metadata: {finalizers: null}")
		plugin.Admin(t, m.Hub).Eventually(m.asking(name)[0], 0)
	})
	scenario("work-apply is frozen", func(t *testing.T, name string) {
		m := join(t, sharedHub(t)).online()
		m.deliver(t, name, fixtures.MakeConfigMap(m.Name, name))
		m.tells(t, name, 0)
		m.Hub.WaitCondition(t, ref.Cluster(m.Name), "pennant.dev/WorkApplyAvailable", "True", "")

		m.agents["work-apply"].Freeze()
		m.Managed.Delete(t, ref.ConfigMap(m.Name, name))
		plugin.Admin(t, m.Hub).Eventually([]string{"why", m.Name + "/" + name}, 1, "is not there now", "name=work-apply")
		m.wantCause(t, name, "Service", "work-apply", "Broken", "is not running")
		m.Run(m.asking(name)[0]...).Want(1, "work-apply has no live replica")
		m.agents["work-apply"].Thaw()
		m.tells(t, name, 0)
	})
	scenario("placements without stock", func(t *testing.T, name string) {
		hub := sharedHub(t)
		hub.Put(t, fixtures.MakeDefinition(name).Template(name).Merge(
			"spec: {installStrategy: {type: Placements, placements: [{namespace: a, name: b, rolloutStrategy: {type: Progressive}}]}}"))
		plugin.Admin(t, hub).Eventually([]string{"status", name}, 1, "PlacementsUnsupported")
	})
	scenario("an add-on that its deployer is slow to claim", func(t *testing.T, name string) {
		m := join(t, sharedHub(t)).online()
		m.Hub.Put(t, fixtures.MakeAddOn(m.Name, name))
		m.Hub.WaitCondition(t, ref.Addon(m.Name, name), "Available", "Unknown", "ManagedClusterAddOnLeaseNotFound")
		m.deliver(t, name, fixtures.MakeConfigMap(m.Name, name))
		m.tells(t, name, 0)
		harness.Consistently(t, time.Second, func() error {
			events, err := m.Hub.Kube.EventsV1().Events(m.Name).List(t.Context(), metav1.ListOptions{FieldSelector: "type=Warning,regarding.name=" + name})
			if err == nil && len(events.Items) > 0 {
				err = fmt.Errorf("a warning: %s", events.Items[0].Note)
			}
			return err
		})
	})
}
