// Package mode holds every difference between deploying add-ons alone and doing
// so beside stock OCM's add-on manager. No other package asks which is the case.
package mode

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/install"
	"pennant.dev/pennant/services/addon-deploy/internal/registration"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

type definition = addonv1alpha1.ClusterManagementAddOn

// Mode says who does the part of OCM's add-on manager. Its methods are pure, and
// take a definition that may be nil.
type Mode interface {
	// HandedOver reports whether a definition's add-ons are meant for us. If we
	// must leave them alone all the same, refusal says why.
	HandedOver(*definition) (handed bool, refusal error)
	// Owner returns the reference that we give a definition's add-ons, or nil.
	Owner(*definition) *metav1.OwnerReference
	// Misconfigured says why a definition's choice of configs cannot be followed, or is nil.
	Misconfigured(*definition) error
	// RolledOut reports whether an add-on's configs may go to its cluster now.
	RolledOut(*status.Facts) bool
	// Serves reports whether works may be written for a cluster.
	Serves(*clusterv1.ManagedCluster) bool
	// ClusterScoped returns [source.Input.ClusterScoped] for an add-on with these works.
	ClusterScoped([]*works.Work) []schema.GroupKind
	// FeedbackLag is how long a work's feedback may still be of the objects before an upgrade.
	FeedbackLag() time.Duration
	// Register fits a plan to whoever asks for the credentials on the cluster.
	Register(registration.Plan) (registration.Plan, error)
	// Report brings an add-on's status up to date.
	Report(status.Facts, *addonv1alpha1.ManagedClusterAddOnStatus)
}

// Standalone is the mode in which there is no add-on manager but us.
type Standalone struct{}

// HandedOver implements [Mode]: every add-on is ours.
func (Standalone) HandedOver(*definition) (bool, error) { return true, nil }

// Owner implements [Mode].
func (Standalone) Owner(cma *definition) *metav1.OwnerReference {
	if cma == nil || cma.DeletionTimestamp != nil {
		return nil
	}
	return new(install.Owner(cma))
}

// Misconfigured implements [Mode].
func (Standalone) Misconfigured(cma *definition) error {
	_, err := config.ChoosesByLabel(cma)
	return err
}

// RolledOut implements [Mode]: nothing paces a change.
func (Standalone) RolledOut(*status.Facts) bool { return true }

// Serves implements [Mode].
func (Standalone) Serves(cluster *clusterv1.ManagedCluster) bool {
	return api.Standing(cluster) == api.Admitted
}

// ClusterScoped implements [Mode]: work-apply drops a namespace that is wrong.
func (Standalone) ClusterScoped([]*works.Work) []schema.GroupKind { return nil }

// FeedbackLag implements [Mode]: work-status reads afresh before it answers for a generation.
func (Standalone) FeedbackLag() time.Duration { return 0 }

// Register implements [Mode].
func (Standalone) Register(plan registration.Plan) (registration.Plan, error) {
	return plan.Standalone()
}

// Report implements [Mode].
func (Standalone) Report(facts status.Facts, into *addonv1alpha1.ManagedClusterAddOnStatus) {
	facts.Unregistered = status.RegistrationUnsupported
	facts.Update(into)
	facts.Manage(into)
}

// BesideStock is the mode in which stock's manager installs add-ons, owns them,
// and paces their changes.
type BesideStock struct{}

// HandedOver implements [Mode].
func (BesideStock) HandedOver(cma *definition) (bool, error) {
	if cma == nil || cma.Annotations[api.ManagedAnnotation] != "true" {
		return false, nil
	}
	return true, config.ClaimedByStock(cma)
}

// Owner implements [Mode].
func (BesideStock) Owner(*definition) *metav1.OwnerReference { return nil }

// Misconfigured implements [Mode]. Stock's manager paces only the configs that it chose itself.
func (BesideStock) Misconfigured(cma *definition) error {
	if chooses, err := config.ChoosesByLabel(cma); !chooses {
		return err
	}
	return errors.New(api.ConfigsByLabelAnnotation + " does not work beside stock OCM: name the configs in the placements instead")
}

// RolledOut implements [Mode].
func (BesideStock) RolledOut(facts *status.Facts) bool { return facts.RolledOut() }

// Serves implements [Mode]: stock decides what a denied cluster may still read.
func (BesideStock) Serves(*clusterv1.ManagedCluster) bool { return true }

// ClusterScoped implements [Mode].
func (BesideStock) ClusterScoped(existing []*works.Work) []schema.GroupKind {
	return works.ClusterScoped(existing)
}

// FeedbackLag implements [Mode]. Stock's agent may answer for a generation before it has
// applied it, and reads again once it has.
func (BesideStock) FeedbackLag() time.Duration { return 5 * time.Second }

// Register implements [Mode].
func (BesideStock) Register(plan registration.Plan) (registration.Plan, error) { return plan, nil }

// Report implements [Mode].
func (BesideStock) Report(facts status.Facts, into *addonv1alpha1.ManagedClusterAddOnStatus) {
	facts.Unregistered = status.RegistrationDisabled
	facts.Update(into)
	facts.FillHashes(into)
}
