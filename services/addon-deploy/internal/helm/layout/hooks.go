package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// crdStepSize is the most bytes of CRDs that share a step.
const crdStepSize = 128 << 10

var (
	honoured = []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete"}
	tests    = []string{"test", "test-success", "test-failure"}
	// Going back to an earlier spec is an upgrade here, so these never happen.
	rollbacks = []string{"pre-rollback", "post-rollback"}
)

// hook has only the events at which it runs.
type hook struct{ render.Hook }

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
		return source.Hooks{}, fmt.Errorf("the chart has hooks that cannot be run: %s. To do without them, list them in spec.skipHooks. With renderOn: Cluster, every hook behaves as in Helm", strings.Join(refused, ", "))
	}
	// As in Helm, but of one weight, a Job comes after whatever it may need.
	slices.SortStableFunc(hooks, func(a, b hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.turn(), b.turn()), cmp.Compare(a.Object.GetName(), b.Object.GetName()))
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
	return source.Hooks{
		Steps:           slices.Concat(steps, l.steps(hooks, "post-"+action, source.After), l.steps(hooks, "pre-delete", source.PreDelete)),
		ManifestConfigs: Strategies(append(slices.Clone(l.spec.ManifestConfigs), l.namespaceConfig())),
	}, nil
}

// readHook also says why a hook cannot be honoured, or returns "".
func (l layout) readHook(object *unstructured.Unstructured) (h hook, obstacle string) {
	h = hook{render.HookOf(object)}
	events := h.Events
	h.Events = nil
	skipped := render.Skipped(object, l.spec.SkipHooks)
	if object.GetName() == "" {
		object.SetName(object.GetGenerateName() + strconv.Itoa(l.release.Revision))
	}
	object.SetGenerateName("") // Stock's webhook refuses a manifest that has one.
	if skipped || render.Skipped(object, l.spec.SkipHooks) {
		return h, ""
	}
	upgrades := slices.Contains(events, "pre-upgrade") || slices.Contains(events, "post-upgrade")
	for _, event := range events {
		switch {
		case slices.Contains(l.spec.SkipHooks, event), slices.Contains(tests, event), upgrades && slices.Contains(rollbacks, event):
		case !slices.Contains(honoured, event):
			return h, cmp.Or(event, "no event")
		case l.hosted && works.Location(object) == addonv1alpha1.HostedManifestLocationHostingValue:
			return h, "on the hosting cluster"
		default:
			h.Events = append(h.Events, event)
		}
	}
	return h, ""
}

func (h hook) runs() bool { return works.Runs(works.IDOf(h.Object)) }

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
		if !slices.Contains(h.Events, event) {
			continue
		}
		object := h.Object.DeepCopy()
		if pending = !h.runs(); pending {
			// Helm leaves such an object, and the release may come to rely on it.
			l.kept[object] = phase != source.PreDelete && !slices.Contains(h.DeletePolicies, "hook-succeeded")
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
		own := sizeOf(crd)
		if size += own; size > crdStepSize || len(steps) == 0 {
			steps, size = append(steps, source.Step{Phase: source.Before}), own
		}
		crd = crd.DeepCopy()
		l.kept[crd] = true
		steps[len(steps)-1].Objects = append(steps[len(steps)-1].Objects, crd)
	}
	return steps
}
