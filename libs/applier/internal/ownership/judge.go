package ownership

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
)

// Standing is how an owner stands to an object that exists.
type Standing int

const (
	// Ours means that the owner decides its content.
	Ours Standing = iota
	// Inherited is like Ours, for an object that was last written under another
	// field manager: by Helm, or by the same add-on in its other form.
	Inherited
	// HandedOver means that the works of the release's add-on have taken it.
	HandedOver
	// Neighbours means that another work or add-on owns it first. The owner may
	// join them if it wants the same.
	Neighbours
	// Foreign means that it is not Pennant's, or that another add-on left it.
	Foreign
)

// Verdict is a standing, and what else there is to say of the object's owner.
type Verdict struct {
	Standing Standing
	// OtherOwner names whose it is. It is empty for an object that nobody owns.
	OtherOwner string
	// Lost says that it was the owner's, and that a neighbour has taken it over.
	Lost bool
}

// Judge decides whose an object is. Recorded is its UID on the owner's inventory, if any.
func (o Owner) Judge(manifest, live *unstructured.Unstructured, recorded types.UID) Verdict {
	if o.AddOn == "" {
		return Verdict{Standing: Ours}
	}
	m, known := Of(live), recorded == live.GetUID()
	owners := m.owners(o.Cluster)
	switch {
	case len(owners) == 0:
		return o.judgeUnowned(manifest, live, known)
	case o.AppliedWork == nil && known && slices.ContainsFunc(owners, o.isTwin):
		return Verdict{Standing: HandedOver}
	case o.isTwin(owners[0]):
		return Verdict{Standing: Inherited}
	case o.isKin(owners[0]), len(m.AppliedWorks) > 0 && o.isOwnAppliedWork(m.AppliedWorks[0]):
		return Verdict{Standing: Ours}
	}
	return Verdict{Standing: Neighbours, OtherOwner: owners[0].String(), Lost: known && !o.Owns(m)}
}

func (o Owner) judgeUnowned(manifest, live *unstructured.Unstructured, known bool) Verdict {
	m, otherOwner := Of(live), foreignOwnerOf(manifest, live)
	leaver := ownerNamed(m.LeftBy)
	// Earlier versions marked nothing that they left behind, but their writes show.
	written := slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, workv1.DefaultFieldManager)
	})
	// A chart may have one object twice: as a hook, so that it is there early, and as its own.
	hooked := strings.HasPrefix(live.GetAnnotations()[api.HookRunAnnotation], o.AddOn+"/")
	switch {
	case o.AppliedWork == nil && (m.Release == o.Release || hooked), o.isKin(leaver) && leaver.release:
		return Verdict{Standing: Inherited}
	case m.LeftBy != "" && !o.isKin(leaver) && otherOwner == "":
		return Verdict{Standing: Foreign, OtherOwner: leaver.String() + ", which left it behind"}
	case known && (otherOwner == "" || written):
		return Verdict{Standing: Ours}
	case otherOwner != "" || !written && m.LeftBy == "":
		return Verdict{Standing: Foreign, OtherOwner: otherOwner}
	case o.AppliedWork == nil:
		return Verdict{Standing: Inherited}
	}
	return Verdict{Standing: Ours}
}

// tags are the labels and annotations by which other tools know their objects.
var tags = []struct{ key, otherOwner string }{
	{"argocd.argoproj.io/tracking-id", "Argo CD, as %s"},
	{"argocd.argoproj.io/instance", "the Argo CD application %s"},
	{"kustomize.toolkit.fluxcd.io/name", "the Flux Kustomization %s"},
	{"objectset.rio.cattle.io/id", "the Rancher object set %s"},
	{"addonmanager.kubernetes.io/mode", "the cluster's add-on manager, in mode %s"},
}

// foreignOwnerOf names who, outside Pennant, owns an object. A mark that the
// manifest itself makes is nobody else's.
func foreignOwnerOf(manifest, live *unstructured.Unstructured) string {
	if release := Of(live).Release; release.Name != "" && release != Of(manifest).Release {
		return "the Helm release " + release.String()
	}
	if controller := metav1.GetControllerOf(live); controller != nil {
		return "the " + controller.Kind + " " + controller.Name
	}
	value := func(object *unstructured.Unstructured, key string) string {
		return object.GetLabels()[key] + object.GetAnnotations()[key]
	}
	for _, tag := range tags {
		if found := value(live, tag.key); found != "" && found != value(manifest, tag.key) {
			return fmt.Sprintf(tag.otherOwner, found)
		}
	}
	return ""
}
