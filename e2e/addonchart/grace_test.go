package addonchart_test

import (
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/e2e/harness"
)

func TestOptionalValuesThatGoAreWaitedFor(t *testing.T) {
	f := newPrivateFixture(t)
	values := secret(home, f.name)
	f.put("Secret", f.name, "values.yaml", "colour: blue")
	f.deploy(showValues.With(files{"values.yaml": "colour: grey"}), "valuesFrom: [{kind: Secret, name: "+f.name+", optional: true}]")
	f.waitValues(`"colour":"blue"`)
	awaited := func() {
		f.wait(f.addon(), "Progressing", "True", "", "optional values in Secret/"+f.name, "still missing at")
	}

	f.keepsWork(func() {
		f.deployer.Stop(t)
		f.Hub.Delete(t, values)
		f.deployer.Start(t)
		awaited()
		f.put("Secret", f.name, "values.yaml", "colour: blue")
		f.waitCompleted()
		f.Hub.Delete(t, values)
		awaited()
	})

	// The wait is in the record, so it ends on time whoever began it.
	f.deployer.Stop(t)
	record := harness.Get[corev1.Secret](t, f.Hub, f.record()).Data["release"]
	f.Hub.Patch(t, f.record(), `stringData: {release: %q}`, regexp.MustCompile(`"\d{4}(-\d\d-\d\dT)`).ReplaceAll(record, []byte(`"2020$1`)))
	f.deployer.Start(t)
	f.waitValues(`"colour":"grey"`)
}
