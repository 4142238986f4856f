package preview

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/libs/waves"
)

// Wave is a step of the rollout that a change would take.
type Wave struct {
	v1alpha1.Wave
	Clusters []string `json:"clusters"`
	// Untried are those whose rendering no cluster of an earlier wave has.
	Untried []string `json:"untried,omitempty"`
}

// renderingOf is equal for two clusters that are given the same but for their own name. It
// leaves out what is in Secrets, which a chart may generate anew for each.
func renderingOf(cluster string, works []*hub.Work) [sha256.Size]byte {
	var all []byte
	for _, work := range works {
		for _, manifest := range work.Spec.Workload.Manifests {
			var object metav1.PartialObjectMetadata
			raw := manifest.Raw
			if json.Unmarshal(raw, &object) == nil && object.Kind == "Secret" {
				raw = []byte(object.Name)
			}
			all = append(all, bytes.ReplaceAll(raw, []byte(cluster), nil)...)
		}
	}
	return sha256.Sum256(all)
}

// planWaves adds the waves of the add-on's rollout to a report, with their warnings.
func (p *Preview) planWaves(r *Report) error {
	if p.rollout == nil {
		return nil
	}
	plan, err := waves.Parse(p.rollout.Spec)
	if err != nil {
		return fmt.Errorf("AddOnRollout %s: %w", p.rollout.Name, err)
	}
	members := make([][]Outcome, len(plan))
	for _, o := range r.Clusters {
		i := plan.Of(p.clusters[o.Cluster].Labels)
		members[i] = append(members[i], o)
	}
	// Of a part of the fleet, it cannot be told what the rest would try first.
	whole, tried := p.scope.Cluster == "" && p.scope.Selector == "", map[[sha256.Size]byte]bool{}
	var unrendered [sha256.Size]byte
	for i, wave := range plan {
		step := Wave{Wave: wave.Wave, Clusters: names(members[i])}
		for _, o := range members[i] {
			if whole && len(tried) > 0 && len(o.Changes) > 0 && o.rendering != unrendered && !tried[o.rendering] {
				step.Untried = append(step.Untried, o.Cluster)
			}
		}
		for _, o := range members[i] {
			if !o.Paused && !verdict.OfCluster(p.clusters[o.Cluster]).Problem() {
				tried[o.rendering] = true
			}
		}
		if whole && i == 0 && len(tried) == 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("The first wave, %s, has no cluster that can answer, so a rollout would halt there.", wave.Name))
		}
		if len(step.Untried) > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("No earlier wave tries the rendering of %s, in wave %s: give a cluster of an earlier wave the same labels or configs.",
				screen.Some(step.Untried, maxNames), wave.Name))
		}
		if wave.Name != v1alpha1.RestWave || len(step.Clusters) > 0 {
			r.Waves = append(r.Waves, step)
		}
	}
	return nil
}

func (r Report) drawWaves(page *screen.Page, wide bool) {
	if len(r.Waves) == 0 {
		return
	}
	page.Heading("Waves")
	var rows [][]screen.Span
	for i, wave := range r.Waves {
		rules, limit := append([]string{screen.Count(len(wave.Clusters), "cluster")}, Rules(wave.Wave, len(wave.Clusters))...), maxNames
		if wide {
			limit = 0
		}
		rows = append(rows, []screen.Span{
			screen.Bold.Textf("%d. %s", i+1, wave.Name), screen.Plain.Text(strings.Join(rules, ", ")), screen.Faint.Text(screen.Some(wave.Clusters, limit)),
		})
	}
	page.Table(2, rows)
}

// Rules puts into words what holds back a wave of so many clusters.
func Rules(wave v1alpha1.Wave, clusters int) (rules []string) {
	w := waves.Wave{Wave: wave}
	if w.Manual() {
		rules = append(rules, "after approval")
	}
	if slots := w.Slots(clusters); slots < clusters {
		rules = append(rules, screen.Number(slots)+" at a time")
	}
	if failures := w.Tolerates(clusters); failures > 0 {
		rules = append(rules, screen.Number(failures)+" may fail")
	}
	if w.SoakTime() > 0 {
		rules = append(rules, "soaks for "+w.SoakTime().String())
	}
	return rules
}
