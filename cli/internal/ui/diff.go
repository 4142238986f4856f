package ui

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/preview"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

// maxDiffLines keeps a change of many large CRDs from stalling the browser.
const maxDiffLines = 4000

// diffView is what differs between two revisions of an add-on.
type diffView struct {
	AddOn    string
	From, To int64
	// Revisions are those that can be chosen.
	Revisions []int64
	Error     string
	Objects   []objectDiff
}

type objectDiff struct {
	preview.Change
	Object string
	Lines  []diffLine
	// Omitted counts the lines that there was no room for.
	Omitted int
}

// diffLine has a Kind of "added", "removed", "hunk" or "".
type diffLine struct{ Kind, Text string }

func (d diffView) name() (string, string) {
	return "diff", fmt.Sprintf("%s: revision %d to %d", d.AddOn, d.From, d.To)
}

func diffPath(addon string, from, to int64) string {
	return fmt.Sprintf("%s/diff?from=%d&to=%d", addOnPath(addon), from, to)
}

func (v *visit) diff() view {
	name, query := v.request.PathValue("addon"), v.request.URL.Query()
	c := v.board.column(name)
	if c == nil || c.rollout == nil {
		return missing{fmt.Sprintf("No add-on %q has a rollout, so there are no revisions to compare.", name)}
	}
	from, fromErr := strconv.ParseInt(query.Get("from"), 10, 64)
	to, toErr := strconv.ParseInt(query.Get("to"), 10, 64)
	if fromErr != nil || toErr != nil {
		return missing{`To compare two revisions, give their numbers as "from" and "to".`}
	}
	history, _ := v.history(c.rollout) // It only fills the lists to choose from.
	changes, err := v.diffs.get(v.patience, diffPath(name, from, to), string(c.rollout.UID), func(ctx context.Context) ([]preview.Change, error) {
		before, err := v.hub.Waves.Revisions.Get(ctx, v1alpha1.RevisionName(name, from), metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		after, err := v.hub.Waves.Revisions.Get(ctx, v1alpha1.RevisionName(name, to), metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return preview.Revisions(before, after)
	})
	return diffView{
		AddOn: name, From: from, To: to, Error: v.explain(err), Objects: layOut(changes),
		Revisions: slices.Compact(slices.Sorted(slices.Values(append([]int64{from, to}, history.Kept...)))),
	}
}

// layOut gives each object an equal share of the lines, so that a large one hides no other.
func layOut(changes []preview.Change) (objects []objectDiff) {
	kinds := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
	for _, change := range changes {
		o := objectDiff{Change: change, Object: change.Kind + " " + path.Join(change.Namespace, change.Name)}
		for line := range strings.Lines(change.Diff) {
			if len(o.Lines) < max(maxDiffLines/len(changes), 20) {
				o.Lines = append(o.Lines, diffLine{kinds[line[0]], strings.TrimSuffix(line, "\n")})
			} else {
				o.Omitted++
			}
		}
		objects = append(objects, o)
	}
	return objects
}
