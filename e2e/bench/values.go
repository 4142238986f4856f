package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"pennant.dev/pennant/libs/fixtures"
)

const (
	heavyChartBytes = 3_000_000

	tinyChange  = "a tiny template's upgrade on 1,000 clusters"
	heavyChange = "one value of a 3 MB chart, renderOn: Cluster"
	heavyOver   = "the same, over the tiny add-on's"
)

// values changes a large chart that the clusters render, and a tiny template, in turns.
var values = workload{
	name: "values", pennant: measureValues,
	targets: []target{{figure: heavyOver, text: "at most 1.2x", met: atMost, bound: 1.2}},
}

// heavyChart has templates that compress as prose does, to about a quarter.
func heavyChart() fixtures.Files {
	files := fixtures.Files{"templates/agent.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: agent}, data: {image: "{{ .Values.image }}"}}`}
	for size := 0; size < heavyChartBytes; {
		var text strings.Builder
		for line := range 1000 {
			fmt.Fprintf(&text, "  field%d: %s\n", line, strings.Repeat(fmt.Sprintf("%.15x ", sha256.Sum256(fmt.Append(nil, size, line))), 3))
		}
		files[fmt.Sprintf("templates/bulk%d.yaml", size)] = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bulk%d}\ndata:\n%s", size, &text)
		size += text.Len()
	}
	return files
}

func measureValues(ctx context.Context, r *rig) error {
	tiny, err := r.prepareDeploy(ctx, "small")
	if err != nil {
		return err
	}
	heavy, err := newRollout(ctx, r, "heavy", tiny.clusters, "")
	if err != nil {
		return err
	}
	if _, err := r.startDeployer(ctx); err != nil {
		return err
	}
	archive, definition := heavyChart().ConfigMap("pennant", heavy.addon), fixtures.MakeDefinition(heavy.addon).Chart(heavy.addon)
	if err := r.hub.Apply(ctx, archive.Unstructured(), definition.Unstructured()); err != nil {
		return err
	}
	var tinyTime, heavyTime time.Duration
	const upgrades = 3
	for i := range upgrades + 1 {
		first, _, failed := tiny.release(ctx, fmt.Sprint("tiny-", i))
		second, err := heavy.setImage(ctx, fmt.Sprint("heavy-", i))
		if err := errors.Join(failed, err); err != nil {
			return err
		}
		if i > 0 { // The first installs them.
			tinyTime, heavyTime = tinyTime+first, heavyTime+second
		}
	}
	r.record(tinyChange, seconds(tinyTime/upgrades))
	r.record(heavyChange, seconds(heavyTime/upgrades))
	r.record(heavyOver, times(heavyTime.Seconds()/tinyTime.Seconds()))
	return nil
}

// setImage times a change of one value of the add-on's chart, until every cluster's work has it.
func (o *rollout) setImage(ctx context.Context, tag string) (time.Duration, error) {
	chart := fixtures.MakeChart(o.addon).Values("{image: 'localhost/agent:" + tag + "'}").Merge("spec: {renderOn: Cluster}")
	took, _, err := o.timed(ctx, tag, func() (time.Time, error) {
		if err := o.hub.Apply(ctx, chart.Unstructured()); err != nil {
			return time.Time{}, err
		}
		return o.seen.last(ctx, tag, o.clusters)
	})
	return took, err
}
