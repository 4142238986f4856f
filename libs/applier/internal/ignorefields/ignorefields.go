// Package ignorefields decides what a server-side apply sends when some fields
// are to be left to the managed cluster. Leaving a field out is not enough: the
// server removes a field that its only owner stops sending. So an ignored field
// that we own is sent with its live value, and any other is left out.
package ignorefields

import (
	"context"
	"crypto/md5"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/internal/fields"
)

// HashAnnotation identifies the manifest that was last applied. Stock OCM
// writes it too.
const HashAnnotation = "open-cluster-management.io/config-spec-hash"

// mark stands in for a value that is to be found or removed.
type mark struct{}

// Plan is a manifest with its ignored fields located.
type Plan struct {
	manifest *unstructured.Unstructured
	// hash is empty if there are no rules.
	hash string
	// always are ignored once the object exists; untilChanged only while the
	// manifest stays the same.
	always, untilChanged []path
}

// New locates the rules' fields in a manifest. Its error is an *Error.
func New(ctx context.Context, manifest *unstructured.Unstructured, rules []workv1.IgnoreField) (*Plan, error) {
	plan := &Plan{manifest: manifest}
	if len(rules) == 0 {
		return plan, nil
	}
	for _, rule := range rules {
		paths, err := locate(ctx, rule, manifest.Object)
		if err != nil {
			return nil, err
		}
		if rule.Condition == workv1.IgnoreFieldsConditionOnSpokeChange {
			plan.untilChanged = append(plan.untilChanged, paths...)
		} else {
			plan.always = append(plan.always, paths...)
		}
	}
	stripped := plan.substitute(plan.always, func(path) any { return nil })
	plan.hash = fmt.Sprintf("%x", md5.Sum(fmt.Appendf(nil, "%v", stripped)))
	return plan, nil
}

// Object returns what the manager should apply over live, which is nil if the
// object is absent. Settled says that this manifest is known to have been
// applied before, whatever the annotation says.
func (p *Plan) Object(live *unstructured.Unstructured, manager string, settled bool) *unstructured.Unstructured {
	start := cursor{}
	if live != nil && p.hash != "" {
		managers := fields.Managers(live)
		start.ours = fields.Portion{Set: managers.Owned(func(m fields.Manager) bool { return m.Applies(manager) })}
		start.anyones = fields.Portion{Set: managers.Owned(func(fields.Manager) bool { return true })}
	}
	return p.over(live, start, settled)
}

// Whole is like Object, for an update: every ignored field has its live value.
func (p *Plan) Whole(live *unstructured.Unstructured, settled bool) *unstructured.Unstructured {
	start := cursor{inUnit: true}
	if live != nil {
		start.anyones = fields.Portion{Set: fields.Managers(live).Owned(func(fields.Manager) bool { return true })}
	}
	return p.over(live, start, settled)
}

func (p *Plan) over(live *unstructured.Unstructured, start cursor, settled bool) *unstructured.Unstructured {
	if p.hash == "" {
		return p.manifest.DeepCopy()
	}
	var object *unstructured.Unstructured
	if live == nil {
		object = p.manifest.DeepCopy()
	} else {
		ignored := p.always
		if settled || live.GetAnnotations()[HashAnnotation] == p.hash {
			ignored = slices.Concat(p.always, p.untilChanged)
		}
		start.wanted, start.live = p.manifest.Object, live.DeepCopy().Object
		object = p.substitute(ignored, start.valueToSend)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	annotations[HashAnnotation] = p.hash
	object.SetAnnotations(annotations)
	return object
}

// substitute returns the manifest with each path's value replaced, or removed
// where the replacement is nil. Removal comes last so that indexes stay valid.
func (p *Plan) substitute(paths []path, replacement func(path) any) *unstructured.Unstructured {
	object := p.manifest.DeepCopy()
	for _, at := range paths {
		if slices.ContainsFunc(paths, func(outer path) bool { return len(outer) < len(at) && slices.Equal(outer, at[:len(outer)]) }) {
			continue
		}
		value := replacement(at)
		if value == nil {
			value = mark{}
		}
		var parent any = object.Object
		for _, step := range at[:len(at)-1] {
			parent = child(parent, step)
		}
		switch last := at[len(at)-1].(type) {
		case string:
			if members, ok := parent.(map[string]any); ok {
				members[last] = value
			}
		case int:
			if list, _ := parent.([]any); last >= 0 && last < len(list) {
				list[last] = value
			}
		}
	}
	sweep(object.Object)
	return object
}

func sweep(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for field, v := range value {
			if v == (mark{}) {
				delete(value, field)
			} else {
				value[field] = sweep(v)
			}
		}
	case []any:
		kept := value[:0]
		for _, v := range value {
			if v != (mark{}) {
				kept = append(kept, sweep(v))
			}
		}
		return kept
	}
	return value
}

// cursor is the same place in the manifest, the live object and its managedFields.
type cursor struct {
	wanted, live  any
	ours, anyones fields.Portion
	// inUnit is set inside a value that is owned, and so must be sent, as a whole.
	inUnit bool
}

func (c cursor) valueToSend(at path) any {
	for _, step := range at {
		c = c.step(step)
	}
	if c.inUnit {
		return c.live
	}
	return c.ours.Extract(c.live)
}

func (c cursor) step(step any) cursor {
	next := cursor{wanted: child(c.wanted, step), inUnit: c.inUnit || c.anyones.IsUnit()}
	switch step := step.(type) {
	case string:
		next.live = child(c.live, step)
		next.ours, next.anyones = c.ours.Field(step), c.anyones.Field(step)
	case int:
		next.live = c.liveElement(next.wanted, step)
		next.ours, _ = c.ours.Element(next.live)
		next.anyones, _ = c.anyones.Element(next.live)
	}
	return next
}

// liveElement finds the manifest's element in the live list, where others may
// have moved it: by the list's keys, else by name, else by position.
func (c cursor) liveElement(wanted any, index int) any {
	list, _ := c.live.([]any)
	name, named := child(wanted, "name").(string)
	keyed := false
	for _, element := range list {
		_, keys := c.anyones.Element(element)
		keyed = keyed || keys != nil
		if keys != nil && fields.HasKeys(wanted, keys) || keys == nil && named && child(element, "name") == name {
			return element
		}
	}
	if keyed || named {
		return nil
	}
	return child(list, index)
}
