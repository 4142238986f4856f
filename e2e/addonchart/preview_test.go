package addonchart_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/e2e/harness"
)

// pennant runs the CLI, and checks its exit code and what it prints.
func (f *fixture) pennant(stdin string, code int, args string, texts ...string) string {
	f.t.Helper()
	binary, err := harness.Fleet(f.t).Binary("kubectl-pennant")
	harness.Check(f.t, err)
	cmd := exec.CommandContext(f.t.Context(), binary, strings.Fields(args)...)
	cmd.Env, cmd.Stdin = []string{"KUBECONFIG=" + f.Hub.Kubeconfig, "HOME=" + f.t.TempDir()}, strings.NewReader(stdin)
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		f.t.Fatalf("%s: exit code %d, want %d, after:\n%s", args, got, code, output)
	}
	harness.Check(f.t, harness.Contains(string(output), texts...))
	return string(output)
}

func TestRenderAndDiff(t *testing.T) {
	f := newLiveFixture(t)
	chart := generating.With(files{
		"templates/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: hunter2}}",
		"templates/hooks.yaml":  job("migrate", "pre-install,pre-upgrade", 0),
	})
	f.deploy(chart, "")
	f.waitCompleted()
	target, record := f.Name+"/"+f.name, harness.Get[corev1.Secret](t, f.Hub, f.record())

	if output := f.pennant("", 0, "render "+target, f.generated("edition", "")["password"], "name: migrate"); strings.Contains(output, "hunter2") {
		t.Error("render shows a Secret")
	}
	if output := f.pennant("", 0, "diff "+f.name); strings.Contains(output, "would run") {
		t.Errorf("no hook would run, but:\n%s", output)
	}

	// The hub has not stored this version, so the CLI fetches it.
	next := f.upload(f.name+"-next", chart.With(files{"templates/new.yaml": configMap("new", "a: b")}).Archive())
	file := fmt.Sprintf("{apiVersion: pennant.dev/v1alpha1, kind: AddOnChart, metadata: {name: %s}, spec: {namespace: %[1]s, source: %s, valuesFrom: [{kind: Secret, name: given}]}}\n---\n"+
		"{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {values.yaml: 'edition: two'}}", f.name, next)
	f.keepsWork(func() {
		f.pennant(file, 1, "diff -f - "+f.name, "edition: two", "ConfigMap "+f.name+"/new", "would run: Job "+f.name+"/migrate")
	})
	harness.Check(t, equal(record, harness.Get[corev1.Secret](t, f.Hub, f.record())))

	f.set(`values: {migrate: broken}`)
	f.waitRefused("/migrate failed")
	f.pennant("", 1, "why "+target, "migrate has failed")
}
