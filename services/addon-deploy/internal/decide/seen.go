package decide

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

type (
	addOn      = addonv1alpha1.ManagedClusterAddOn
	definition = addonv1alpha1.ClusterManagementAddOn
)

// Seen is all that is known of one add-on on one cluster. Nothing in it is changed.
type Seen struct {
	Mode  mode.Mode
	AddOn *addOn
	// Definition is nil if it is gone, or no longer names anything that we render.
	Definition *definition
	// Cluster and Hosting are nil if they do not exist.
	Cluster, Hosting *clusterv1.ManagedCluster
	Works            []*works.Work

	Source source.Description
	// Refs are the add-on's configs, and Configs those of them that exist.
	Refs    []config.Ref
	Configs config.Set
	// Doubt is set while the configs may be out of date. Another replica may then
	// have acted on newer ones, which we must not undo.
	Doubt error

	Pace         revision.Pace
	Dependencies Dependencies

	// Input is a digest of what the rendering is made from, which outlasts an upgrade
	// of this program. Version is one of all that it depends on, and "" if the source
	// cannot tell. Every process agrees on both.
	Input   string
	Version string
	// Vouched is true if works that were made from this Version need no other look.
	Vouched bool
	// HooksKept is true if there is a copy of the add-on's pre-delete hooks.
	HooksKept bool
	// Rendering is that of the current input, or nil if there is none yet.
	Rendering *Rendering

	// Registers is true if we issue hub credentials, and RequestWaits if this
	// add-on's agent has asked for one.
	Registers, RequestWaits bool
}

// Rendering is what came of rendering an add-on.
type Rendering struct {
	// Fingerprint is equal for two inputs that render alike in this process.
	Fingerprint string
	// Halt says why it failed. Rendered is nil then, unless the add-on is being
	// deleted and a copy of its hooks was kept.
	Halt     *status.Halt
	Rendered *status.Rendered
	// Whole is false once the manifests have been dropped. What remains is enough
	// to see that the works need no write.
	Whole bool
	// Retried is true of a failure that may pass.
	Retried bool
}

// Unusable returns a halt if the add-on's configs cannot be rendered from.
func (s Seen) Unusable() *status.Halt {
	if err := s.Mode.Misconfigured(s.Definition); err != nil {
		return &status.Halt{Reason: status.ConfigInvalid, Message: err.Error()}
	}
	for _, ref := range s.Refs {
		if !s.Source.Supports(ref.Kind()) {
			return &status.Halt{Reason: status.ConfigUnsupported, Message: fmt.Sprintf(
				"Configuration with gvr %s/%s is not supported for this addon", ref.Group, ref.Resource)}
		}
		if !slices.ContainsFunc(s.Configs, func(c config.Config) bool { return c.Ref == ref }) {
			return &status.Halt{Reason: status.ConfigNotFound, Message: ref.String() + " is not found"}
		}
	}
	if _, err := s.Source.Surplus(s.Refs); err != nil {
		return &status.Halt{Reason: status.ConfigAmbiguous, Message: err.Error()}
	}
	return nil
}

// facts returns those facts of the status that were seen, and not decided.
func (s Seen) facts() *status.Facts {
	return &status.Facts{
		AddOn: s.AddOn, Source: s.Source, Cluster: s.Cluster, Hosting: s.Hosting,
		Refs: s.Refs, Configs: s.Configs, Pause: s.pause(), Works: s.Works, Registers: s.Registers,
		FeedbackLag: s.Mode.FeedbackLag(),
	}
}

func (s Seen) key() types.NamespacedName {
	return types.NamespacedName{Namespace: s.AddOn.Namespace, Name: s.AddOn.Name}
}

func (s Seen) deleting() bool { return s.AddOn.DeletionTimestamp != nil }

func (s Seen) hostingName() string { return s.facts().HostingName() }

func (s Seen) canHost() bool { return s.facts().CanHost() }

// pause says what pauses the add-on, or returns "".
func (s Seen) pause() string {
	switch {
	case s.cutOff():
		return "the hub does not accept cluster " + s.Cluster.Name
	case s.AddOn.Annotations[api.PausedAnnotation] == "true":
		return "the add-on has the annotation " + api.PausedAnnotation
	case s.Definition != nil && s.Definition.Annotations[api.PausedAnnotation] == "true":
		return "the ClusterManagementAddOn has the annotation " + api.PausedAnnotation
	}
	return ""
}

// cutOff reports whether no work may be written for the add-on's cluster, not even a hook's.
func (s Seen) cutOff() bool { return s.Cluster != nil && !s.Mode.Serves(s.Cluster) }

// collecting reports whether the garbage collector has been told to delete the
// add-on's works first, or to orphan them. A repair would undo either.
func (s Seen) collecting() bool {
	return s.foreground() || slices.ContainsFunc(s.Works, (*works.Work).Orphaned)
}

func (s Seen) foreground() bool {
	return slices.Contains(s.AddOn.Finalizers, metav1.FinalizerDeleteDependents)
}

// work returns the work in a slot, or nil.
func (s Seen) work(slot works.Slot) *works.Work {
	if i := slices.IndexFunc(s.Works, func(w *works.Work) bool { return w.Slot == slot }); i >= 0 {
		return s.Works[i]
	}
	return nil
}

// hostingWorks returns the works that the cleanup finalizer still has to delete. The last
// come first, so that the cluster knows to wait for them.
func (s Seen) hostingWorks() []*works.Work {
	hosting := slices.DeleteFunc(slices.Clone(s.Works), func(w *works.Work) bool {
		return w.Side != works.Hosting || w.DeletionTimestamp != nil
	})
	slices.Reverse(hosting)
	return hosting
}

// absentClusters names the clusters whose absence would make us delete a work or
// skip a hook.
func (s Seen) absentClusters() (names []string) {
	if s.Cluster == nil && s.deleting() && len(s.AddOn.Finalizers) > 0 {
		names = append(names, s.AddOn.Namespace)
	}
	name := s.hostingName()
	if s.Hosting == nil && len(validation.IsDNS1123Subdomain(name)) == 0 && (cleanupFinalizer.on(s.AddOn) || len(s.hostingWorks()) > 0) {
		names = append(names, name)
	}
	return names
}
