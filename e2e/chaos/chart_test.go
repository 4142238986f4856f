package chaos_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/fixtures"
)

var chartFiles = fixtures.ReadFiles(os.DirFS("testdata/chart"))

func isPassword(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Secret" && strings.HasSuffix(object.GetName(), "-password")
}

// chart is an add-on that comes from testdata/chart, with a generated password and three hooks.
type chart struct {
	app
	onCluster bool
	// A moving one changes where it is rendered.
	moving    bool
	installed bool
}

func newHubChart(p place) model     { return chart{app: newApp(p, "on-hub")} }
func newClusterChart(p place) model { return chart{app: newApp(p, "on-cluster"), onCluster: true} }
func newMovingChart(p place) model  { return chart{app: newApp(p, "moving"), moving: true} }

func (m chart) with(a app) chart {
	m.app = a
	return m
}

func (m chart) moves() []move {
	if after := m; !m.installed {
		after.installed = true
		return []move{after.revision("install", 1)}
	}
	toggled, crash := m.toggleCrash()
	crash.after = m.with(toggled)
	gone, moved := m, m
	gone.installed, gone.crashed, moved.onCluster = false, false, !m.onCluster
	moves := []move{crash, {
		name: "remove", weight: 3, after: gone, perform: m.uninstall, ends: true, needed: []event{m.hook("-bye", starts)},
		order: []precedence{{ruleHooks, m.hook("-bye", succeeds), m.agent(m.cluster, isDeleted)}},
	}}
	if m.crashed {
		return moves
	}
	if m.moving {
		moves = append(moves, move{name: "render on the other side", weight: 12, after: moved, perform: moved.define})
	}
	if m.grows {
		moves = append(moves, m.with(m.resized()).revision(m.resizing(), 8))
	}
	return append(moves, m.with(m.upgraded()).revision("upgrade", 5), m.with(m.edited()).revision("change a setting", 3))
}

// revision is the move that leads to m, between its two hooks.
func (m chart) revision(name string, weight int) move {
	return move{
		name: name, weight: weight, after: m, perform: m.define, declarative: true,
		needed: []event{m.hook("-before", starts), m.hook("-after", starts)},
		order: []precedence{
			{ruleHooks, m.hook("-before", succeeds), m.agent(m.cluster, starts)},
			{ruleHooks, m.hook("-before", succeeds), m.hook("-after", starts)},
		},
	}
}

func (m chart) hook(suffix string, what happening) event {
	e := event{object: m.object("Job", m.cluster, suffix), what: what}
	if what == starts {
		e.version = fmt.Sprint("hook:", m.edition)
	}
	return e
}

func (m chart) expect(want *expectation) {
	if !m.installed {
		return
	}
	password := m.object("Secret", m.cluster, "-password")
	want.has(password)
	want.running[password] = ""
	m.expectArrived(want, m.cluster)
	if !m.onCluster {
		m.expectDelivered(want, m.cluster, password)
		return
	}
	m.expectObjects(want, m.cluster)
	work, record := m.expectWork(want, m.cluster)
	want.has(work, applied)
	want.has(key("ChartRelease", "", m.name()), ownedBy(record), current, completed, field("", "spec", "handover", "id"))
}

func (m chart) define(ctx context.Context, s *site) error {
	// No two sites have the same archive, which the hub would store once.
	files := chartFiles.With(fixtures.Files{"README.md": m.name()})
	addonChart := fixtures.MakeChart(m.name()).ReleaseNamespace(m.cluster).Values(fmt.Sprintf(
		"{image: %q, setting: %s, hookImage: 'hook:%d', serves: %s, large: %t}", m.agentImage(), m.setting(), m.edition, m.addon(m.cluster), m.large))
	if m.onCluster {
		addonChart.Merge("spec: {renderOn: Cluster}")
	}
	return s.hub.put(ctx, files.ConfigMap(home, m.name()), addonChart, fixtures.MakeDefinition(m.name()).Chart(m.name()), m.makeAddOn(m.cluster))
}
