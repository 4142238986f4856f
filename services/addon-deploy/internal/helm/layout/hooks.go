package layout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const (
	hookAnnotation         = "helm.sh/hook"
	weightAnnotation       = "helm.sh/hook-weight"
	deletePolicyAnnotation = "helm.sh/hook-delete-policy"

	// crdStepSize is the most bytes of CRDs that share a step.
	crdStepSize = 128 << 10
)

var (
	honoured = []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete"}
	tests    = []string{"test", "test-success", "test-failure"}
	// Going back to an earlier spec is an upgrade here, so these never happen.
	rollbacks = []string{"pre-rollback", "post-rollback"}
)

type hook struct {
	object *unstructured.Unstructured
	events []string
	weight int
}

// arrangeHooks returns the steps of this revision. crds are those of crds/.
func (l layout) arrangeHooks(objects, crds []*unstructured.Unstructured) (source.Hooks, error) {
	var hooks []hook
	var refused []string
	for _, object := range objects {
		if h, obstacle := l.readHook(object); obstacle != "" {
			refused = append(refused, fmt.Sprintf("%s (%s)", kindAndName(object), obstacle))
		} else {
			hooks = append(hooks, h)
		}
	}
	if len(refused) > 0 {
		return source.Hooks{}, fmt.Errorf("the chart has hooks that cannot be run: %s. To do without them, list them in spec.skipHooks", strings.Join(refused, ", "))
	}
	// As in Helm, but of one weight, a Job comes after whatever it may need.
	slices.SortStableFunc(hooks, func(a, b hook) int {
		return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(a.turn(), b.turn()), cmp.Compare(a.object.GetName(), b.object.GetName()))
	})

	action := "install"
	if l.release.Upgrade {
		action = "upgrade"
	}
	steps := l.steps(hooks, "pre-"+action, source.Before)
	if len(steps) > 0 {
		steps[0].Objects = slices.Insert(steps[0].Objects, 0, l.namespace())
		if !l.release.Upgrade {
			steps = append(l.crdSteps(crds), steps...)
		}
	}
	arranged := source.Hooks{Steps: slices.Concat(steps, l.steps(hooks, "post-"+action, source.After), l.steps(hooks, "pre-delete", source.PreDelete))}
	for _, config := range append(slices.Clone(l.spec.ManifestConfigs), l.namespaceConfig()) {
		if config.UpdateStrategy != nil {
			arranged.ManifestConfigs = append(arranged.ManifestConfigs, workv1.ManifestConfigOption{ResourceIdentifier: config.ResourceIdentifier, UpdateStrategy: config.UpdateStrategy})
		}
	}
	return arranged, nil
}

// readHook also says why a hook cannot be honoured, or returns "".
func (l layout) readHook(object *unstructured.Unstructured) (h hook, obstacle string) {
	skipped := func(name string) bool { return slices.Contains(l.spec.SkipHooks, name) }
	if object.GetName() == "" {
		if skipped(object.GetGenerateName()) {
			return hook{object: object}, ""
		}
		object.SetName(object.GetGenerateName() + strconv.Itoa(l.release.Revision))
	}
	h = hook{object: object}
	if skipped(object.GetName()) || skipped(kindAndName(object)) {
		return h, ""
	}
	h.weight, _ = strconv.Atoi(object.GetAnnotations()[weightAnnotation]) // Helm too takes a bad one for 0.
	events := list(object, hookAnnotation)
	upgrades := slices.Contains(events, "pre-upgrade") || slices.Contains(events, "post-upgrade")
	for _, event := range events {
		switch {
		case skipped(event), slices.Contains(tests, event), upgrades && slices.Contains(rollbacks, event):
		case !slices.Contains(honoured, event):
			return h, cmp.Or(event, "no event")
		case l.hosted && works.Location(object) == addonv1alpha1.HostedManifestLocationHostingValue:
			return h, "on the hosting cluster"
		default:
			h.events = append(h.events, event)
		}
	}
	return h, ""
}

func (h hook) runs() bool { return works.Runs(works.IDOf(h.object)) }

func (h hook) turn() int {
	if h.runs() {
		return 1
	}
	return 0
}

// steps ends a step at each Job or Pod. Other objects last until the phase ends.
func (l layout) steps(hooks []hook, event string, phase source.Phase) (steps []source.Step) {
	var support []*unstructured.Unstructured
	pending := false
	for _, h := range hooks {
		if !slices.Contains(h.events, event) {
			continue
		}
		object := h.object.DeepCopy()
		if pending = !h.runs(); pending {
			// Helm leaves such an object, and the release may come to rely on it.
			l.kept[object] = phase != source.PreDelete && !slices.Contains(list(object, deletePolicyAnnotation), "hook-succeeded")
			support = append(support, object)
			continue
		}
		// A Job that went before its end was reported would be created again.
		unstructured.RemoveNestedField(object.Object, "spec", "ttlSecondsAfterFinished")
		steps = append(steps, source.Step{Phase: phase, Objects: append(slices.Clone(support), object)})
	}
	if pending {
		steps = append(steps, source.Step{Phase: phase, Objects: support})
	}
	return steps
}

// crdSteps installs crds/ ahead of the first hooks, as Helm does. The deploy works
// take them over.
func (l layout) crdSteps(crds []*unstructured.Unstructured) (steps []source.Step) {
	size := 0
	for _, crd := range crds {
		encoded, _ := json.Marshal(crd.Object) // It was parsed from JSON.
		if size += len(encoded); size > crdStepSize || len(steps) == 0 {
			steps, size = append(steps, source.Step{Phase: source.Before}), len(encoded)
		}
		crd = crd.DeepCopy()
		l.kept[crd] = true
		steps[len(steps)-1].Objects = append(steps[len(steps)-1].Objects, crd)
	}
	return steps
}

func list(object *unstructured.Unstructured, annotation string) (items []string) {
	for item := range strings.SplitSeq(object.GetAnnotations()[annotation], ",") {
		items = append(items, strings.ToLower(strings.TrimSpace(item)))
	}
	return items
}
