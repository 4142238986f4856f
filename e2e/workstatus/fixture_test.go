// Package workstatus tests the work-status program. The tests play the applier
// themselves, so that they can stop it at any step.
package workstatus

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) { harness.Main(m) }

// quiet is how long nothing must happen, for a test to believe that nothing will.
const quiet = time.Second

var statusWrites = proxy.Resource("manifestworks/status")

// cluster is a managed cluster with a proxied work-status.
type cluster struct {
	*harness.Cluster
	t     *testing.T
	agent *harness.Service
}

// start puts off polling beyond any test's patience, unless options say otherwise.
func start(t *testing.T, options ...harness.Option) cluster {
	t.Helper()
	c := cluster{Cluster: harness.NewCluster(t), t: t}
	c.agent = c.Start(t, "work-status", append([]harness.Option{harness.Proxied(), harness.Args("--poll-interval=1h")}, options...)...)
	return c
}

type object = workv1.ManifestResourceMeta

func (c cluster) object(group, kind, name string) object {
	return object{Group: group, Version: "v1", Kind: kind, Resource: strings.ToLower(kind) + "s", Namespace: c.Name, Name: name}
}

// configMap creates or updates a ConfigMap whose data is the given YAML.
func (c cluster) configMap(name, data string) object {
	c.t.Helper()
	c.Managed.Apply(c.t, "apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: %s, name: %s}\ndata: %s", c.Name, name, data)
	return c.object("", "ConfigMap", name)
}

func (c cluster) waitMetric(want float64, name string, labels ...string) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		if got := c.agent.Metric(c.t, name, labels...); got != want {
			return fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

// waitEvent waits until the hub has exactly one Event with the reason.
func (c cluster) waitEvent(reason string) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		events, err := c.Hub.Kube.EventsV1().Events(c.Name).List(c.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		if err == nil && len(events.Items) != 1 {
			err = fmt.Errorf("%d %s Events, want 1", len(events.Items), reason)
		}
		return err
	})
}

// configs is a spec that gives the same rules to every object of a resource.
func configs(group, resource, rules string) string {
	return fmt.Sprintf(`manifestConfigs: [{resourceIdentifier: {group: %q, resource: %s, namespace: "*", name: "*"}, %s}]`, group, resource, rules)
}

var (
	stateFeedback = `feedbackRules: [{type: JSONPaths, jsonPaths: [{name: state, path: .data.state}]}]`
	reportsState  = configs("", "configmaps", stateFeedback)
)

// conditionRule is a rule that holds while a ConfigMap's state has a value.
func conditionRule(condition, state string) string {
	return fmt.Sprintf(`conditionRules: [{type: CEL, condition: %s, celExpressions: ['object.data.state == "%s"']}]`, condition, state)
}

type work struct {
	cluster
	ref ref.Object
}

// deliver creates a work with the given fields in its spec, and reports it applied.
func (c cluster) deliver(name, spec string, objects ...object) work {
	c.t.Helper()
	w := work{c, ref.Work(c.Name, name)}
	w.setSpec(spec)
	w.applied(objects...)
	return w
}

// setSpec gives the work one manifest, whatever its objects: work-status goes by the status.
func (w work) setSpec(spec string) {
	w.t.Helper()
	w.Hub.Put(w.t, fixtures.MakeWork(w.Name, w.ref.Name, fixtures.MakeConfigMap(w.Name, "unread")).
		Finalizer(workv1.ManifestWorkFinalizer).Merge("spec: {%s}", spec))
}

// applied writes what an applier does, for the work's generation.
func (w work) applied(objects ...object) {
	w.t.Helper()
	w.editStatus(func(mw *workv1.ManifestWork) {
		applied := metav1.Condition{Type: "Applied", Status: "True", Reason: "Done", ObservedGeneration: mw.Generation}
		entries := make([]workv1.ManifestCondition, len(objects))
		for i, id := range objects {
			for _, old := range mw.Status.ResourceStatus.Manifests {
				if old.ResourceMeta.Name == id.Name {
					entries[i] = old
				}
			}
			id.Ordinal = int32(i)
			entries[i].ResourceMeta = id
			meta.SetStatusCondition(&entries[i].Conditions, applied)
		}
		mw.Status.ResourceStatus.Manifests = entries
		meta.SetStatusCondition(&mw.Status.Conditions, applied)
	})
}

func (w work) editStatus(edit func(*workv1.ManifestWork)) {
	w.t.Helper()
	harness.Check(w.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		mw := harness.Get[workv1.ManifestWork](w.t, w.Hub, w.ref)
		edit(mw)
		_, err := w.Hub.Works.WorkV1().ManifestWorks(w.Name).UpdateStatus(w.t.Context(), mw, metav1.UpdateOptions{})
		return err
	}))
}

func (w work) remove() {
	w.t.Helper()
	w.Hub.Patch(w.t, w.ref, `metadata: {finalizers: []}`)
	w.Hub.Delete(w.t, w.ref)
}

// facts describes a status. The keys are "Type" for a condition of the work,
// "object/Type" for one of a manifest, and "object.name" for a feedback value. A
// condition reads "Status Reason@generation: message". In a wanted value, "" is
// absence, and a final * matches the rest.
type facts map[string]string

func factsOf(mw *workv1.ManifestWork) facts {
	found := facts{}
	add := func(prefix string, conditions []metav1.Condition) {
		for _, c := range conditions {
			found[prefix+c.Type] = fmt.Sprintf("%s %s@%d: %s", c.Status, c.Reason, c.ObservedGeneration, c.Message)
		}
	}
	add("", mw.Status.Conditions)
	for _, entry := range mw.Status.ResourceStatus.Manifests {
		add(entry.ResourceMeta.Name+"/", entry.Conditions)
		for _, v := range entry.StatusFeedbacks.Values {
			key := entry.ResourceMeta.Name + "." + v.Name
			switch v.Value.Type {
			case workv1.Integer:
				found[key] = fmt.Sprint(*v.Value.Integer)
			case workv1.Boolean:
				found[key] = fmt.Sprint(*v.Value.Boolean)
			case workv1.String:
				found[key] = *v.Value.String
			case workv1.JsonRaw:
				found[key] = "json " + *v.Value.JsonRaw
			}
		}
	}
	return found
}

func (want facts) check(mw *workv1.ManifestWork) error {
	got := factsOf(mw)
	for key, value := range want {
		if prefix, open := strings.CutSuffix(value, "*"); got[key] != value && (!open || !strings.HasPrefix(got[key], prefix)) {
			return fmt.Errorf("%s is %.300q, want %.300q", key, got[key], value)
		}
	}
	return nil
}

func (w work) wait(want facts) {
	w.t.Helper()
	harness.WaitFor(w.t, w.Hub, w.ref, want.check)
}

func (w work) keeps(want facts) {
	w.t.Helper()
	harness.Consistently(w.t, quiet, func() error { return want.check(harness.Get[workv1.ManifestWork](w.t, w.Hub, w.ref)) })
}
