package works_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func TestRules(t *testing.T) {
	const (
		web    = `resourceIdentifier: {group: apps, resource: deployments, namespace: ns, name: web}`
		all    = `resourceIdentifier: {group: apps, resource: deployments, namespace: "*", name: "*"}`
		orphan = `annotations: {addon.open-cluster-management.io/deletion-orphan: ""}`
	)
	workloads := []string{
		`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: ns, name: web}}`,
		`{apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: ns, name: nodes}}`,
	}
	deployments := source.Prober{Type: source.ProbeDeployments}
	for name, test := range map[string]struct {
		manifests      []string
		health         source.Prober
		authored, want string
	}{
		"a Lease needs no feedback": {manifests: workloads},
		"the author's entry is merged": {
			manifests: workloads, health: deployments,
			authored: `manifestConfigs: [{` + web + `, updateStrategy: {type: CreateOnly}, feedbackScrapeType: Watch,
  feedbackRules: [{type: JSONPaths, jsonPaths: [{name: a, path: .a}]}, {type: WellKnownStatus}, {type: JSONPaths, jsonPaths: [{name: a, path: .b}]}]}]`,
			want: `manifestConfigs: [{` + web + `, updateStrategy: {type: CreateOnly}, feedbackScrapeType: Watch,
  feedbackRules: [{type: WellKnownStatus}, {type: JSONPaths, jsonPaths: [{name: a, path: .a}]}]}]`,
		},
		"a wildcard neither hides the probe nor is hidden by it": {
			manifests: workloads, health: deployments,
			authored: `manifestConfigs: [{` + all + `, feedbackRules: [{type: JSONPaths, jsonPaths: [{name: a, path: .a}]}]}]`,
			want: `manifestConfigs: [
  {` + web + `, feedbackScrapeType: Poll, feedbackRules: [{type: WellKnownStatus}, {type: JSONPaths, jsonPaths: [{name: a, path: .a}]}]},
  {` + all + `, feedbackScrapeType: Poll, feedbackRules: [{type: JSONPaths, jsonPaths: [{name: a, path: .a}]}]}]`,
		},
		"orphan rules join the author's, under real plurals": {
			manifests: []string{
				`{apiVersion: x/v1, kind: Mouse, metadata: {name: m, ` + orphan + `}}`,
				`{apiVersion: x/v1, kind: Gateway, metadata: {name: g, ` + orphan + `}}`,
				`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: mice.x}, spec: {group: x, names: {kind: Mouse, plural: mice}}}`,
			},
			authored: `deleteOption: {propagationPolicy: SelectivelyOrphan, selectivelyOrphans: {orphaningRules: [{resource: own}]}}`,
			want: `deleteOption: {propagationPolicy: SelectivelyOrphan, selectivelyOrphans: {orphaningRules: [
  {resource: own}, {group: x, resource: mice, name: m}, {group: x, resource: gateways, name: g}]}}`,
		},
		"orphaning all is not narrowed": {
			manifests: []string{`{apiVersion: v1, kind: Secret, metadata: {name: s, ` + orphan + `}}`},
			authored:  `deleteOption: {propagationPolicy: Orphan}`,
			want:      `deleteOption: {propagationPolicy: Orphan}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			authored := parse[workv1.ManifestWorkSpec](t, "{"+test.authored+"}")
			out := source.Output{Objects: objects(t, test.manifests...), ManifestConfigs: authored.ManifestConfigs, DeleteOption: authored.DeleteOption}
			got := bundle(t, "", out, works.Options{Health: test.health}).Plan(nil, false).Writes[0].Work.Spec
			got.Workload = workv1.ManifestsTemplate{}
			if diff := cmp.Diff(parse[workv1.ManifestWorkSpec](t, "{"+test.want+"}"), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatCountsAsAChange(t *testing.T) {
	const policy = `{apiVersion: x/%s, kind: Policy, metadata: {name: p%s}, spec: {%s}}`
	deployed := bundle(t, "", source.Output{Objects: objects(t, fmt.Sprintf(policy, "v1", "", "a: 1"))}, works.Options{}).Plan(nil, false).Writes[0].Work
	for manifest, changed := range map[string]bool{
		fmt.Sprintf(policy, "v1", ", labels: {}, creationTimestamp: null", "a: 1.0, b: null"): false,
		fmt.Sprintf(policy, "v1", "", "a: 1, podSelector: {}"):                                true,
		fmt.Sprintf(policy, "v2", "", "a: 1"):                                                 true,
	} {
		b := bundle(t, "", source.Output{Objects: objects(t, manifest)}, works.Options{})
		plan := b.Outline().Plan(summarize(t, deployed), false)
		if got := len(plan.Writes) == 1 && plan.Writes[0].Existing != nil; got != changed || len(plan.Deletes)+len(plan.Waiting) > 0 {
			t.Errorf("%s: got %+v, want a change in place to be %t", manifest, plan, changed)
		}
	}
}

func TestTheLastDuplicateWins(t *testing.T) {
	out := source.Output{Objects: objects(t, `{apiVersion: x/v1, kind: K, metadata: {name: a}}`, `{apiVersion: x/v2, kind: K, metadata: {name: a}}`)}
	manifests := bundle(t, "", out, works.Options{}).Plan(nil, false).Writes[0].Work.Spec.Workload.Manifests
	if len(manifests) != 1 || !strings.Contains(string(manifests[0].Raw), "x/v2") {
		t.Errorf("got %s", manifests)
	}
}

func TestWhatCannotBeDeliveredIsNamed(t *testing.T) {
	many := func(n, size int) (all []*unstructured.Unstructured) {
		for i := range n {
			all = append(all, blob(fmt.Sprint(i), size))
		}
		return all
	}
	hook := `{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {open-cluster-management.io/addon-pre-delete: ""}}, a: ` + strings.Repeat("x", 300_000) + `}`
	for want, all := range map[string][]*unstructured.Unstructured{
		"manifest 2 of 2 needs":            append(many(1, 0), objects(t, `{apiVersion: v1, kind: Secret}`)...),
		"Blob 0: it is 600":                many(1, 600_000),
		"has 2001 objects":                 many(works.MaxObjects+1, 0),
		"larger than the limit of 1677721": many(35, 500_000),
		"pre-delete hooks are 600":         objects(t, fmt.Sprintf(hook, "a"), fmt.Sprintf(hook, "b")),
	} {
		if _, err := works.NewBundle(input(""), source.Output{Objects: all}, works.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestOnlyWorksWithOurNamesAreOurs(t *testing.T) {
	for name, want := range map[string]bool{
		"c/addon-a-deploy-12":            true,
		"c/addon-a-pre-delete":           true,
		"h/addon-a-deploy-hosting-c-0":   true,
		"h/addon-a-pre-delete-hosting-c": true,
		"h/addon-a-deploy-0":             false, // A cluster relabelled its own work.
		"h/addon-a-deploy-hosting-c-1-0": false,
		"c/addon-a-deploy-01":            false,
		"c/addon-a-deploy-x":             false,
		"c/other":                        false,
	} {
		work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{
			"open-cluster-management.io/addon-name": "a", "open-cluster-management.io/addon-namespace": "c",
		}}}
		work.Namespace, work.Name, _ = strings.Cut(name, "/")
		if _, got := works.Summarize(work); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
