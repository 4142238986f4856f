// Package assess judges the objects of a live cluster by package readiness. It
// gathers what explains an object, from pods, Events and StorageClasses, and
// watches those only for as long as the object is not well.
package assess

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/rules"
)

// Options configures New.
type Options[K comparable] struct {
	Cluster *kubeclient.Cluster
	// OnChange is called when an owner's objects should be assessed again, though
	// they have not changed themselves. It must not block.
	OnChange func(owner K)
	// PollInterval is the time between reads of what cannot be watched.
	PollInterval time.Duration
}

// Subject is one object to judge.
type Subject struct {
	Ref  objectwatch.Ref
	Kind schema.GroupKind
	// Object holds at least the [readiness.Fields] of its kind, or is nil if it does not exist.
	Object map[string]any
	// Previous, Edited and Rule are as in [readiness.Input]. Without a Rule, that
	// of the object's annotation is evaluated.
	Previous readiness.Report
	Edited   bool
	Rule     *readiness.Rule
}

// Assessor judges objects for owners of type K. It is safe for concurrent use,
// with one call at a time for each owner.
type Assessor[K comparable] struct {
	rules *rules.Evaluator
	// extras follows what rules read, and StorageClasses.
	extras *objectwatch.Watches[K]
	pods   *shared[K, *corev1.Pod]
	events *shared[K, *corev1.Event]
}

// New returns an Assessor whose watches all end with ctx.
func New[K comparable](ctx context.Context, opts Options[K]) (*Assessor[K], error) {
	evaluator, err := rules.NewEvaluator()
	if err != nil {
		return nil, err
	}
	return &Assessor[K]{
		rules: evaluator,
		extras: objectwatch.New(ctx, objectwatch.Options[K]{
			Dynamic: opts.Cluster.Dynamic, Metadata: opts.Cluster.Metadata, PollInterval: opts.PollInterval,
			OnChange: func(owner K, _ objectwatch.Ref, _ objectwatch.State) { opts.OnChange(owner) },
		}),
		pods:   watchPods(ctx, opts),
		events: watchEvents(ctx, opts),
	}, nil
}

// Forget ends the watches that only this owner needs.
func (a *Assessor[K]) Forget(owner K) {
	a.extras.Forget(owner)
	a.pods.track(owner, nil)
	a.events.track(owner, nil)
}

// Assess returns a report for each of an owner's objects, and when time alone
// changes one, or zero. If ctx ends first, the reports must not be used.
func (a *Assessor[K]) Assess(ctx context.Context, owner K, subjects []Subject, now time.Time) (reports []readiness.Report, recheckAt time.Time) {
	inputs := make([]readiness.Input, len(subjects))
	for i, s := range subjects {
		inputs[i] = readiness.Input{Kind: s.Kind, Name: s.Ref.Name, Object: s.Object, Previous: s.Previous, Edited: s.Edited, Rule: s.Rule, Now: now}
		if s.Rule == nil && ruleOf(s) != nil {
			inputs[i].Rule = &readiness.Rule{} // Evaluated below, once its fields are followed.
		}
	}
	wanted := make([]readiness.Wanted, len(subjects))
	extras, pods, events := map[objectwatch.Ref]objectwatch.Fields{}, map[scope]bool{}, map[scope]bool{}
	for i, s := range subjects {
		wanted[i] = readiness.Wants(inputs[i])
		if rule := ruleOf(s); s.Rule == nil && rule != nil {
			extras[s.Ref] = a.rules.Fields(rule)
		}
		if class := wanted[i].Class; class != "" {
			extras[classRef(class)] = append(extras[classRef(class)], objectwatch.Path{bindingMode})
		}
		pods[scope{s.Ref.Namespace, wanted[i].Pods}] = wanted[i].Pods != ""
		events[scope{namespace: s.Ref.Namespace}] = wanted[i].Events || events[scope{namespace: s.Ref.Namespace}]
	}
	for _, scopes := range []map[scope]bool{pods, events} {
		maps.DeleteFunc(scopes, func(_ scope, needed bool) bool { return !needed })
	}
	a.pods.track(owner, pods)
	a.events.track(owner, events)
	_ = a.extras.Track(ctx, owner, extras) // It fails only if ctx ends.

	limited, cancel := context.WithTimeout(ctx, ruleTimeLimit)
	defer cancel()
	reports = make([]readiness.Report, len(subjects))
	for i, s := range subjects {
		in := inputs[i]
		in.Evidence = a.gather(ctx, owner, s.Ref.Namespace, wanted[i])
		if rule := ruleOf(s); s.Rule == nil && rule != nil {
			in.Rule = a.evaluate(limited, owner, s, rule)
		}
		var again time.Time
		reports[i], again = readiness.Judge(in)
		recheckAt = earliest(earliest(recheckAt, again), wanted[i].Later)
	}
	return reports, recheckAt
}

const (
	bindingMode = "volumeBindingMode"
	// ruleTimeLimit bounds all the rules of one owner, which their cost does not.
	ruleTimeLimit = 20 * time.Second
)

func classRef(name string) objectwatch.Ref {
	return objectwatch.Ref{Resource: schema.GroupVersionResource{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}, Name: name}
}

func (a *Assessor[K]) gather(ctx context.Context, owner K, namespace string, wanted readiness.Wanted) (evidence readiness.Evidence) {
	if wanted.Pods != "" {
		var listed bool
		evidence.Pods, listed = a.pods.list(ctx, scope{namespace, wanted.Pods})
		evidence.PodsUnreadable = !listed
	}
	if wanted.Events {
		evidence.Events, _ = a.events.list(ctx, scope{namespace: namespace})
	}
	if wanted.Class != "" {
		state := a.extras.Get(ctx, owner, classRef(wanted.Class))
		switch class, err := state.Content(); {
		case state.Err != nil || err != nil:
		case !state.Exists:
			evidence.Class = readiness.ClassMissing
		case class[bindingMode] == "WaitForFirstConsumer":
			evidence.Class = readiness.ClassAwaitsConsumer
		default:
			evidence.Class = readiness.ClassBindsAtOnce
		}
	}
	return evidence
}

// maxRule is that of an AddOnChart's expressions too.
const maxRule = 4096

// ruleOf returns the rule in an object's annotation, or nil.
func ruleOf(s Subject) []workv1.ConditionRule {
	expression, _, _ := unstructured.NestedString(s.Object, "metadata", "annotations", readiness.RuleAnnotation)
	if expression == "" {
		return nil
	}
	return []workv1.ConditionRule{{Condition: "Ready", Type: workv1.CelConditionExpressionsType, CelExpressions: []string{expression}}}
}

func (a *Assessor[K]) evaluate(ctx context.Context, owner K, s Subject, rule []workv1.ConditionRule) *readiness.Rule {
	if size := len(rule[0].CelExpressions[0]); size > maxRule {
		return &readiness.Rule{Message: fmt.Sprintf("its rule in %s has %d bytes, and the limit is %d", readiness.RuleAnnotation, size, maxRule)}
	}
	// An object that has just been edited may not have reached this watch yet.
	get := a.extras.Get
	if s.Edited {
		get = a.extras.Read
	}
	state := get(ctx, owner, s.Ref)
	object, err := state.Content()
	if state.Err != nil || err != nil {
		return &readiness.Rule{Unread: true}
	}
	result := a.rules.Evaluate(ctx, rule, object)[0]
	switch {
	case result.Reason == workv1.ConditionRuleEvaluated:
		return &readiness.Rule{Holds: result.Status == metav1.ConditionTrue, Message: "its rule does not hold: " + rule[0].CelExpressions[0]}
	case s.Kind == schema.GroupKind{Kind: "Secret"}: // An error can quote a value.
		return &readiness.Rule{Message: fmt.Sprintf("its rule in %s fails", readiness.RuleAnnotation)}
	}
	return &readiness.Rule{Message: fmt.Sprintf("its rule in %s fails: %s", readiness.RuleAnnotation, result.Message)}
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
