// Package retry has a chart's failed hooks run again, in either way of rendering.
package retry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Result is the output of "retry". Its JSON is a public interface.
type Result struct {
	AddOn string `json:"addon"`
	// Clusters are those where a hook was asked to run again.
	Clusters []string `json:"clusters"`
}

// Hooks asks for another attempt wherever a hook of the add-on has failed.
func Hooks(ctx context.Context, h *hub.Hub, scope fleet.Scope) (Result, error) {
	r := Result{AddOn: scope.AddOn, Clusters: []string{}}
	s, err := fleet.Read(ctx, h, scope)
	if err = cmp.Or(err, s.Check()); err != nil {
		return r, err
	}
	for addon := range s.Installed {
		asked, err := ask(ctx, h, addon)
		if err != nil {
			return r, fmt.Errorf("on %s: %w", addon.Namespace, err)
		} else if asked {
			r.Clusters = append(r.Clusters, addon.Namespace)
		}
	}
	slices.Sort(r.Clusters)
	return r, nil
}

func ask(ctx context.Context, h *hub.Hub, addon *hub.AddOn) (bool, error) {
	if FailedOnHub(addon) {
		// The hub starts a step again when its work is gone.
		name := works.Slot{Steps: true}.WorkName(types.NamespacedName{Name: addon.Name})
		return true, hub.IgnoreGone(h.Works(addon.Namespace).Delete(ctx, name, metav1.DeleteOptions{}))
	}
	if completed(addon) {
		return false, nil
	}
	deployed, err := h.WorksOf(ctx, addon)
	if err != nil || !FailedOnCluster(addon, deployed) {
		return false, err
	}
	_, err = hub.Annotate(ctx, h.AddOns(addon.Namespace).Patch, addon, map[string]*string{v1alpha1.RetryAnnotation: new(time.Now().UTC().Format(time.RFC3339Nano))})
	return true, err
}

// FailedOnHub reports whether a hook that the hub runs has failed. To retry it, a work is deleted.
func FailedOnHub(addon *hub.AddOn) bool {
	return conditions.Get(addon.Status.Conditions, api.HooksCondition).Reason == api.ReasonHookFailed
}

// FailedOnCluster reports whether a hook that chart-release runs has failed. To retry it, the add-on is patched.
func FailedOnCluster(addon *hub.AddOn, deployed []*hub.Work) bool {
	return !completed(addon) && slices.ContainsFunc(deployed, reportsFailedHook)
}

func completed(addon *hub.AddOn) bool {
	return conditions.Get(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionProgressing).Reason == addonv1alpha1.ProgressingReasonCompleted
}

func reportsFailedHook(work *hub.Work) bool {
	for _, report := range work.Status.ResourceStatus.Manifests {
		status := v1alpha1.ReleaseFromFeedback(report.StatusFeedbacks.Values).Status
		if conditions.Get(status.Conditions, v1alpha1.ReleaseProgressing).Reason == v1alpha1.ReasonHookFailed {
			return true
		}
	}
	return false
}

func (r Result) String() string {
	if len(r.Clusters) == 0 {
		return fmt.Sprintf("No hook of %s has failed.", r.AddOn)
	}
	return fmt.Sprintf("The failed hook of %s runs again on %s.", r.AddOn, screen.Some(r.Clusters, 0))
}

// Draw lays the result out for people.
func (r Result) Draw() *screen.Page {
	page := &screen.Page{}
	if len(r.Clusters) == 0 {
		page.Prose(screen.Plain.Text(r.String()))
	} else {
		page.Prose(screen.Good, screen.Plain.Text(" "+r.String()))
	}
	return page
}
