package chaos_test

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/libs/fixtures"
)

const locationAnnotation = addonGroup + "/hosted-manifest-location"

// templated is an add-on that comes from an AddOnTemplate.
type templated struct {
	app
	// A selected one is installed by a cluster selector. Any other is installed by hand, and has a pre-delete hook.
	selected  bool
	installed bool
	// undefined is true while its template is missing.
	undefined bool
}

func newHooked(p place) model {
	m := templated{app: newApp(p, "hooked")}
	m.extra = true
	return m
}

func newSelected(p place) model { return templated{app: newApp(p, "selected"), selected: true} }

func newHosted(p place) model {
	m := templated{app: newApp(p, "hosted")}
	m.host = p.second()
	return m
}

func (m templated) with(a app) templated {
	m.app = a
	return m
}

func (m templated) moves() []move {
	switch after := m; {
	case !m.installed:
		after.installed = true
		return []move{{name: "install", weight: 1, after: after, perform: after.install, declarative: true}}
	case m.undefined:
		after.undefined = false
		return []move{{name: "restore the template", weight: 1, after: after, perform: after.define, declarative: true, ends: true}}
	}

	edit := func(name string, weight int, a app) move {
		return move{name: name, weight: weight, after: m.with(a), perform: m.with(a).define, declarative: true}
	}
	toggled, crash := m.toggleCrash()
	crash.after = m.with(toggled)
	other, undefined, fresh, gone := m.edited(), m, m, m
	other.extra, undefined.undefined = !m.extra, true
	fresh.crashed, gone.crashed, gone.installed = false, false, false
	moves := []move{
		edit("upgrade", 4, m.upgraded()),
		edit("change a setting", 2, m.edited()),
		edit("add or drop a workload", 3, other),
		crash,
		{name: "delete the template", weight: 1, after: undefined, perform: m.undefine},
		{name: "recreate the template", weight: 1, after: m, perform: m.recreateTemplate},
		{name: "recreate the ConfigMap", weight: 1, after: m, perform: m.recreateConfigMap},
		m.removal(move{name: "recreate the add-on", weight: 2, after: fresh, perform: m.recreateAddOn, redeploys: true}),
		m.removal(move{name: "remove", weight: 3, after: gone, perform: m.remove, ends: true}),
	}
	if m.grows {
		moves = append(moves, edit(m.resizing(), 8, m.resized()))
	} else if m.host == "" {
		moves = append(moves, move{name: "recreate the work", weight: 1, after: fresh, perform: m.recreateWork, redeploys: true})
	}
	if !m.selected { // The garbage collector has a part in these.
		moves = append(moves,
			m.removal(move{name: "remove in the foreground", weight: 2, after: gone, perform: m.removeInForeground, recent: true}),
			m.removal(move{name: "delete the definition", weight: 2, after: gone, perform: m.deleteDefinition, recent: true}))
	}
	return moves
}

// removal adds the pre-delete hook to a move.
func (m templated) removal(removes move) move {
	if hook := m.object("Job", m.cluster, "-bye"); !m.selected {
		removes.needed = []event{{hook, starts, "hook:1"}}
		removes.order = []precedence{{ruleHooks, event{object: hook, what: succeeds}, m.agent(m.cluster, isDeleted)}}
	}
	return removes
}

func (m templated) expect(want *expectation) {
	if !m.installed {
		return
	}
	if work := m.expectDelivered(want, m.cluster); m.undefined {
		m.expectHealth(want, m.cluster)
		want.has(m.addon(m.cluster), condition("Configured", "False", "ConfigurationNotFound"))
	} else {
		m.expectArrived(want, m.cluster)
		want.has(m.addon(m.cluster), describes(work))
	}
}

func (m templated) ownTemplate() *fixtures.Template {
	if m.selected {
		return m.makeTemplate()
	}
	hook := fixtures.MakeJob(m.cluster, m.name()+"-bye").Image("hook:1").PreDelete()
	if m.host != "" {
		hook.Annotation(locationAnnotation, "hosting")
	}
	return m.makeTemplate(hook)
}

// ownAddOn is nothing if the selector makes it.
func (m templated) ownAddOn() []fixtures.Manifest {
	switch addon := m.makeAddOn(m.cluster); {
	case m.selected:
		return nil
	case m.host != "":
		return []fixtures.Manifest{addon.HostedOn(m.host)}
	default:
		return []fixtures.Manifest{addon}
	}
}

func (m templated) define(ctx context.Context, s *site) error { return s.hub.put(ctx, m.ownTemplate()) }

func (m templated) undefine(ctx context.Context, s *site) error {
	return s.hub.delete(ctx, m.template())
}

func (m templated) label(ctx context.Context, s *site, value string) error {
	return s.hub.patch(ctx, ref.Cluster(m.cluster), fmt.Sprintf("metadata: {labels: {%s: %s}}", m.name(), value))
}

func (m templated) install(ctx context.Context, s *site) error {
	if m.selected {
		return errors.Join(s.hub.put(ctx, m.ownTemplate(), m.makeDefinition().Selector(m.name())), m.label(ctx, s, "wanted"))
	}
	return errors.Join(s.hub.put(ctx, m.ownTemplate(), m.makeDefinition()), s.hub.put(ctx, m.ownAddOn()...))
}

func (m templated) remove(ctx context.Context, s *site) error {
	if m.selected {
		return m.label(ctx, s, "null")
	}
	return m.uninstall(ctx, s)
}

func (m templated) removeInForeground(ctx context.Context, s *site) error {
	_, err := s.hub.deleteOnce(ctx, ref.Addon(m.cluster, m.name()), metav1.DeletePropagationForeground)
	return err
}

func (m templated) deleteDefinition(ctx context.Context, s *site) error {
	return s.hub.delete(ctx, m.definition())
}

func (m templated) recreateTemplate(ctx context.Context, s *site) error {
	return s.hub.recreate(ctx, m.template(), m.ownTemplate())
}

// recreateConfigMap puts an edited copy in the object's place, as "kubectl replace --force"
// does. Without the original's owner it would be somebody else's, and be left alone.
func (m templated) recreateConfigMap(ctx context.Context, s *site) error {
	owner := s.objects()[m.object("ConfigMap", m.cluster, "")].GetOwnerReferences()[0]
	return s.managed.recreate(ctx, ref.ConfigMap(m.cluster, m.name()), fixtures.MakeConfigMap(m.cluster, m.name()).Data("setting", "edited").Owner(owner))
}

func (m templated) recreateWork(ctx context.Context, s *site) error {
	return s.hub.recreate(ctx, ref.Work(m.cluster, "addon-"+m.name()+"-deploy-0"))
}

func (m templated) recreateAddOn(ctx context.Context, s *site) error {
	return s.hub.recreate(ctx, ref.Addon(m.cluster, m.name()), m.ownAddOn()...)
}
