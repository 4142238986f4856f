package chaos_test

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

// objects are one site's, on the hub and on its clusters, by their keys.
type objects map[string]*unstructured.Unstructured

func key(kind, namespace, name string) string { return kind + " " + namespace + "/" + name }

// keyOf names an AppliedManifestWork as its work is named.
func keyOf(object *unstructured.Unstructured) string {
	if object.GetKind() == "AppliedManifestWork" {
		cluster := strings.TrimPrefix(text(object.Object, "spec", "agentID"), "pennant-")
		return key(object.GetKind(), cluster, text(object.Object, "spec", "manifestWorkName"))
	}
	return key(object.GetKind(), object.GetNamespace(), object.GetName())
}

// event is something that happened to an object on a cluster.
type event struct {
	object string
	what   happening
	// version is a workload's image.
	version string
}

type happening string

const (
	// starts is a creation, or a change of a pod template or of a password.
	starts     happening = "starts"
	turnsReady happening = "turns ready"
	succeeds   happening = "succeeds"
	isDeleted  happening = "is deleted"
	// isCutShort is the deletion of a Job that has not succeeded.
	isCutShort happening = "is cut short"
	// isTouched is any write to a foreign object after its creation.
	isTouched happening = "is touched"
)

func (e event) String() string {
	return strings.TrimSpace(e.object + " " + string(e.what) + " " + e.version)
}

// witness reads what the API servers store, past every proxy and with none of the
// services' code.
type witness struct {
	mu     sync.Mutex
	sites  map[string]objects
	events map[string][]event
}

var (
	// siteInName finds the site in a name. All that a site makes has it there.
	siteInName = regexp.MustCompile(`seed-\d+`)
	witnessed  = regexp.MustCompile(`^(deployments|jobs|configmaps|secrets|[a-z.]*(open-cluster-management\.io|antrea\.io)|pennant\.dev)/.*seed-\d`)
)

func newWitness(t *testing.T, servers ...*devfleet.Server) *witness {
	w := &witness{sites: map[string]objects{}, events: map[string][]event{}}
	journal, err := harness.Fleet(t).OpenJournal(t.Context(), servers...)
	harness.Check(t, err)
	var reading sync.WaitGroup
	t.Cleanup(reading.Wait)
	reading.Go(func() {
		if err := journal.Read(witnessed.MatchString, w.note); err != nil {
			t.Errorf("the witness has stopped: %v", err)
		}
	})
	return w
}

func (w *witness) note(write devfleet.Write) {
	object := write.After
	if object == nil {
		object = write.Before
	}
	key := keyOf(object)
	site := siteInName.FindString(key)

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sites[site] == nil {
		w.sites[site] = objects{}
	}
	if w.sites[site][key] = object; write.After == nil {
		delete(w.sites[site], key)
	}
	if what := whatHappened(object, write.Before, write.After); what != "" {
		e := event{object: key, what: what}
		if what == starts || what == turnsReady {
			e.version = imageOf(object)
		}
		w.events[site] = append(w.events[site], e)
	}
}

// whatHappened returns "" for a write that no rule is about.
func whatHappened(object, before, after *unstructured.Unstructured) happening {
	switch kind := object.GetKind(); {
	case before != nil && before.GetLabels()[foreignLabel] != "":
		return isTouched
	case kind != "Deployment" && kind != "Job" && !isPassword(object):
	case after == nil && kind != "Job":
		return isDeleted
	case after == nil && !hasSucceeded(before):
		return isCutShort
	case after == nil:
	case before == nil || !reflect.DeepEqual(substance(before), substance(after)):
		return starts
	case isReady(after) && !isReady(before):
		return turnsReady
	case hasSucceeded(after) && !hasSucceeded(before):
		return succeeds
	}
	return ""
}

// substance is a workload's pod template, or a Secret's data.
func substance(object *unstructured.Unstructured) [2]any {
	template, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template")
	return [2]any{template, object.Object["data"]}
}

func hasSucceeded(job *unstructured.Unstructured) bool {
	return number(job.Object, "status", "succeeded") > 0
}

// isReady is for a Deployment of one pod.
func isReady(d *unstructured.Unstructured) bool {
	status := func(field string) int64 { return number(d.Object, "status", field) }
	return status("observedGeneration") == d.GetGeneration() && status("replicas") == 1 && status("updatedReplicas") == 1 && status("readyReplicas") == 1
}

// look returns a site's objects, which the caller must not change, and the events that
// have led to them since the last call of forget.
func (w *witness) look(site string) (objects, []event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.sites[site]), slices.Clone(w.events[site])
}

// forget drops a site's first events, once they are judged.
func (w *witness) forget(site string, judged int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events[site] = slices.Delete(w.events[site], 0, judged)
}
