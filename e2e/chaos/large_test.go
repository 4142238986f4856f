package chaos_test

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ballast fills a work by itself. testdata/chart repeats it.
var ballast = strings.Repeat("x", 20000)

func newLarge(p place) model {
	m := templated{app: newApp(p, "large")}
	m.extra, m.grows, m.large = true, true, true
	return m
}

func newLargeChart(p place) model {
	m := chart{app: newApp(p, "large-chart"), moving: true}
	m.grows, m.large = true, true
	return m
}

// resized gains or loses its ballast. No pod's template changes.
func (a app) resized() app {
	a.large = !a.large
	return a.edited()
}

func (a app) resizing() string {
	if a.large {
		return "shrink"
	}
	return "grow"
}

// expectSpread expects works that hold each of some objects once between them, in any
// layout. It returns the key of the work that has the ConfigMap.
func (a app) expectSpread(want *expectation, cluster string, all []string) (withSetting string) {
	works := want.worksNamed(cluster, "addon-"+a.name()+"-deploy")
	withSetting = works[0]
	homeless := slices.Clone(all)
	for _, work := range works {
		record := want.work(work, ownedBy(a.addon(cluster)), applied, condition("Available", "True", ""))
		isIts := func(object string) bool {
			return want.seen[object] != nil && ownedBy(record)(want.seen[object], want.seen) == nil
		}
		want.has(record, lists(slices.DeleteFunc(slices.Clone(all), func(object string) bool { return !isIts(object) })))
		if homeless = slices.DeleteFunc(homeless, isIts); isIts(a.object("ConfigMap", cluster, "")) {
			withSetting = work
		}
	}
	want.has(withSetting, mentions(a.setting()), func(*unstructured.Unstructured, objects) error {
		// Objects move only while an add-on is healthy.
		if len(homeless) > 0 || a.large && !a.crashed && len(works) == 1 {
			return fmt.Errorf("is one of %d works, of which none alone owns %q", len(works), homeless)
		}
		return nil
	})
	return withSetting
}
