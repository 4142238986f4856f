package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// hookPatience is how long a hook runs before it is called broken.
const hookPatience = 5 * time.Minute

// works puts the hooks last, as they run last.
func (e Evidence) works() []Link {
	var deploy, hooks []Link
	for _, full := range e.Works {
		work, ok := works.Summarize(full)
		if !ok {
			continue
		}
		link := e.work(work)
		if meta.IsStatusConditionTrue(full.Status.Conditions, workv1.WorkComplete) && !work.Hook && work.DeletionTimestamp == nil {
			link = link.is(OK, "is complete, so it is not applied again") // Nor does its status catch up.
		}
		if site := e.site(work.Cluster); site.blind() {
			link.outdate()
		}
		if work.Hook {
			hooks = append(hooks, link)
		} else {
			deploy = append(deploy, link)
		}
	}
	return append(deploy, hooks...)
}

func (l *Link) outdate() {
	if l.State == OK {
		l.State = Stale
	}
	for i := range l.Objects {
		l.Objects[i].outdate()
	}
}

func (e Evidence) work(work *works.Work) Link {
	link := Link{Kind: Work, Subject: work.Name}
	if work.Hook {
		link.Kind = Hook
	}
	if work.Cluster != e.Cluster.Name {
		link.Subject = work.Cluster + "/" + work.Name
	}
	if work.DeletionTimestamp != nil {
		return e.leaving(link, work)
	}
	if !work.Current(work.Applied) {
		return e.unanswered(link, work, "applied", "work-apply")
	}
	if work.Held() {
		return e.held(link, work.Applied.Reason)
	}
	for _, object := range work.Objects {
		link.Objects = append(link.Objects, e.object(work, object))
	}
	switch {
	case work.Applied.Status != metav1.ConditionTrue:
		return link.is(Broken, "is not applied: "+work.Applied.Message, Advice{"Read the work's status on the hub:",
			screen.Command("kubectl", "get", "manifestwork", work.Name, "-n", work.Cluster, "-o", "yaml")})
	case !work.Current(work.Available):
		return e.unanswered(link, work, "reported on", "work-status")
	}
	return link.is(OK, fmt.Sprintf("is applied at generation %d", work.Generation))
}

func (e Evidence) held(link Link, reason string) Link {
	settle := "kubectl pennant settle " + e.target() + " --use "
	useHub := Advice{"Apply the hub's version, although it may be older:", settle + string(api.UseHub)}
	switch reason {
	case api.ReasonHubBehind:
		return link.is(Broken, "is held back: the cluster runs a version that the hub has lost",
			Advice{Text: "Apply that version to the hub again, and the hold ends by itself."},
			Advice{"Or keep it until the add-on's next change:", settle + string(api.UseCluster)}, useHub)
	case api.ReasonClusterVersionKept:
		return link.is(Waiting, "is held back until the add-on's next change: the cluster keeps its own version", useHub)
	}
	return link.is(Waiting, "is held back until the hub has taken up what the cluster has",
		Advice{Text: "If this lasts, see that addon-deploy runs, and that the add-on is not paused and can be rendered."})
}

func (e Evidence) leaving(link Link, work *works.Work) Link {
	state, blocker := Waiting, work.Blocker()
	if verdict.OfRemoval(*work.DeletionTimestamp, blocker, e.Now).Problem() {
		state = Broken
	}
	if blocker == "" {
		return link.is(state, "is being deleted", e.agentAdvice(work, "work-apply")...)
	}
	return link.is(state, "is being deleted: "+strings.TrimPrefix(blocker, "ManifestWork is being deleted; "),
		Advice{Text: "On " + work.Cluster + ", see that the controller behind the finalizer runs. Removing a finalizer by hand skips its clean-up."})
}

func (e Evidence) unanswered(link Link, work *works.Work, verb, agent string) Link {
	state, written := Waiting, specWritten(work)
	if e.Now.Sub(written) > verdict.Patience {
		state = Broken
	}
	detail := fmt.Sprintf("has not been %s: generation %d was written %s ago", verb, work.Generation, screen.Age(written, e.Now))
	return link.is(state, detail, e.agentAdvice(work, agent)...)
}

func (e Evidence) agentAdvice(work *works.Work, agent string) []Advice {
	if site := e.site(work.Cluster); site.Cluster != nil && !hub.Standalone(site.Cluster) {
		return []Advice{{"See that the klusterlet's work agent runs on " + work.Cluster + ":", "kubectl get pods -n open-cluster-management-agent"}}
	}
	return []Advice{{"See that " + agent + " runs on " + work.Cluster + ", and read its log:", podsOf(agent)}}
}

func (e Evidence) object(work *works.Work, object works.Object) Link {
	link, on := Link{Kind: Object, Subject: object.String()}, "On "+work.Cluster+", "
	kubectl := func(verb string, more ...string) string {
		args := []string{"kubectl", verb, strings.ToLower(object.Kind) + "/" + object.Name}
		if object.Namespace != "" {
			args = append(args, "--namespace="+object.Namespace)
		}
		return screen.Command(append(args, more...)...)
	}
	switch {
	case !object.Applied && strings.Contains(object.Problem, api.PausedAnnotation):
		return link.is(Broken, "is paused on the cluster, so changes do not reach it", Advice{on + "release the brake:", kubectl("annotate", api.PausedAnnotation+"-")})
	case object.AppliedReason == api.ReasonOwnershipConflict:
		return link.is(Broken, "is somebody else's: "+object.Problem, Advice{"Remove it from the add-on or from its owner, or let the add-on take it:",
			screen.Command("kubectl", "annotate", "clustermanagementaddon", e.AddOn.Name, api.TakeOverAnnotation+"=true")})
	case object.AppliedReason == api.ReasonAwaitingJob:
		return link.is(Waiting, "waits for its earlier run: "+object.Problem, Advice{on + "read that run's log:", kubectl("logs")})
	case !object.Applied && object.Problem != "":
		return link.is(Broken, "was refused: "+strings.TrimPrefix(object.Problem, "Failed to apply manifest: "),
			Advice{"Correct the manifest, or give the cluster what it lacks. To see what was sent:", "kubectl pennant render " + e.target()})
	case !object.Applied:
		return link.is(Waiting, "has not been applied", e.agentAdvice(work, "work-apply")...)
	case object.Missing:
		return link.is(Broken, "was applied, and is not there now", append(e.agentAdvice(work, "work-apply"),
			Advice{Text: "It puts a deleted object back. If it runs, find out what keeps deleting this one."})...)
	case work.Hook && works.Runs(object.ID):
		return e.hook(link, work, object, Advice{on + "read the hook's log:", kubectl("logs")})
	}
	report := object.Report(conditions.IsTrue(e.AddOn.Status.Conditions, api.ArrivedCondition) || !e.pennantDeploys())
	state, detail := standing(object, report)
	reason := cmp.Or(report.HealthCause.Reason, report.ProgressCause.Reason)
	advice := []Advice{{on + "read its conditions and Events:", kubectl("describe")}}
	crashLog := kubectl("logs", "--all-containers", "--previous")
	if release := e.releaseOf(object); release != nil {
		// The object at fault is one of the chart's, which the detail names.
		namespace := "--namespace=" + release.Spec.Namespace
		advice, crashLog = []Advice{{on + "see how the release's pods stand:", screen.Command("kubectl", "get", "pods", namespace)}},
			screen.Command("kubectl", "logs", "POD", namespace, "--all-containers", "--previous")
		if state != OK {
			detail = "reports: " + detail
		}
	}
	switch cure, known := cures[reason]; {
	case reason == readiness.ReasonCrashing:
		advice = append([]Advice{{"Logs never leave their cluster. " + on + "read that of the run before:", crashLog}}, advice...)
	case known:
		advice = append([]Advice{{Text: cure}}, advice...)
	case works.RollsOut(object.GroupKind):
		advice = append(advice, Advice{"See how each pod stands:", screen.Command("kubectl", "get", "pods", "--namespace="+object.Namespace)})
	}
	return link.is(state, detail, advice...)
}

// releaseOf returns the ChartRelease that an object is, or nil.
func (e Evidence) releaseOf(object works.Object) *v1alpha1.ChartRelease {
	if object.GroupKind != readiness.ChartRelease {
		return nil
	}
	return hub.ReleaseIn(e.Works)
}

var cures = map[readiness.Reason]string{
	readiness.ReasonImagePull:     "Correct the image's name or tag, or give the cluster a way to pull it.",
	readiness.ReasonConfigMissing: "Create what is missing in the pod's namespace, or add it to the add-on.",
	readiness.ReasonOOMKilled:     "Raise the container's memory limit.",
	readiness.ReasonUnschedulable: "Lower the pod's requests, correct its node selector or tolerations, or add nodes.",
	readiness.ReasonPodsRefused:   "Raise the quota, or change the pod so that the cluster admits it.",
}

func (e Evidence) hook(link Link, work *works.Work, object works.Object, log Advice) Link {
	says := func(name, value string) bool {
		text, _ := object.Feedback.Text(name)
		return text == value
	}
	wayOut, began := Advice{"Once the cause is mended, run it again:", screen.Command("kubectl", "delete", "manifestwork", work.Name, "-n", work.Cluster)}, specWritten(work)
	if deleted := e.AddOn.DeletionTimestamp; deleted != nil {
		wayOut, began = Advice{"Or delete the add-on without its hooks:",
			screen.Command("kubectl", "annotate", "managedclusteraddon", e.AddOn.Name, "-n", e.Cluster.Name, api.SkipPreDeleteAnnotation+"=true")}, deleted.Time
	}
	advice, fault := []Advice{log, wayOut}, object.Readiness.ProgressCause
	switch {
	case says("JobComplete", "True"), says("PodPhase", "Succeeded"):
		return link.is(OK, "has succeeded")
	case says(works.FeedbackJobFailed, "True"), says("PodPhase", "Failed"):
		return link.is(Broken, cmp.Or(strings.TrimPrefix(object.Readiness.HealthCause.Message, "it "), "has failed"), advice...)
	case fault.Reason.KeepsPodsFromStarting():
		return link.is(Broken, strings.TrimPrefix(fault.Message, "it "), advice...)
	case slices.ContainsFunc(e.AddOn.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == api.ReasonHookFailed }):
		return link.is(Broken, "has failed before, and is running again", advice...)
	case e.Now.Sub(began) > hookPatience:
		return link.is(Broken, "has not finished after "+screen.Age(began, e.Now), advice...)
	}
	return link.is(Waiting, "has not finished", advice...)
}
