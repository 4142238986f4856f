package works

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Sequence is the steps of [source.Hooks] that run in one go: those around a
// delivery, or those before a deletion.
type Sequence struct {
	// ID differs between any two sequences of an add-on.
	ID     string
	Phases []source.Phase // One for each step.
	// Install is [source.Hooks.Install], for the steps around a delivery.
	Install bool
	// Start is the step to begin with.
	Start int

	steps [][]manifest
}

// Position names a step, for [api.HookStepAnnotation].
func (s Sequence) Position(step int) string {
	if step == len(s.Phases) {
		return s.ID + "/" + api.HookStepsDone
	}
	return s.ID + "/" + strconv.Itoa(step)
}

// Find returns the step that a position names, or for the end, the number of
// steps. A managed cluster may have written the position.
func (s Sequence) Find(position string) (step int, ok bool) {
	for step := range len(s.Phases) + 1 {
		if s.Position(step) == position {
			return step, true
		}
	}
	return 0, false
}

// InRemoval reports whether a position is among the pre-delete steps of any revision.
func InRemoval(position string) bool {
	return strings.Contains(position, "/"+api.HookStepsPreDelete+"/")
}

// Sequence returns the steps around a delivery, or those before a deletion.
func (b *Bundle) Sequence(deleting bool) Sequence {
	if deleting {
		return b.removal
	}
	return b.delivery
}

func (b *Bundle) addSteps(out source.Output) error {
	b.delivery.ID, b.removal.ID = out.Hooks.Revision, out.Hooks.Revision+"/"+api.HookStepsPreDelete
	b.delivery.Install = out.Hooks.Install
	b.stepConfigs = authoredOptions(source.Output{ManifestConfigs: out.Hooks.ManifestConfigs}).ManifestConfigs
	for _, step := range out.Hooks.Steps {
		var manifests []manifest
		for _, object := range step.Objects {
			m, err := b.encode(object, out)
			if err != nil {
				return fmt.Errorf("hook %s: %w", IDOf(object), err)
			}
			manifests = append(manifests, m)
			if size := sizeOf(manifests); size > b.options.SizeLimit {
				return fmt.Errorf("the hooks up to %s are %d bytes, and a work holds at most %d", m.ID, size, b.options.SizeLimit)
			}
		}
		sequence := &b.delivery
		if step.Phase == source.PreDelete {
			sequence = &b.removal
		}
		sequence.Phases, sequence.steps = append(sequence.Phases, step.Phase), append(sequence.steps, manifests)
	}
	b.delivery.Start = min(out.Hooks.Start, len(b.delivery.Phases))
	return nil
}

// StepSlot is the place of the work that runs an add-on's steps on its cluster.
func StepSlot(cluster string) Slot { return Slot{Cluster: cluster, Hook: true, Steps: true} }

// StepWork returns the work that runs a step, and whether current, which may be
// nil, is that work already. Unless owned, it needs no owner reference.
func (b *Bundle) StepWork(s Sequence, step int, current *Work, owned bool) (work *workv1.ManifestWork, matches bool) {
	var existing []*Work
	if current != nil {
		existing = append(existing, current)
	}
	manifests, identify := s.steps[step], b.identifiers(b.addon.Namespace, existing)
	work = b.build(StepSlot(b.addon.Namespace), manifests, existing)
	if !owned {
		work.OwnerReferences = nil
	}
	// Without the config hashes, stock's manager sees a rollout that is under way.
	var marks stamp
	if s.ID == b.delivery.ID {
		marks.memo = b.memo
	}
	marks.put(work)
	metav1.SetMetaDataAnnotation(&work.ObjectMeta, api.HookStepAnnotation, s.Position(step))
	work.Spec.DeleteOption = withOrphans(nil, manifests, identify)
	work.Spec.ManifestConfigs = nil
	for _, m := range manifests {
		if Runs(m.ID) {
			work.Spec.ManifestConfigs = append(work.Spec.ManifestConfigs, workv1.ManifestConfigOption{
				ResourceIdentifier: identify(m.ID), FeedbackRules: hookRules(m, identify(m.ID)), FeedbackScrapeType: workv1.FeedbackPollType,
			})
		}
	}
	work.Spec.ManifestConfigs = slices.Concat(work.Spec.ManifestConfigs, b.stepConfigs, b.defaultStrategies(manifests, identify))
	return work, current != nil && current.matches(work, manifests)
}

// Runs reports whether an object is of a kind that runs to an end.
func Runs(id ID) bool { return id.GroupKind == Job || id.GroupKind == Pod }

// NeedsRepairsStopped reports whether [StopRepairs] has yet to take effect on a
// work. One with no object on the cluster has nothing that a hook could remove.
func (w *Work) NeedsRepairsStopped() bool {
	complete := w.Complete != nil && w.Complete.Status == metav1.ConditionTrue
	return !w.Hook && w.DeletionTimestamp == nil && !complete && slices.ContainsFunc(w.Objects, present)
}

func present(object Object) bool { return object.reported && object.Problem == "" }

// StopRepairs gives a work a rule by which it is Complete at once. No agent
// applies such a work again, stock's included, and all still remove its objects
// with it. The rule needs an object that the cluster can read.
func StopRepairs(work *workv1.ManifestWork, summary *Work) {
	configs := work.Spec.ManifestConfigs
	for i := range configs {
		configs[i].ConditionRules = nil
	}
	chosen := slices.IndexFunc(summary.Objects, func(object Object) bool { return present(object) && object.available })
	if chosen < 0 {
		chosen = slices.IndexFunc(summary.Objects, present)
	}
	id := summary.Objects[chosen].Identifier
	i := slices.IndexFunc(configs, func(c workv1.ManifestConfigOption) bool { return c.ResourceIdentifier == id })
	if i < 0 {
		i, configs = len(configs), append(configs, workv1.ManifestConfigOption{ResourceIdentifier: id, FeedbackScrapeType: workv1.FeedbackPollType})
	}
	configs[i].ConditionRules = []workv1.ConditionRule{{
		Condition: workv1.ManifestComplete, Type: workv1.CelConditionExpressionsType, CelExpressions: []string{"true"},
		Message: "The add-on is being deleted, so nothing is repaired",
	}}
	work.Spec.ManifestConfigs = configs
}
