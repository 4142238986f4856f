package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
)

// Annotations on a workload.
const (
	// StateAnnotation is Broken or Ignored. A workload without it is healthy.
	StateAnnotation = "simulator.pennant.dev/state"
	// Broken workloads have no ready pods and renew no Lease; Jobs and Pods fail.
	Broken = "broken"
	// Ignored workloads are left alone, for a test to write their status.
	Ignored = "ignored"

	// LeaseAnnotation names a Lease, in the workload's namespace, that the
	// workload renews while it has a ready pod.
	LeaseAnnotation = "simulator.pennant.dev/lease"
)

// Annotations on a workload or on its pod template. The workload's own win.
const (
	// FaultAnnotation names what is wrong with the pods of the current template,
	// as one of the faults below. Pods of earlier templates stay as they were.
	FaultAnnotation = "simulator.pennant.dev/fault"
	// FaultyPodsAnnotation limits the fault to that many pods. The default is all.
	FaultyPodsAnnotation = "simulator.pennant.dev/faulty-pods"
	// StartTimeAnnotation is how long a new pod takes to become ready, or a Job
	// to finish, such as "2s". The default is no time.
	StartTimeAnnotation = "simulator.pennant.dev/start-time"
	// NodesAnnotation is the number of nodes that a DaemonSet runs on. The default is 1.
	NodesAnnotation = "simulator.pennant.dev/nodes"
)

// The values of FaultAnnotation. Some take a detail, as in "CrashLoop=42".
const (
	// NoFault, on a workload, cancels the fault of its template.
	NoFault = "None"
	// ImagePull pods wait with ErrImagePull and ImagePullBackOff by turns.
	ImagePull = "ImagePull"
	// CrashLoop pods restart each second. The detail is the exit code.
	CrashLoop = "CrashLoop"
	// OOMKilled pods restart each second, for want of memory.
	OOMKilled = "OOMKilled"
	// Unschedulable pods find no node. The detail is the scheduler's message.
	Unschedulable = "Unschedulable"
	// MissingSecret pods lack a Secret for their environment. The detail is its name.
	MissingSecret = "MissingSecret"
	// MissingVolume pods lack a Secret to mount, which only an Event says. The
	// detail is its name.
	MissingVolume = "MissingVolume"
	// Quota pods are never created. The detail is the ResourceQuota's name.
	Quota = "Quota"
	// NotReady pods run, and fail their readiness probe.
	NotReady = "NotReady"
	// Starting pods stay in ContainerCreating.
	Starting = "Starting"
)

// TerminationMessage is what a crashed container leaves behind. A real one may
// hold secrets, so a test can check that this one is not passed on.
const TerminationMessage = "simulated last words"

// defaultDetails has every fault.
var defaultDetails = map[string]string{
	ImagePull: "", OOMKilled: "", NotReady: "", Starting: "",
	CrashLoop:     "1",
	Unschedulable: "0/1 nodes are available: 1 Insufficient cpu.",
	MissingSecret: "missing",
	MissingVolume: "missing",
	Quota:         "compute",
}

// fault is what ails a pod. The zero value is none.
type fault struct{ kind, detail string }

func parseFault(text string) (fault, error) {
	kind, detail, _ := strings.Cut(text, "=")
	if kind == "" || kind == NoFault {
		return fault{}, nil
	}
	fallback, known := defaultDetails[kind]
	if !known {
		return fault{}, fmt.Errorf("no fault is called %q", kind)
	}
	f := fault{kind, cmp.Or(detail, fallback)}
	if _, err := strconv.ParseUint(f.detail, 10, 8); kind == CrashLoop && err != nil {
		return fault{}, fmt.Errorf("%q is not an exit code", detail)
	}
	return f, nil
}

func (f fault) crashes() bool { return f.kind == CrashLoop || f.kind == OOMKilled }

// steering is what a workload's annotations ask for.
type steering struct {
	broken     bool
	fault      fault
	faultyPods int
	startTime  time.Duration
	nodes      int
}

func steeringOf(object workload) (steering, error) {
	own, template := object.GetAnnotations(), templateAnnotations(object)
	s := steering{broken: own[StateAnnotation] == Broken, faultyPods: math.MaxInt32, nodes: 1}
	err := errors.Join(
		read(own, template, FaultAnnotation, parseFault, &s.fault),
		read(own, template, FaultyPodsAnnotation, strconv.Atoi, &s.faultyPods),
		read(own, template, StartTimeAnnotation, time.ParseDuration, &s.startTime),
		read(own, template, NodesAnnotation, strconv.Atoi, &s.nodes),
	)
	return s, err
}

func read[T any](own, template map[string]string, key string, parse func(string) (T, error), into *T) (err error) {
	if text := cmp.Or(own[key], template[key]); text != "" {
		if *into, err = parse(text); err != nil {
			return fmt.Errorf("annotation %s: %w", key, err)
		}
	}
	return nil
}

func templateAnnotations(object workload) map[string]string {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return o.Spec.Template.Annotations
	case *appsv1.StatefulSet:
		return o.Spec.Template.Annotations
	case *appsv1.DaemonSet:
		return o.Spec.Template.Annotations
	case *batchv1.Job:
		return o.Spec.Template.Annotations
	}
	return nil
}
