package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Hook is an object that Helm creates at events of a release, and not as part of it.
type Hook struct {
	Object *unstructured.Unstructured
	// Events and DeletePolicies are as the chart spells them, in lower case.
	Events, DeletePolicies []string
	Weight                 int
}

// IsHook reports whether an object is a hook.
func IsHook(object *unstructured.Unstructured) bool {
	_, hook := object.GetAnnotations()[releasev1.HookAnnotation]
	return hook
}

// Skipped reports whether a list of hooks to do without names this one, by its name or
// as Kind/name.
func Skipped(hook *unstructured.Unstructured, skipHooks []string) bool {
	name := cmp.Or(hook.GetName(), hook.GetGenerateName())
	return slices.Contains(skipHooks, name) || slices.Contains(skipHooks, hook.GetKind()+"/"+name)
}

// HookOf reads a hook's annotations.
func HookOf(object *unstructured.Unstructured) Hook {
	annotations := object.GetAnnotations()
	list := func(text string) (items []string) {
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, strings.ToLower(strings.TrimSpace(item)))
		}
		return items
	}
	h := Hook{Object: object, Events: list(annotations[releasev1.HookAnnotation]), DeletePolicies: []string{string(releasev1.HookBeforeHookCreation)}}
	if policies, ok := annotations[releasev1.HookDeleteAnnotation]; ok {
		h.DeletePolicies = list(policies)
	}
	h.Weight, _ = strconv.Atoi(annotations[releasev1.HookWeightAnnotation]) // Helm too takes a bad one for 0.
	return h
}
