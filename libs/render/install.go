package render

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmengine "helm.sh/helm/v4/pkg/engine"
)

// serve takes the steps of "helm install" up to its first write.
func (c call) serve(p parent) (Result, error) {
	chart, err := load(c.Archive)
	if err != nil {
		return Result{}, err
	}
	result := Result{Metadata: Metadata{chart.Name(), chart.Metadata.Version}}
	if c.InspectOnly {
		return result, nil
	}
	if c.Final == nil {
		c.Final = c.Values
	}
	tape := newTape(c.Generated)
	functions := tape.functions()
	functions["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := p.lookup(Query{apiVersion, kind, namespace, name})
		c.Confidential = c.Confidential || kind == "Secret" && len(found) > 0
		return found, err
	}
	guard := func(err error) error {
		if c.Confidential || len(tape.drawn) > 0 {
			return withhold(chart, err)
		}
		return err
	}

	if err := chartutil.ProcessDependencies(chart, c.Final); err != nil {
		return Result{}, guard(err)
	}
	edits, err := newEditor(c.Request)
	if err != nil {
		return Result{}, err
	}
	result.Files = Files{}
	if result.CRDs, err = crdsOf(chart, result.Files); err != nil {
		return Result{}, err
	}
	if result.CRDs, _, err = edits.objects(result.CRDs); err != nil {
		return Result{}, err
	}
	capabilities, err := newCapabilities(c.Cluster, result.CRDs)
	if err != nil {
		return Result{}, err
	}
	if need := chart.Metadata.KubeVersion; need != "" && !chartutil.IsCompatibleRange(need, capabilities.KubeVersion.String()) {
		return Result{}, fmt.Errorf("the chart needs Kubernetes %s, and the cluster has %s", need, c.Cluster.Version)
	}

	release := common.ReleaseOptions{
		Name: c.Release.Name, Namespace: c.Release.Namespace, Revision: c.Release.Revision,
		IsInstall: !c.Release.Upgrade, IsUpgrade: c.Release.Upgrade,
	}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(chart, c.Final, release, nil, true)
	if err != nil {
		return Result{}, guard(err)
	}
	top["Capabilities"] = capabilities
	final, _ := top["Values"].(common.Values)
	own, err := commonutil.CoalesceValues(chart, c.Values)
	if err != nil {
		return Result{}, guard(err)
	}
	// Most schemas know nothing of the built-in values. One that does may require them.
	if err := validate(chart, own); err != nil && validate(chart, final) != nil {
		return Result{}, err
	}
	if c.RewriteImages {
		rewriteImages(chart, final, p.image)
	}

	files, err := helmengine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(context.Background(), chart, top)
	if err != nil {
		return Result{}, guard(err)
	}
	if err := edits.files(files, c.Verbatim); err != nil {
		return Result{}, guard(err)
	}
	if result.Objects, err = objectsOf(files, c.Verbatim, result.Files); err != nil {
		return Result{}, guard(err)
	}
	if err := edits.unmatched(); err != nil {
		return Result{}, err
	}
	if c.WithRecord {
		if result.Record, err = recordOf(chart, files); err != nil {
			return Result{}, guard(err)
		}
	}
	if result.Generated = tape.drawn; !c.Cluster.Discovered {
		result.Guessed = guessed(result.Objects)
	}
	return result, nil
}

func load(archive []byte) (*chartv2.Chart, error) {
	chart, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf(`the archive is not a chart as "helm package" makes it: %w`, err)
	}
	if version := chart.Metadata.APIVersion; version != chartv2.APIVersionV1 && version != chartv2.APIVersionV2 {
		return nil, fmt.Errorf("chart %s has apiVersion %s, and only v1 and v2 are supported", chart.Name(), version)
	}
	if chart.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", chart.Name())
	}
	for _, needed := range chart.Metadata.Dependencies {
		if !slices.ContainsFunc(chart.Dependencies(), func(sub *chartv2.Chart) bool { return sub.Name() == needed.Name }) {
			return nil, fmt.Errorf(`chart %s lacks its dependency %s: run "helm dependency build" before "helm package"`, chart.Name(), needed.Name)
		}
	}
	return chart, nil
}

// rewriteImages rewrites global.imageOverrides, of which each subchart has a copy.
func rewriteImages(chart *chartv2.Chart, values map[string]any, rewrite func(string) string) {
	global, _ := values[common.GlobalKey].(map[string]any)
	if images, ok := global["imageOverrides"].(map[string]any); ok {
		rewritten := make(map[string]any, len(images))
		for key, value := range images {
			if image, ok := value.(string); ok && image != "" {
				value = rewrite(image)
			}
			rewritten[key] = value
		}
		global["imageOverrides"] = rewritten
	}
	for _, sub := range chart.Dependencies() {
		if values, ok := values[sub.Name()].(map[string]any); ok {
			rewriteImages(sub, values, rewrite)
		}
	}
}
