package registration

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

func TestTheGarbageCollectorGetsNoBindingThatADeletionNeeds(t *testing.T) {
	plan := Plan{AddOn: types.NamespacedName{Namespace: "c", Name: "a"}, Permissions: []Permission{{Namespace: "c"}}}
	for finalizer, want := range map[string]bool{"example.com/other": true, addonv1alpha1.AddonPreDeleteHookFinalizer: false, api.DependentsFinalizer: false} {
		addon := fixtures.MakeAddOn("c", "a").Obj()
		addon.Finalizers = []string{finalizer}
		if got := OwnedBy(plan.Bindings(addon)[0], addon); got != want {
			t.Errorf("with the finalizer %s, the add-on owns its binding: %t, want %t", finalizer, got, want)
		}
	}
}
