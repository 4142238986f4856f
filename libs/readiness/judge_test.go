package readiness_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/libs/readiness"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func parse[T any](t testing.TB, text string) (value T) {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

// history judges one object again and again. As on a cluster, it sees only the
// fields that were asked for, and remembers only what conditions can hold.
type history struct {
	t    testing.TB
	in   readiness.Input
	kept []metav1.Condition
	last readiness.Report
}

func follow(t testing.TB, kind string) *history {
	return &history{t: t, in: readiness.Input{Kind: schema.ParseGroupKind(kind), Name: "web", Now: start, Edited: true}}
}

func (h *history) edit() *history { h.in.Edited = true; return h }

func (h *history) after(d time.Duration) *history { h.in.Now = h.in.Now.Add(d); return h }

func (h *history) see(object string) string {
	h.t.Helper()
	h.in.Object = readiness.Fields(h.in.Kind).Select(parse[map[string]any](h.t, "{"+object+"}"))
	h.in.Previous = readiness.Read(h.kept, readiness.OnManifest)
	h.last, _ = readiness.Judge(h.in)
	h.last.Write(&h.kept, readiness.OnManifest, h.in.Now)
	h.in.Edited = false
	return describe(h.last)
}

// expect takes the start of the description, and any parts of it after a "|".
func (h *history) expect(object, want string) *history {
	h.t.Helper()
	got, parts := h.see(object), strings.Split(want, "|")
	for i, part := range parts {
		if !strings.Contains(got, part) || i == 0 && !strings.HasPrefix(got, part) {
			h.t.Errorf("%s %s\n got %s\nwant %s", h.in.Kind.Kind, object, got, want)
		}
	}
	return h
}

func describe(r readiness.Report) string {
	return fmt.Sprintf("%s %s health=%v progress=%v warning=%v", r.Health, r.Progress, r.HealthCause, r.ProgressCause, r.Warning)
}

// pods writes a Deployment or StatefulSet whose controller has seen it.
func pods(generation, desired, current, updated, ready int, spec, status string) string {
	return fmt.Sprintf("metadata: {uid: u, generation: %d}, spec: {replicas: %d, selector: {matchLabels: {app: web}}, %s}, "+
		"status: {observedGeneration: %[1]d, replicas: %[4]d, updatedReplicas: %d, readyReplicas: %d, %s}", generation, desired, spec, current, updated, ready, status)
}

func nodes(generation, desired, updated, ready int, spec string) string {
	return fmt.Sprintf("metadata: {generation: %d}, spec: {%s}, status: {observedGeneration: %[1]d, desiredNumberScheduled: %[3]d, "+
		"currentNumberScheduled: %[3]d, updatedNumberScheduled: %d, numberReady: %d}", generation, spec, desired, updated, ready)
}

const (
	deployment, statefulSet, daemonSet = "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"
	widget                             = "Widget.example.com"

	finished = "conditions: [{type: Progressing, status: 'True', reason: NewReplicaSetAvailable}]"
	updating = "conditions: [{type: Progressing, status: 'True', reason: ReplicaSetUpdated}]"
	exceeded = "conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded, lastUpdateTime: '2030-01-01T00:10:00Z'}]"
	onDelete = "updateStrategy: {type: OnDelete}"
)

func TestAtFirstSight(t *testing.T) {
	says := func(conditions string) string { return "status: {conditions: [" + conditions + "]}" }
	for _, test := range [][3]string{
		{deployment, pods(1, 3, 3, 3, 3, "", finished), "Serving Arrived"},
		{deployment, pods(1, 0, 0, 0, 0, "", finished), "Serving Arrived"},
		{deployment, "metadata: {generation: 1}, spec: {replicas: 1}", "Unknown UnderWay"},
		{deployment, pods(1, 3, 3, 3, 0, "", updating), "Unavailable UnderWay|it has 0 of 3 pods ready"},
		{deployment, pods(1, 5, 5, 5, 1, "", finished), "Degraded Arrived|it has 1 of 5 pods ready"},
		{deployment, pods(2, 1, 2, 1, 1, "", exceeded), "Serving Failed|ProgressDeadlineExceeded"},
		{deployment, pods(2, 1, 1, 1, 1, "", exceeded), "Serving Arrived"},
		{deployment, pods(1, 2, 2, 2, 2, "minReadySeconds: 9", "availableReplicas: 1"), "Serving UnderWay"},
		{deployment, pods(1, 2, 2, 2, 2, "paused: true", ""), "Serving Arrived"},
		{deployment, pods(2, 2, 2, 0, 2, "paused: true", ""), "Serving UnderWay|RolloutPaused"},
		{deployment, pods(1, 3, 0, 0, 0, "", `conditions: [{type: ReplicaFailure, status: 'True', message: 'pods "web-x1" is forbidden: exceeded quota: q'}]`),
			"Unavailable UnderWay|{PodsRefused it has 0 of 3 pods ready: its pods are refused: exceeded quota: q}"},
		{statefulSet, pods(1, 1, 1, 1, 0, onDelete, ""), "Unavailable UnderWay"},
		{statefulSet, pods(2, 3, 3, 0, 3, onDelete, "currentRevision: a, updateRevision: b"), "Serving Arrived|await deletion"},
		{statefulSet, pods(2, 3, 3, 1, 3, "updateStrategy: {rollingUpdate: {partition: 2}}", ""), "Serving Arrived|partition"},
		{statefulSet, pods(2, 3, 3, 0, 3, "updateStrategy: {rollingUpdate: {partition: 2}}", ""), "Serving UnderWay"},
		{statefulSet, pods(1, 0, 0, 0, 0, "", ""), "Serving Arrived"},
		{daemonSet, "metadata: {generation: 1}, status: {desiredNumberScheduled: 0}", "Unknown UnderWay"},
		{daemonSet, nodes(1, 0, 0, 0, ""), "Serving Arrived"},
		{daemonSet, nodes(2, 3, 0, 3, onDelete), "Serving Arrived|await deletion"},
		{"ReplicaSet.apps", pods(1, 2, 2, 0, 2, "", ""), "Serving Arrived"},

		{"Job.batch", "status: {active: 1}", "Serving UnderWay|has not finished"},
		{"Job.batch", says("{type: Complete, status: 'True'}"), "Serving Arrived"},
		{"Job.batch", says("{type: Failed, status: 'True', reason: BackoffLimitExceeded}"), "Degraded Failed|BackoffLimitExceeded"},
		{"Job.batch", "spec: {suspend: true}", "Serving Arrived|suspended"},
		{"Pod", "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", "Serving Arrived"},
		{"Pod", "status: {phase: Pending}", "Unavailable UnderWay"},
		{"Pod", "spec: {restartPolicy: Never}, status: {phase: Succeeded}", "Serving Arrived"},
		{"Pod", "spec: {restartPolicy: Never}, status: {phase: Failed, containerStatuses: [{name: c, state: {terminated: {exitCode: 3}}}]}", "Degraded Failed|exit code 3"},
		{"Pod", "status: {phase: Failed, reason: Evicted}", "Unavailable Failed|evicted"},
		{"PersistentVolumeClaim", "status: {phase: Bound}", "Serving Arrived"},
		{"PersistentVolumeClaim", "status: {phase: Lost}", "Unavailable"},
		{"CustomResourceDefinition.apiextensions.k8s.io", says("{type: Established, status: 'True'}"), "Serving Arrived"},
		{"CustomResourceDefinition.apiextensions.k8s.io", "", "Serving UnderWay"},
		{"CustomResourceDefinition.apiextensions.k8s.io", says("{type: NamesAccepted, status: 'False', message: taken}"), "Unavailable Failed|taken"},
		{"APIService.apiregistration.k8s.io", "", "Unknown UnderWay"},
		{"APIService.apiregistration.k8s.io", says("{type: Available, status: 'False', message: no endpoints}"), "Unavailable UnderWay|no endpoints"},
		{"APIService.apiregistration.k8s.io", says("{type: Available, status: 'True'}"), "Serving Arrived"},

		{"ConfigMap", "", "Serving Arrived"},
		{"Namespace", "metadata: {deletionTimestamp: '2030-01-01T00:00:00Z', finalizers: [a/b]}", "Degraded UnderWay|held by a/b"},
		{widget, "", "Serving Arrived"},
		{widget, says("{type: Ready, status: 'True'}"), "Serving Arrived"},
		{widget, says("{type: Ready, status: 'False', message: no licence}"), "Unavailable UnderWay|no licence"},
		{widget, says("{type: Ready, status: Unknown}"), "Unknown UnderWay"},
		{widget, says("{type: Available, status: Degraded}"), "Degraded UnderWay"},
		{widget, says("{type: Ready, status: 'True'}, {type: Degraded, status: 'True', message: one shard}"), "Degraded|one shard"},
		{widget, says("{type: Ready, status: 'True'}, {type: Reconciling, status: 'True'}"), "Serving UnderWay"},
		{widget, says("{type: Stalled, status: 'True', message: bad spec}"), "Unavailable Failed|bad spec"},
		{widget, "metadata: {generation: 2}, " + says("{type: Ready, status: 'True', observedGeneration: 1}"), "Serving UnderWay"},
		{widget, "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Stalled, status: 'True'}]}", "Serving UnderWay"},
		{widget, "status: {observedGeneration: abc, conditions: [7, {type: Ready, status: 'False', reason: 3}]}", "Unavailable UnderWay"},
		{widget, "status: {conditions: {ready: false}}", "Serving Arrived"},
		{widget, "metadata: {annotations: {pennant.dev/readiness: ignore}}, " + says("{type: Ready, status: 'False'}"), "Serving Arrived"},
		{widget, "metadata: {annotations: {pennant.dev/readiness: skip}}", "Serving Arrived|warning={SettingIgnored"},
		{widget, "metadata: {annotations: {pennant.dev/progress-deadline: '10'}}", "Serving Arrived|warning={SettingIgnored"},

		{"ChartRelease.pennant.dev", "metadata: {generation: 1}", "Unknown UnderWay|chart-release"},
		{"ChartRelease.pennant.dev", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: " +
			"[{type: Available, status: 'True'}, {type: Progressing, status: 'False', reason: HookFailed}]}", "Serving UnderWay|chart-release"},
		{"ChartRelease.pennant.dev", "metadata: {generation: 2}, status: {observedGeneration: 2, conditions: [{type: Available, status: 'True'}, " +
			"{type: Degraded, status: 'True', reason: OOMKilled, message: a}, {type: Progressing, status: 'False', reason: HookFailed, message: b}, " +
			"{type: Warning, status: 'True', reason: FieldsYielded, message: c}]}", "Degraded Failed health={OOMKilled a} progress={HookFailed b} warning={FieldsYielded c}"},
	} {
		follow(t, test[0]).expect(test[1], test[2])
	}
}

func TestAnOrdinaryRollingUpdateSaysOneThing(t *testing.T) {
	const revisions = "currentRevision: a, updateRevision: b"
	for kind, steps := range map[string][]string{
		deployment:  {pods(1, 4, 4, 4, 4, "", finished), pods(2, 4, 5, 2, 3, "", updating), pods(2, 4, 5, 4, 3, "", updating), pods(2, 4, 4, 4, 3, "", updating), pods(2, 4, 4, 4, 4, "", finished)},
		statefulSet: {pods(1, 2, 2, 2, 2, "", ""), pods(2, 2, 1, 0, 1, "", revisions), pods(2, 2, 2, 1, 2, "", revisions), pods(2, 2, 2, 2, 1, "", revisions), pods(2, 2, 2, 2, 2, "", "")},
		daemonSet:   {nodes(1, 3, 3, 3, ""), nodes(2, 3, 1, 2, ""), nodes(2, 3, 2, 3, ""), nodes(2, 3, 3, 2, ""), nodes(2, 3, 3, 3, "")},
	} {
		for _, edited := range []bool{true, false} {
			h := follow(t, kind).expect(steps[0], "Serving Arrived")
			h.in.Edited = edited
			for _, step := range steps[1:4] {
				h.after(time.Minute).expect(step, "Serving UnderWay health={ } progress={RollingOut not every pod is ready and up to date}")
			}
			h.expect(steps[4], "Serving Arrived")
		}
	}
}

func TestDeadlines(t *testing.T) {
	stuck := pods(2, 3, 3, 1, 2, "", "currentRevision: a, updateRevision: b")
	follow(t, statefulSet).expect(stuck, "Serving UnderWay").
		after(readiness.DefaultDeadline-time.Second).expect(stuck, "Serving UnderWay").
		after(time.Second).expect(stuck, "Degraded Failed|progress={ProgressDeadlineExceeded").
		edit().expect(stuck, "Degraded Failed").
		edit().expect(strings.ReplaceAll(stuck, "eneration: 2", "eneration: 3"), "Degraded UnderWay").
		after(time.Hour).expect(pods(3, 3, 3, 3, 3, "", ""), "Serving Arrived")

	own := "metadata: {generation: 1, annotations: {pennant.dev/progress-deadline: 5s}}, status: {conditions: [{type: Ready, status: 'False', message: m}]}"
	follow(t, widget).expect(own, "Unavailable UnderWay").after(5*time.Second).expect(own, "Unavailable Failed|passed its deadline: Ready is False: m")

	for kind, slow := range map[string]string{"Job.batch": "status: {active: 1}", deployment: pods(2, 2, 3, 1, 2, "", updating)} {
		follow(t, kind).expect(slow, "Serving UnderWay").after(time.Hour).expect(slow, "Serving UnderWay")
	}
	paused := pods(2, 2, 2, 0, 2, "paused: true", "")
	follow(t, deployment).expect(paused, "Serving UnderWay").after(time.Hour).expect(paused, "Serving UnderWay")
}

func TestAFixIsNotBlamedForTheFailureBefore(t *testing.T) {
	follow(t, deployment).after(11*time.Minute).expect(pods(2, 1, 2, 1, 1, "", exceeded), "Serving Failed").
		after(time.Minute).edit().expect(pods(3, 1, 2, 1, 1, "", exceeded), "Serving UnderWay").
		after(time.Minute).expect(pods(3, 1, 2, 1, 1, "", exceeded), "Serving Failed")
}

func TestAFaultAfterArrivalIsNoFailedRollout(t *testing.T) {
	follow(t, statefulSet).expect(pods(1, 3, 3, 3, 3, "", "currentRevision: a, updateRevision: a"), "Serving Arrived").
		expect(pods(1, 3, 3, 2, 2, "", "currentRevision: a, updateRevision: a"), "Degraded Arrived").
		after(time.Hour).edit().expect(pods(1, 3, 3, 3, 0, "", ""), "Unavailable Arrived")
	follow(t, widget).expect("status: {conditions: [{type: Ready, status: 'True'}]}", "Serving Arrived").
		after(time.Hour).expect("status: {conditions: [{type: Ready, status: 'False'}]}", "Unavailable Arrived")
	follow(t, widget).expect("status: {conditions: [{type: Ready, status: 'True'}]}", "Serving Arrived").
		expect("status: {conditions: [{type: Ready, status: Unknown}, {type: Reconciling, status: 'True'}]}", "Serving Arrived").
		expect("status: {conditions: [{type: Ready, status: Unknown}]}", "Unknown Arrived")
	// Its controller had not spoken when it was first called ready.
	follow(t, widget).expect("", "Serving Arrived").expect("status: {conditions: [{type: Ready, status: 'False'}]}", "Unavailable UnderWay")
	// The only pod was replaced while nobody looked.
	follow(t, daemonSet).expect(nodes(1, 1, 1, 1, ""), "Serving Arrived").expect(nodes(2, 1, 1, 0, ""), "Unavailable UnderWay")
}

func TestAnObjectThatIsCreatedAgainHasNoPast(t *testing.T) {
	born := func(after time.Duration, object string) string {
		return strings.Replace(object, "metadata: {", fmt.Sprintf("metadata: {creationTimestamp: %q, ", start.Add(after).Format(time.RFC3339)), 1)
	}
	for created, want := range map[time.Duration]string{0: "Unavailable Arrived", time.Hour: "Unavailable UnderWay"} {
		follow(t, "StatefulSet.apps").expect(born(0, pods(1, 1, 1, 1, 1, "", "")), "Serving Arrived").
			after(time.Hour).edit().expect(born(created, pods(1, 1, 1, 1, 0, "", "")), want).
			after(time.Second).expect(born(created, pods(1, 1, 1, 1, 0, "", "")), want)
	}
	const job = "metadata: {generation: 1, annotations: {" + readiness.DeadlineAnnotation + ": 1m}}, status: {active: 1}"
	follow(t, "Job.batch").expect(born(0, job), "Serving UnderWay").after(time.Hour).expect(born(0, job), "Serving Failed").
		edit().expect(born(time.Hour, job), "Serving UnderWay")
}

func TestAnEditedResourceIsNotReadyOnItsOldWord(t *testing.T) {
	says := func(generation int, ready string) string {
		return fmt.Sprintf("metadata: {generation: %d}, status: {conditions: [{type: Ready, %s}]}", generation, ready)
	}
	edited := func() *history {
		return follow(t, widget).expect(says(1, "status: 'True'"), "Serving Arrived").after(time.Hour).edit()
	}
	edited().expect(says(2, "status: 'True'"), "Serving UnderWay").after(time.Second).expect(says(2, "status: 'False'"), "Unavailable UnderWay")
	edited().expect(says(2, "status: 'True'"), "Serving UnderWay").after(5*time.Second).expect(says(2, "status: 'True'"), "Serving Arrived")
	edited().expect(says(2, "status: 'True', observedGeneration: 2"), "Serving Arrived")
	edited().expect(says(1, "status: 'True'"), "Serving Arrived")
	// Its last report does not follow it to another work, or another version of its API.
	follow(t, widget).expect(says(2, "status: 'True'"), "Serving UnderWay").after(5*time.Second).expect(says(2, "status: 'True'"), "Serving Arrived")
}

func TestARolloutLastsUntilItsAPIServiceIsBack(t *testing.T) {
	const up, down = "status: {conditions: [{type: Available, status: 'True'}]}", "status: {conditions: [{type: Available, status: 'False'}]}"
	for kind, want := range map[string]readiness.Progress{"APIService.apiregistration.k8s.io": readiness.UnderWay, widget: readiness.Arrived} {
		h := follow(t, kind).expect(up, "Serving Arrived").edit().expect(down, "Unavailable Arrived")
		if got := h.last.DuringRollout(h.in.Kind).Progress; got != want {
			t.Errorf("during a rollout, %s is %s, want %s", kind, got, want)
		}
	}
}

func TestScaling(t *testing.T) {
	two, five := pods(1, 2, 2, 2, 2, "", finished), pods(2, 5, 5, 5, 2, "", finished)
	follow(t, deployment).expect(two, "Serving Arrived").after(time.Hour).expect(five, "Serving Arrived").
		after(59*time.Second).expect(five, "Serving Arrived").after(time.Second).expect(five, "Degraded Arrived")
	follow(t, deployment).expect(two, "Serving Arrived").edit().expect(five, "Serving UnderWay").
		after(time.Minute).expect(five, "Degraded UnderWay").after(readiness.DefaultDeadline).expect(five, "Degraded Failed")
}

func TestClaims(t *testing.T) {
	const pending = "spec: {storageClassName: fast}, status: {phase: Pending}"
	for class, want := range map[readiness.Class]string{
		readiness.ClassAwaitsConsumer: "Serving Arrived",
		readiness.ClassUnread:         "Serving Arrived",
		readiness.ClassBindsAtOnce:    "Unavailable UnderWay|not bound",
		readiness.ClassMissing:        "Unavailable UnderWay|StorageClass fast does not exist",
	} {
		h := follow(t, "PersistentVolumeClaim")
		h.in.Evidence.Class = class
		h.see(pending)
		h.after(time.Minute).expect(pending, want)
	}
	h := follow(t, "PersistentVolumeClaim")
	h.in.Evidence.Class = readiness.ClassAwaitsConsumer
	h.expect("metadata: {annotations: {volume.kubernetes.io/selected-node: node1}}, "+pending, "Serving UnderWay")
}

func TestARuleOverridesAllElse(t *testing.T) {
	h := follow(t, statefulSet)
	h.in.Rule = &readiness.Rule{Message: "sealed"}
	h.expect(pods(1, 1, 1, 1, 1, "", ""), "Unavailable UnderWay|{RuleNotMet sealed}")
	h.in.Rule.Holds = true
	h.expect(pods(1, 1, 1, 1, 0, "", ""), "Serving Arrived")
	h.in.Rule = &readiness.Rule{Unread: true}
	h.expect(pods(1, 1, 1, 1, 1, "", ""), "Unknown Arrived|cannot be read")
}

func TestAnEditedObjectHasItsTimeToMeetItsRule(t *testing.T) {
	for _, test := range []struct {
		kind, before, after string
		edited              bool
		want                string
	}{
		{"Service", "", "", true, "Unavailable UnderWay"},
		{"Service", "", "", false, "Unavailable Arrived"},
		{"Ingress.networking.k8s.io", "generation: 1", "generation: 2", true, "Unavailable UnderWay"},
		{"Ingress.networking.k8s.io", "generation: 1", "generation: 1", true, "Unavailable Arrived"},
	} {
		h := follow(t, test.kind)
		h.in.Rule = &readiness.Rule{Holds: true}
		h.expect("metadata: {"+test.before+"}", "Serving Arrived").after(time.Hour)
		h.in.Rule.Holds, h.in.Edited = false, test.edited
		h.expect("metadata: {"+test.after+"}", test.want)
	}
}

func TestSumNamesWhatExplainsMost(t *testing.T) {
	down := func(name string, reason readiness.Reason, progress readiness.Progress) readiness.Named {
		cause := readiness.Cause{Reason: reason, Message: "m"}
		return readiness.Named{Name: name, Report: readiness.Report{Health: readiness.Unavailable, HealthCause: cause, Progress: progress, ProgressCause: cause}}
	}
	got := describe(readiness.Sum([]readiness.Named{
		{Name: "a", Report: readiness.Ready}, down("b", readiness.ReasonNotReady, readiness.Failed), down("c", readiness.ReasonImagePull, readiness.UnderWay),
	}))
	if want := "Unavailable Failed health={ImagePullFailed c: m (and 1 more)} progress={NotReady b: m} warning={ }"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
