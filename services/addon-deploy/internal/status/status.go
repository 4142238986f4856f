// Package status decides what a ManagedClusterAddOn's status says, from what one
// reconcile observed and did. All of it is pure.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Facts is what a reconcile knows of one add-on.
type Facts struct {
	Now time.Time

	AddOn  *addonv1alpha1.ManagedClusterAddOn
	Source source.Description
	// Cluster and Hosting are nil if they do not exist.
	Cluster, Hosting *clusterv1.ManagedCluster
	// Refs are the add-on's configs, and Configs those of them that exist.
	Refs    []config.Ref
	Configs config.Set
	// Pause says what pauses the add-on, or is "".
	Pause string
	// Works are the add-on's works, after any writes.
	Works []*works.Work
	// FeedbackLag is how long after an upgrade their feedback may be from before it.
	FeedbackLag time.Duration

	// Halt, if set, says why the deploy works were left alone. Remaining is what is still
	// to do to make them hold Rendered or, under a Halt, the version that they have begun.
	// With neither a Halt nor Rendered, the works and the status are known to hold an
	// earlier rendering of the same input.
	Halt      *Halt
	Rendered  *Rendered
	Remaining works.Plan
	// Steps reports on the hooks around the delivery, if there are any.
	Steps *metav1.Condition
	// WriteErrors are the writes that the hub refused, by side.
	WriteErrors [2]error

	// Registers is true if we issue hub credentials. Registered is then what came
	// of that, or nil if nothing was tried.
	Registers  bool
	Registered *Registered
	// Unregistered is what to say of an agent that asks for credentials in vain.
	Unregistered metav1.Condition
}

// Rendered is what is kept of a source's output.
type Rendered struct {
	Bundle            *works.Bundle
	Namespace         string
	Registration      *source.Registration
	Warnings, Ignored []string
}

// Update brings up to date the part of status that is ours in either mode.
func (f *Facts) Update(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	conditions.Remove(&status.Conditions, api.ManagedCondition)
	setWhile(status, f.Pause != "", conditions.True(api.PausedCondition, api.ReasonPaused, f.Pause))
	f.describe(status)
	if f.Steps != nil {
		conditions.Set(&status.Conditions, *f.Steps)
	} else if f.Halt == nil && f.Rendered != nil {
		conditions.Remove(&status.Conditions, api.HooksCondition)
	}
	if f.Rendered != nil {
		f.describeRendered(status)
		f.setHostingValidity(status)
	}
	f.setRegistration(status)
	f.setApplied(status, works.Managed)
	f.setApplied(status, works.Hosting)
	f.UpdateHealth(status)
}

// UpdateHealth brings up to date what needs no rendering: how the deployed objects fare.
func (f *Facts) UpdateHealth(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	before := conditions.Get(status.Conditions, available)
	if f.setAvailable(status); conditions.Get(status.Conditions, available) != before {
		f.setMode(status) // Or addon-lease would take the condition back.
	}
	f.setHeld(status)
}

// Manage adds to an updated status what stock's add-on manager would write.
func (f *Facts) Manage(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	f.setConfigs(status)
	switch {
	case f.Halt.is(AwaitingDependency, AwaitingWave):
		conditions.Set(&status.Conditions, conditions.True(addonv1alpha1.ManagedClusterAddOnConditionProgressing, string(f.Halt.Reason), f.Halt.Message))
	case f.AddOn.DeletionTimestamp == nil:
		f.setProgressing(status)
	}
}

func (f *Facts) setMode(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	status.HealthCheck.Mode = addonv1alpha1.HealthCheckModeCustomized
	if f.prober() == source.ProbeLease {
		status.HealthCheck.Mode = addonv1alpha1.HealthCheckModeLease
	}
}

func (f *Facts) describe(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	f.setMode(status)
	status.SupportedConfigs = nil
	for _, kind := range f.Source.Configs {
		status.SupportedConfigs = append(status.SupportedConfigs, addonv1alpha1.ConfigGroupResource{Group: kind.Group, Resource: kind.Resource})
	}
	slices.SortFunc(status.SupportedConfigs, func(a, b addonv1alpha1.ConfigGroupResource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	})
}

func (f *Facts) describeRendered(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	status.Namespace = cmp.Or(f.Rendered.Namespace, source.DefaultNamespace)

	warnings, reason := strings.Join(slices.Concat(f.Rendered.Ignored, f.Rendered.Warnings), "; "), "SourceWarned"
	if len(f.Rendered.Ignored) > 0 {
		reason = string(readiness.ReasonSettingIgnored)
	}
	setWhile(status, warnings != "", conditions.True(api.RenderWarningCondition, reason, warnings))
}

// setWhile sets a condition that is absent when it does not apply.
func setWhile(status *addonv1alpha1.ManagedClusterAddOnStatus, applies bool, condition metav1.Condition) {
	if applies {
		conditions.Set(&status.Conditions, condition)
	} else {
		conditions.Remove(&status.Conditions, condition.Type)
	}
}

func (f *Facts) setHostingValidity(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	const validity = addonv1alpha1.ManagedClusterAddOnHostingClusterValidity
	switch name := f.HostingName(); {
	case name == "":
		conditions.Remove(&status.Conditions, validity)
	case !f.Rendered.Bundle.Hosted():
		conditions.Set(&status.Conditions, conditions.False(validity, api.ReasonHostedModeUnsupported, fmt.Sprintf(
			"the add-on does not support hosted mode, so all of it runs on %s: in a template, mark the objects for the hosting cluster with %s",
			f.AddOn.Namespace, addonv1alpha1.HostedManifestLocationAnnotationKey)))
	case f.CanHost():
		conditions.Set(&status.Conditions, conditions.True(validity, addonv1alpha1.HostingClusterValidityReasonValid,
			fmt.Sprintf("hosting cluster %s is a managed cluster of the hub", name)))
	default:
		conditions.Set(&status.Conditions, conditions.False(validity, addonv1alpha1.HostingClusterValidityReasonInvalid,
			fmt.Sprintf("hosting cluster %s is not a managed cluster of the hub", name)))
	}
}

// CanHost reports whether the add-on names a hosting cluster that can take works.
func (f *Facts) CanHost() bool { return f.Hosting != nil && f.Hosting.DeletionTimestamp == nil }

// HostingName returns the hosting cluster that the add-on names, or "".
func (f *Facts) HostingName() string {
	return f.AddOn.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]
}

func (f *Facts) prober() source.ProberType { return cmp.Or(f.Source.Health.Type, source.ProbeLease) }

// deployed returns the deploy works of a side that are not on their way out.
func (f *Facts) deployed(side works.Side) []*works.Work {
	return slices.DeleteFunc(slices.Clone(f.Works), func(w *works.Work) bool {
		return w.Hook || w.Side != side || w.DeletionTimestamp != nil
	})
}

// probedWorks returns the works whose objects decide whether the add-on is available.
func (f *Facts) probedWorks() []*works.Work {
	deployed := f.deployed(f.probedSide())
	return slices.DeleteFunc(slices.Clone(deployed), func(w *works.Work) bool { return w.Echoes(deployed) })
}

// hosted reports whether the agent runs, or should run, on a hosting cluster.
func (f *Facts) hosted() bool { return f.deploys(works.Hosting) }

// deploys reports whether a side has objects: in the rendering that the works
// are to hold, or else in the works as they are.
func (f *Facts) deploys(side works.Side) bool {
	if f.Halt == nil && f.Rendered != nil {
		return f.Rendered.Bundle.Deploys(side)
	}
	return len(f.deployed(side)) > 0
}

// settled reports whether the works of a side hold what was rendered, as far as is known.
func (f *Facts) settled(side works.Side) bool {
	onSide := func(w *works.Work) bool { return w.Side == side }
	return !slices.ContainsFunc(f.Remaining.AllWrites(), func(w works.Write) bool { return w.Side == side }) &&
		!slices.ContainsFunc(f.Remaining.Waiting, onSide) && !slices.ContainsFunc(f.Remaining.Deletes, onSide)
}

// maxDetail bounds the text that a managed cluster can put into a message.
const maxDetail = 1024

// withDetail adds the cause, if one is known, to one of stock's messages.
func withDetail(message, detail string) string {
	if detail == "" {
		return message
	}
	return message + ": " + conditions.Shorten(detail, maxDetail)
}
