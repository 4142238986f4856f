package pods

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// TestWhyGivesTheTrueCause asks as somebody who may read the hub's OCM objects, and no pod or Event.
func TestWhyGivesTheTrueCause(t *testing.T) {
	const namespace, secret = "causes", "s3cr3t-last-words"
	s := newScenario(t)
	s.installEach(t)
	why := s.asHubReader(t)
	s.Apply(t, `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s-full}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: %[1]s-full, name: none}, spec: {hard: {pods: "0"}}}`, namespace)

	pod := func(container, more string) string {
		return fmt.Sprintf("spec: {template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: agent, image: %q, %s}], %s}}}", probeImage, container, more)
	}
	deployment := func(name, container, more string) fixtures.Manifest {
		return fixtures.MakeDeployment(namespace, name).Merge(pod(container, more))
	}
	install := func(name string, manifest fixtures.Manifest) {
		s.Put(t, fixtures.MakeTemplate(name, manifest), fixtures.MakeDefinition(name).Template(name), fixtures.MakeAddOn(s.cluster, name))
	}
	cases := map[string]struct {
		manifest fixtures.Manifest
		cause    string
	}{
		"image":  {fixtures.MakeDeployment(namespace, "image").Image("localhost/pennant/probe:typo"), `cannot pull the image "localhost/pennant/probe:typo"`},
		"crash":  {deployment("crash", "args: [crash, "+secret+"]", ""), "container agent crashes with exit code 42"},
		"memory": {deployment("memory", "args: [eat], resources: {limits: {memory: 48Mi}}", ""), "container agent runs out of memory (OOMKilled"},
		"env":    {deployment("env", "envFrom: [{secretRef: {name: db}}]", ""), `secret "db" not found`},
		"volume": {deployment("volume", "volumeMounts: [{name: tls, mountPath: /tls}]", "volumes: [{name: tls, secret: {secretName: cert}}]"), `secret "cert" not found`},
		"large":  {deployment("large", "resources: {requests: {cpu: 1000}}", ""), "unschedulable: 0/1 nodes are available: 1 Insufficient cpu"},
		"quota":  {fixtures.MakeStatefulSet(namespace+"-full", "quota").Merge(pod("", "")), "its pods are refused: exceeded quota: none"},
	}
	for name, c := range cases {
		install(name, c.manifest)
	}
	awaitCause := func(name string, texts ...string) {
		var output string
		harness.Eventually(t, func() error {
			output = why(name)
			for _, text := range texts {
				if !strings.Contains(strings.Join(strings.Fields(output), " "), text) {
					return fmt.Errorf("no %q in:\n%s", text, output)
				}
			}
			return nil
		})
		if t.Log(output); strings.Contains(output, secret) {
			t.Errorf("what %s wrote as it ended has reached the hub", name)
		}
	}
	for name, c := range cases {
		awaitCause(name, "is failing", c.cause)
	}

	// The pods recover by themselves. Then an upgrade fails, while the old pod serves on.
	s.Put(t, fixtures.MakeSecret(namespace, "db"))
	addon := ref.Addon(s.cluster, "env")
	s.WaitCondition(t, addon, "Progressing", "False", "Completed")
	install("env", fixtures.MakeDeployment(namespace, "env").Image("localhost/pennant/probe:typo").Merge("spec: {progressDeadlineSeconds: 5}"))
	awaitCause("env", "it is available, but its latest version has failed", "cannot pull the image")

	for name := range cases {
		s.Delete(t, ref.Addon(s.cluster, name))
	}
	for name := range cases {
		s.WaitGone(t, ref.Work(s.cluster, "addon-"+name+"-deploy-0"))
	}
	s.awaitNoPods(t, namespace, "")
}

// asHubReader returns a function that runs "why" for an add-on.
func (s *scenario) asHubReader(t *testing.T) func(addon string) string {
	t.Helper()
	s.Apply(t, `
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %[1]s, name: reader}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s-reader}
rules:
  - apiGroups: [cluster.open-cluster-management.io, addon.open-cluster-management.io, work.open-cluster-management.io]
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s-reader}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: reader}]`, s.namespace)
	access, err := s.AccessAs(t.Context(), s.namespace, "reader")
	harness.Check(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Check(t, access.WriteKubeconfig(kubeconfig))
	return func(addon string) string {
		// It exits with 1, and its output says why.
		output, _ := exec.CommandContext(t.Context(), filepath.Join(stage, "installed", "bin", "kubectl-pennant"),
			"why", s.cluster+"/"+addon, "--kubeconfig", kubeconfig).CombinedOutput()
		return string(output)
	}
}
