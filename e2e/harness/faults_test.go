package harness_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func simulated(t *testing.T) (server *harness.Server, namespace string) {
	t.Helper()
	t.Parallel()
	server = harness.Managed(t)
	namespace = server.NewNamespace(t)
	server.Simulate(t, namespace)
	return server, namespace
}

// waitListed waits until there are n objects of a kind that match the selector,
// and their JSON holds all of the texts.
func waitListed(t *testing.T, server *harness.Server, kind ref.Object, selector string, n int, texts ...string) {
	t.Helper()
	resource, err := server.Resource(kind)
	harness.Check(t, err)
	harness.Eventually(t, func() error {
		list, err := resource.List(t.Context(), metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		for i := range list.Items {
			list.Items[i].SetManagedFields(nil)
			list.Items[i].SetAnnotations(nil)
		}
		encoded, _ := json.Marshal(list.Items)
		if len(list.Items) != n {
			return fmt.Errorf("want %d %ss, have %s", n, kind.Kind, encoded)
		}
		for _, text := range texts {
			if !strings.Contains(string(encoded), text) {
				return fmt.Errorf("%s is not in %s", text, encoded)
			}
		}
		return nil
	})
}

func TestSimulatedPodsSayWhatAilsThem(t *testing.T) {
	server, namespace := simulated(t)
	pods := ref.To("v1", "Pod", namespace, "")
	for fault, want := range map[string][]string{
		simulator.ImagePull:             {`"reason":"ImagePullBackOff"`, `"phase":"Pending"`},
		simulator.CrashLoop + "=42":     {`"exitCode":42`, simulator.TerminationMessage},
		simulator.OOMKilled:             {`"reason":"OOMKilled"`, `"exitCode":137`},
		simulator.Unschedulable:         {`"reason":"Unschedulable"`, "Insufficient cpu"},
		simulator.MissingSecret + "=db": {`"reason":"CreateContainerConfigError"`, `secret \"db\" not found`},
		simulator.MissingVolume:         {`"reason":"ContainerCreating"`},
		simulator.NotReady:              {`"reason":"ContainersNotReady"`, `"phase":"Running"`},
	} {
		name, _, _ := strings.Cut(strings.ToLower(fault), "=")
		server.Put(t,
			fixtures.MakeDeployment(namespace, name).PodAnnotation(simulator.FaultAnnotation, fault),
			fixtures.MakeStatefulSet(namespace, name+"-set").Annotation(simulator.FaultAnnotation, fault).
				Merge(`spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`),
			fixtures.MakeDaemonSet(namespace, name+"-daemon").Annotation(simulator.FaultAnnotation, fault),
			fixtures.MakeJob(namespace, name+"-job").Annotation(simulator.FaultAnnotation, fault),
		)
		waitListed(t, server, pods, "pod-template-hash,app="+name, 1, append(want, `"kind":"ReplicaSet"`)...)
		waitListed(t, server, pods, "controller-revision-hash,app="+name+"-set", 1, append(want, `"kind":"StatefulSet"`)...)
		waitListed(t, server, pods, "controller-revision-hash,app="+name+"-daemon", 1, append(want, `"kind":"DaemonSet"`)...)
		waitListed(t, server, pods, "job-name="+name+"-job", 1, append(want, `"kind":"Job"`)...)
	}
	waitListed(t, server, pods, "app=crashloop", 1, `"reason":"CrashLoopBackOff"`)
	waitListed(t, server, ref.To("v1", "Event", namespace, ""), "", 4, "FailedMount")
	server.WaitCondition(t, ref.To("batch/v1", "Job", namespace, "oomkilled-job"), "Failed", "True", "BackoffLimitExceeded")

	job := ref.To("batch/v1", "Job", namespace, "imagepull-job")
	server.Patch(t, job, "metadata: {annotations: {%s: null}}", simulator.FaultAnnotation)
	server.WaitCondition(t, job, "Complete", "True", "")
}

func TestSimulatedRolloutPassesItsDeadlineAndRecovers(t *testing.T) {
	server, namespace := simulated(t)
	web := fixtures.MakeDeployment(namespace, "web").Replicas(2).Merge("spec: {progressDeadlineSeconds: 1}")
	object, pods, sets := harness.Ref(web), ref.To("v1", "Pod", namespace, ""), ref.To("apps/v1", "ReplicaSet", namespace, "")
	server.Put(t, web)
	server.WaitCondition(t, object, "Progressing", "True", "NewReplicaSetAvailable")
	waitListed(t, server, pods, "", 0)

	server.Put(t, web.Image("bad").PodAnnotation(simulator.FaultAnnotation, simulator.ImagePull))
	server.WaitCondition(t, object, "Progressing", "False", "ProgressDeadlineExceeded")
	server.WaitCondition(t, object, "Available", "True", "")
	waitListed(t, server, pods, "app=web", 3, `"ready":true`, "ErrImagePull")
	waitListed(t, server, sets, "app=web", 2, `"kind":"Deployment"`)

	server.Put(t, web.Annotation(simulator.FaultAnnotation, simulator.NoFault))
	server.WaitCondition(t, object, "Progressing", "True", "NewReplicaSetAvailable")
	waitListed(t, server, pods, "app=web", 2)

	server.Put(t, web.Image("large").Annotation(simulator.FaultAnnotation, simulator.Quota))
	server.WaitCondition(t, object, "ReplicaFailure", "True", "FailedCreate")
	waitListed(t, server, sets, "app=web", 3, "exceeded quota")

	server.Delete(t, object)
	waitListed(t, server, pods, "", 0)
	waitListed(t, server, sets, "", 0)
}

func TestSimulatedStatefulSetUpdatesAPodThatIsDeleted(t *testing.T) {
	server, namespace := simulated(t)
	db := fixtures.MakeStatefulSet(namespace, "db").Replicas(2).Merge("spec: {updateStrategy: {type: OnDelete}}")
	wait := func(generation int64, updated int32) {
		t.Helper()
		harness.WaitFor(t, server, harness.Ref(db), func(s *appsv1.StatefulSet) error {
			if s.Status.ObservedGeneration != generation || s.Status.UpdatedReplicas != updated || s.Status.ReadyReplicas != 2 {
				return fmt.Errorf("want %d updated and 2 ready at generation %d", updated, generation)
			}
			return nil
		})
	}
	server.Put(t, db)
	wait(1, 2)
	server.Put(t, db.Image("db:v2"))
	wait(2, 0)
	server.Delete(t, ref.To("v1", "Pod", namespace, "db-0"))
	wait(2, 1)
	waitListed(t, server, ref.To("v1", "Pod", namespace, ""), "apps.kubernetes.io/pod-index=0", 1, "db:v2")
}
