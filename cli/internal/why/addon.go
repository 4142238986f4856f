package why

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/source"
)

func (e Evidence) target() string { return e.Cluster.Name + "/" + e.AddOn.Name }

func (e Evidence) judgedByLease() bool {
	mode := e.AddOn.Status.HealthCheck.Mode
	return mode == addonv1alpha1.HealthCheckModeLease || mode == "" && !e.Rendered
}

func (e Evidence) configs() (links []Link) {
	if e.Definition == nil && e.AddOn.DeletionTimestamp == nil && (!e.judgedByLease() || len(e.Configs) > 0) {
		links = append(links, Link{Kind: Configs, Subject: "clustermanagementaddons " + e.AddOn.Name}.is(Broken, "is not found",
			Advice{Text: "Apply the add-on's ClusterManagementAddOn to the hub. It says what to deploy."}))
	}
	missing := len(links) > 0
	for _, c := range e.Configs {
		link := Link{Kind: Configs, Subject: c.String(), State: OK}
		if c.Missing {
			missing = true
			link = link.is(Broken, "is not found", Advice{
				"Create it on the hub, or correct its name in the ClusterManagementAddOn or the add-on's spec.configs. These exist:",
				screen.Command("kubectl", "get", c.Resource, "-A"),
			})
		}
		links = append(links, link)
	}
	if fault := verdict.Fault(e.AddOn); fault != nil && !missing {
		switch fault.Type {
		case api.ManagedCondition, addonv1alpha1.ManagedClusterAddOnConditionConfigured, addonv1alpha1.ManagedClusterAddOnHostingClusterValidity:
			links = append(links, Link{Kind: Configs, Subject: fault.Reason}.is(Broken, fault.Message,
				Advice{"Correct the add-on or its ClusterManagementAddOn, as the message says:", screen.Command("kubectl", "edit", "clustermanagementaddon", e.AddOn.Name)}))
		}
	}
	return links
}

func (e Evidence) render() []Link {
	link := Link{Kind: Render}
	for _, kind := range []string{addonv1alpha1.ManagedClusterAddOnManifestApplied, addonv1alpha1.ManagedClusterAddOnHostingManifestApplied} {
		c := verdict.FalseCondition(e.AddOn.Status.Conditions, kind)
		if c == nil || c.Reason != addonv1alpha1.AddonManifestAppliedReasonWorkApplyFailed {
			continue
		}
		advice := Advice{"Create or correct what that names, on the hub. To try a fix before you apply it:", "kubectl pennant render " + e.target() + " -f FILE"}
		if strings.HasPrefix(c.Message, "failed to apply manifestWork") || !e.Rendered {
			advice = Advice{Text: "Read the log of the add-on's deployer on the hub. What is deployed stays as it is meanwhile."}
		}
		return []Link{link.is(Broken, health.Gist(c.Message), advice)}
	}
	if pending := verdict.FalseCondition(e.AddOn.Status.Conditions, api.RenderedCondition); pending != nil {
		return []Link{link.is(Waiting, pending.Message, Advice{Text: "It goes on by itself once that is there. What is deployed stays as it is meanwhile."})}
	}
	objects := 0
	for _, work := range e.Works {
		objects += len(work.Spec.Workload.Manifests)
	}
	switch {
	case len(e.Works) > 0:
		return []Link{link.is(OK, screen.Count(objects, "object")+" in "+screen.Count(len(e.Works), "work"))}
	case e.WorksHidden:
		return nil
	case e.AddOn.DeletionTimestamp != nil || e.judgedByLease() && !e.Rendered:
		return nil // The agent gets to its cluster by other means.
	case meta.IsStatusConditionTrue(e.AddOn.Status.Conditions, addonv1alpha1.ManagedClusterAddOnManifestApplied):
		return []Link{link.is(OK, "nothing to deploy")}
	case hub.Paused(e.AddOn):
		return []Link{link.is(Waiting, "paused before its first work was written", Advice{"Let it go on:", "kubectl pennant resume " + e.target()})}
	case e.Definition != nil && hub.Paused(e.Definition):
		return []Link{link.is(Waiting, "paused before its first work was written", Advice{"Let it go on:", "kubectl pennant resume " + e.AddOn.Name})}
	}
	return []Link{link.is(Waiting, "no work has been written", Advice{Text: "If this lasts, read the log of the add-on's deployer on the hub."})}
}

func (e Evidence) lease() []Link {
	if !e.judgedByLease() || e.AddOn.DeletionTimestamp != nil {
		return nil
	}
	site := e.site(cmp.Or(e.Host.Name, e.Cluster.Name))
	namespace := cmp.Or(e.AddOn.Status.Namespace, e.AddOn.Spec.InstallNamespace, source.DefaultNamespace)
	link := Link{Kind: Lease, Subject: namespace + "/" + e.AddOn.Name}
	pods := screen.Command("kubectl", "get", "pods", "--namespace="+namespace)

	available := meta.FindStatusCondition(e.AddOn.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable)
	switch {
	case e.Cluster.Cluster == nil || !hub.Available(e.Cluster.Cluster):
		link = link.is(Stale, "cannot be seen from the hub")
	case available == nil:
		link = link.is(Waiting, "has not been judged", Advice{"If this lasts, see that addon-lease, or stock's klusterlet, runs on " + site.Name + ":", podsOf("addon-lease")})
	case available.Reason == addonv1alpha1.AddonAvailableReasonLeaseLeaseUpdated:
		link = link.is(OK, "is being renewed")
	case available.Reason == addonv1alpha1.AddonAvailableReasonLeaseUpdateStopped:
		link = link.is(Broken, "expired "+screen.Age(available.LastTransitionTime.Time, e.Now)+" ago",
			Advice{"The agent has stopped renewing it: it is down, or failing its own health check. On " + site.Name + ":", pods})
	case available.Reason == addonv1alpha1.AddonAvailableReasonLeaseLeaseNotFound:
		link = link.is(Broken, "does not exist on "+site.Name,
			Advice{"See that the agent runs on " + site.Name + ":", pods},
			Advice{"If its Lease is in another namespace, name that in the add-on's spec.installNamespace:",
				screen.Command("kubectl", "get", "leases", "-A", "--field-selector=metadata.name="+e.AddOn.Name)})
	default:
		return nil // The verdict speaks for itself.
	}
	return []Link{link}
}

// verdict is the last link, and so the cause of whatever no other explains.
func (e Evidence) verdict(v verdict.Verdict) Link {
	link := Link{Kind: Verdict, Subject: v.Reason}
	conditions := Advice{"Read all of the add-on's conditions:", screen.Command("kubectl", "describe", "managedclusteraddon", e.AddOn.Name, "-n", e.Cluster.Name)}
	switch {
	case v.State == verdict.Deleting && v.Reason == "Deleting":
		return link.is(Waiting, "held by "+strings.Join(e.AddOn.Finalizers, ", "), Advice{Text: "If this lasts, see that the controller behind each finalizer runs."})
	case e.Gone && v.Problem():
		return link.is(Broken, v.Message)
	case v.Problem() && v.Trouble != verdict.Unjudged && !v.OfCluster:
		return link.is(Broken, v.Message, conditions)
	case v.State == verdict.Deleting, v.Problem():
		return link.is(Waiting, v.Message, conditions)
	case v.Progress == readiness.UnderWay:
		_, why := verdict.ProgressOf(e.AddOn)
		link.Subject = why.Reason
		return link.is(Waiting, why.Message, conditions)
	}
	return link.is(OK, v.Message)
}

// definition lists what is wrong with the add-on for the whole fleet.
func (e Evidence) definition() (links []Link) {
	if e.Definition == nil {
		return nil
	}
	for _, v := range fleet.JudgeDefinition(e.Definition, e.Cluster.Cluster != nil && hub.Stock(e.Cluster.Cluster)) {
		links = append(links, Link{Kind: Configs, Subject: v.Reason}.is(Broken, v.Message,
			Advice{"Correct the ClusterManagementAddOn, as the message says:", screen.Command("kubectl", "edit", "clustermanagementaddon", e.AddOn.Name)}))
	}
	return links
}
