// Package builtin lists the sources that addon-deploy ships with, for programs
// that must render exactly as it does.
package builtin

import (
	"pennant.dev/pennant/services/addon-deploy/chart"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/template"
)

// Sources returns the built-in sources. The [chart.Source] among them has yet to
// be connected to a hub.
func Sources() []source.Source {
	return []source.Source{template.Source{}, &chart.Source{}}
}
