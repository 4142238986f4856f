package works

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
)

// mustPostponePruning reports whether a work may have old objects, which have to stay
// because another work is not applied yet. For what the work itself holds, its
// agent waits without being told.
func (b *bin) mustPostponePruning(all []*bin) bool {
	work := b.existing
	if work == nil || b.abandoned || work.Applied == nil && len(work.Finalizers) == 0 { // No agent has seen it.
		return false
	}
	drops := slices.ContainsFunc(work.Objects, func(o Object) bool { return !hasObject(b.manifests, o.ID) && !slices.Contains(b.giving, o.ID) })
	// A version that was refused has left the objects of the one before it.
	mendsRefusal := b.built != nil && !work.hasSpec(b.built, b.manifests) && !work.accepted()
	if !drops && !mendsRefusal && work.Annotations[api.HoldPruningAnnotation] == "" {
		return false
	}
	return slices.ContainsFunc(all, func(other *bin) bool { return other != b && other.built != nil && !other.applied() })
}

// applied reports whether the cluster has accepted what the bin should hold.
func (b *bin) applied() bool {
	return b.existing != nil && b.existing.DeletionTimestamp == nil && b.existing.hasSpec(b.built, b.manifests) && b.existing.accepted()
}

// accepted counts a work that is Complete, as that is never applied again.
func (w *Work) accepted() bool {
	return w.Current(w.Applied) && w.Applied.Status == metav1.ConditionTrue || w.Complete != nil && w.Complete.Status == metav1.ConditionTrue
}

// obstacles are the kinds that can make a cluster refuse other objects, each with
// words that the refusal then has.
var obstacles = map[string]string{
	"ValidatingWebhookConfiguration":   "webhook",
	"MutatingWebhookConfiguration":     "webhook",
	"ValidatingAdmissionPolicy":        "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding": "ValidatingAdmissionPolicy",
	"APIService":                       "discovering API",
	"ResourceQuota":                    " quota: ",
	"LimitRange":                       " usage per ",
	"PriorityClass":                    "already marked as default",
	"Service":                          "already allocated",
	"Ingress":                          "already defined in ingress",
}

// mayBeInTheWay reports whether an emptied work has an object that may be why
// another work is refused. Its agent can tell, but only of objects that have left the work.
func (b *bin) mayBeInTheWay(all []*bin) bool {
	var refusals []string
	for _, other := range all {
		if other.built != nil && other.existing != nil && other.existing.Current(other.existing.Applied) {
			for _, object := range other.existing.Objects {
				if !object.Applied {
					refusals = append(refusals, object.Problem)
				}
			}
		}
	}
	return slices.ContainsFunc(b.existing.Objects, func(object Object) bool {
		words, found := obstacles[object.Kind]
		return found && slices.ContainsFunc(refusals, func(refusal string) bool { return strings.Contains(refusal, words) })
	})
}
