// Package events records Kubernetes Events without ever delaying a reconcile. It
// only creates them, because that is all that a managed cluster may do on the hub,
// and it drops those that come too fast.
package events

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/tools/reference"
	"k8s.io/utils/lru"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/telemetry"
)

const (
	objectBurst    = 10
	objectInterval = time.Minute
	overallBurst   = 25
	overallRate    = 10 // A second.
	backlog        = 256
	maxNote        = 1024 // The API's limit.
)

// Recorder writes the Events of one service to one cluster.
type Recorder struct {
	client            eventsclient.EventsGetter
	service, instance string
	kinds             *runtime.Scheme
	pending           chan *eventsv1.Event
}

// New returns a recorder that holds Events until it is run. Services call
// Service.Events in package app.
func New(client eventsclient.EventsGetter, service, instance string) *Recorder {
	kinds := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(addonv1alpha1.Install, clusterv1.Install, workv1.Install)
	utilruntime.Must(builder.AddToScheme(kinds))
	return &Recorder{client: client, service: service, instance: instance, kinds: kinds, pending: make(chan *eventsv1.Event, backlog)}
}

// Normal records a routine transition of obj, which is an OCM object or states its own kind.
func (r *Recorder) Normal(obj telemetry.Object, reason, note string) {
	r.record(obj, corev1.EventTypeNormal, reason, note)
}

// Warning records a transition that may need attention.
func (r *Recorder) Warning(obj telemetry.Object, reason, note string) {
	r.record(obj, corev1.EventTypeWarning, reason, note)
}

func (r *Recorder) record(obj telemetry.Object, eventType, reason, note string) {
	regarding, err := reference.GetReference(r.kinds, obj)
	if err != nil {
		slog.Error("cannot record an Event", "reason", reason, "error", err)
		return
	}
	if _, ok := obj.(*clusterv1.ManagedCluster); ok {
		regarding.Namespace = obj.GetName() // Where stock puts them, and where an agent may write.
	}
	select {
	case r.pending <- &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{GenerateName: r.service + "-", Namespace: cmp.Or(regarding.Namespace, metav1.NamespaceDefault)},
		EventTime:           metav1.NowMicro(),
		ReportingController: api.Group + "/" + r.service,
		ReportingInstance:   r.instance,
		Action:              reason,
		Reason:              reason,
		Regarding:           *regarding,
		Note:                conditions.Shorten(note, maxNote),
		Type:                eventType,
	}:
	default:
	}
}

// Run writes Events until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	overall, byObject := rate.NewLimiter(overallRate, overallBurst), lru.New(4096)
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-r.pending:
			limiter, ok := byObject.Get(event.Regarding.UID)
			if !ok {
				limiter = rate.NewLimiter(rate.Every(objectInterval), objectBurst)
				byObject.Add(event.Regarding.UID, limiter)
			}
			if limiter.(*rate.Limiter).Allow() && overall.Wait(ctx) == nil {
				r.create(ctx, event)
			}
		}
	}
}

func (r *Recorder) create(ctx context.Context, event *eventsv1.Event) {
	request, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if _, err := r.client.Events(event.Namespace).Create(request, event, metav1.CreateOptions{}); err != nil && ctx.Err() == nil {
		slog.Warn("cannot record an Event", "reason", event.Reason, "object", event.Regarding.Name, "error", err)
	}
}
