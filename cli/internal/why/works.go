package why

import (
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
	"pennant.dev/pennant/services/addon-deploy/works"
)

// How long things take before they are called broken.
const (
	agentPatience = 30 * time.Second
	hookPatience  = 5 * time.Minute
)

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
		return link.is(Waiting, "is being deleted", e.agentAdvice(work, "work-apply")...)
	}
	if !work.Current(work.Applied) {
		return e.unanswered(link, work, "applied", "work-apply")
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

func (e Evidence) unanswered(link Link, work *works.Work, verb, agent string) Link {
	state, written := Waiting, specWritten(work)
	if e.Now.Sub(written) > agentPatience {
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
	case !object.Applied && object.Problem != "":
		return link.is(Broken, "was refused: "+strings.TrimPrefix(object.Problem, "Failed to apply manifest: "),
			Advice{"Correct the manifest, or give the cluster what it lacks. To see what was sent:", "kubectl pennant render " + e.target()})
	case !object.Applied:
		return link.is(Waiting, "has not been applied", e.agentAdvice(work, "work-apply")...)
	case object.Problem != "":
		return link.is(Broken, "was applied, and is not there now", Advice{Text: on + "find out what deletes it."})
	case work.Hook && works.Runs(object.ID):
		return e.hook(link, work, object, Advice{on + "read the hook's log:", kubectl("logs")})
	}
	describe := Advice{on + "read its conditions and Events:", kubectl("describe")}
	pods := Advice{"See how each pod stands:", screen.Command("kubectl", "get", "pods", "--namespace="+object.Namespace)}
	state, detail := workload(object)
	return link.is(state, detail, describe, pods)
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
	advice := []Advice{log, wayOut}
	switch {
	case says("JobComplete", "True"), says("PodPhase", "Succeeded"):
		return link.is(OK, "has succeeded")
	case says(works.FeedbackJobFailed, "True"), says("PodPhase", "Failed"):
		return link.is(Broken, "has failed", advice...)
	case slices.ContainsFunc(e.AddOn.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == api.ReasonHookFailed }):
		return link.is(Broken, "has failed before, and is running again", advice...)
	case e.Now.Sub(began) > hookPatience:
		return link.is(Broken, "has not finished after "+screen.Age(began, e.Now), advice...)
	}
	return link.is(Waiting, "has not finished", advice...)
}
