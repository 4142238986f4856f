// Package works turns a rendered add-on into ManifestWorks. [NewBundle] checks
// and sorts the objects; [Bundle.Plan] compares them with the works that exist,
// as [Summarize] keeps them, and says which to write and which to delete. All of
// it is pure.
package works

import (
	"cmp"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/lineage"
)

// Side says on which of an add-on's clusters a work is applied.
type Side int

const (
	// Managed is the cluster that the add-on is for.
	Managed Side = iota
	// Hosting is the cluster where its agent runs, in hosted mode.
	Hosting
)

// Slot is the place of a work among those of its add-on. It decides the name.
type Slot struct {
	// Cluster applies the work, and is its namespace.
	Cluster string
	Side    Side
	// Hook is true of a work that runs hooks. With Steps, they are a source's
	// steps, and otherwise the pre-delete hooks that OCM's annotation marks.
	Hook, Steps bool
	// Index counts the deploy works of a side from 0.
	Index int
}

// WorkName returns the name of an add-on's work in the slot.
func (s Slot) WorkName(addon types.NamespacedName) string {
	if s.Steps {
		return "addon-" + addon.Name + "-hooks"
	}
	name := "addon-" + addon.Name + "-deploy"
	if s.Hook {
		name = "addon-" + addon.Name + "-pre-delete"
	}
	if s.Side == Hosting {
		name += "-hosting-" + addon.Namespace
	}
	if !s.Hook {
		name += "-" + strconv.Itoa(s.Index)
	}
	return name
}

// AddOnOf returns the add-on that a work's labels name.
func AddOnOf(work metav1.Object) types.NamespacedName {
	labels := work.GetLabels()
	return types.NamespacedName{
		Namespace: cmp.Or(labels[addonv1alpha1.AddonNamespaceLabelKey], work.GetNamespace()),
		Name:      labels[addonv1alpha1.AddonLabelKey],
	}
}

// slotOf finds a work's slot from its name. Others may label a work with an
// add-on's name, so a work whose name fits no slot is not ours.
func slotOf(work metav1.Object) (Slot, bool) {
	addon, name := AddOnOf(work), work.GetName()
	index := lineage.Number(work)
	for _, slot := range []Slot{
		{Side: Managed, Index: index},
		{Side: Managed, Hook: true},
		{Side: Managed, Hook: true, Steps: true},
		{Side: Hosting, Index: index},
		{Side: Hosting, Hook: true},
	} {
		slot.Cluster = work.GetNamespace()
		if slot.WorkName(addon) == name && (slot.Side == Hosting || slot.Cluster == addon.Namespace) {
			return slot, true
		}
	}
	return Slot{}, false
}
