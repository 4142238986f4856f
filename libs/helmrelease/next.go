package helmrelease

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/render"
)

// Next says which revision to render.
type Next struct {
	Number  int
	Upgrade bool
	// HooksRan says that it only continues what the hub rendered, hooks and all.
	HooksRan bool
	// Generated, if set, is given to the chart again.
	Generated render.Generated
}

// Past is all that came before a new revision under its release's name.
type Past struct {
	// Last is the number of the add-on's own last revision, or 0. Installed says that
	// one of its revisions has been through all of its hooks.
	Last      int
	Installed bool
	History   []Entry
	// Offer is from the hub, for a release that it has rendered until now.
	Offer *Handover
}

// Taken is the error for a Helm release that is somebody else's.
type Taken struct{ Release types.NamespacedName }

func (t Taken) Error() string {
	return fmt.Sprintf(`the Helm release %s exists already, and is not this add-on's. To upgrade it in place, annotate the ClusterManagementAddOn with %s: "true"`,
		t.Release, api.TakeOverAnnotation)
}

// Release returns the name of an input's release.
func (in Input) Release() types.NamespacedName {
	return types.NamespacedName{Namespace: in.Spec.Namespace, Name: in.Spec.ReleaseName}
}

// Next decides on the revision for an input.
func (p Past) Next(in Input) (Next, error) {
	var recorded Entry
	if len(p.History) > 0 {
		recorded = p.History[len(p.History)-1]
	}
	exists := recorded.Number > 0 && recorded.Status != Uninstalled
	switch offer := p.Offer; {
	case p.Last > 0:
		// Until one has got through, each revision is another attempt at the installation.
		return Next{Number: max(recorded.Number, p.Last) + 1, Upgrade: p.Installed}, nil
	case offer != nil && offer.Inputs != in.Digest():
		return Next{Number: max(recorded.Number, offer.Revision) + 1, Upgrade: true}, nil
	case offer != nil:
		// The hub may have taken the release from Helm, whose history went further.
		return Next{Number: max(recorded.Number+1, offer.Revision), Upgrade: offer.Upgrade, HooksRan: true, Generated: offer.Generated}, nil
	case exists && !in.Spec.TakeOver:
		return Next{}, Taken{in.Release()}
	}
	return Next{Number: recorded.Number + 1, Upgrade: exists}, nil
}
