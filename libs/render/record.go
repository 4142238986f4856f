package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

const notesFile = "NOTES.txt"

// Record is the part of Helm's record of a revision that comes from the chart.
type Record struct {
	Chart    json.RawMessage
	Manifest string
	Hooks    []*releasev1.Hook
	Notes    string
}

func recordOf(chart *chartv2.Chart, files map[string]string) (*Record, error) {
	record := &Record{Notes: files[path.Join(chart.Name(), "templates", notesFile)]}
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, notesFile) })
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, manifest := range manifests {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", manifest.Name, manifest.Content)
	}
	record.Manifest, record.Hooks = text.String(), hooks
	record.Chart, err = json.Marshal(chart)
	return record, err
}
