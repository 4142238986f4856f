// Package rollout tells how far an add-on's latest version has come across the fleet.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/inputs"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/install"
)

// Result is how a rollout stands. Its values appear in JSON output.
type Result string

// The results. A rollout has failed once some clusters have and none is waited for.
const (
	Complete    Result = "Complete"
	Failed      Result = "Failed"
	Progressing Result = "Progressing"
)

// Report is the output of "rollout status". Its JSON is a public interface.
type Report struct {
	AddOn   string    `json:"addon"`
	Result  Result    `json:"result"`
	Total   int       `json:"total"`
	Done    int       `json:"done"`
	Failed  []Laggard `json:"failed"`
	Waiting []Laggard `json:"waiting"`
	// Rollout is the status of the add-on's AddOnRollout, if it has one. Cause says why
	// that has stopped, or cannot be relied on.
	Rollout *v1alpha1.AddOnRolloutStatus `json:"rollout,omitempty"`
	Cause   string                       `json:"cause,omitempty"`

	now time.Time
	// outdated is true while the end that Rollout tells of may be that of the change before.
	outdated bool
	// selector is the add-on's, if that gives it to no cluster.
	selector string
}

// Laggard is a cluster where the latest version does not run.
type Laggard struct {
	Cluster string `json:"cluster"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Measure judges every cluster that has the add-on, or that a selector owes it to.
func Measure(ctx context.Context, s fleet.Snapshot, store *inputs.Store) (Report, error) {
	r := Report{AddOn: s.AddOn, Failed: []Laggard{}, Waiting: []Laggard{}}
	definition, installed, removals := s.Definition(), map[string]bool{}, s.Removals()
	for addon, cluster := range s.Installed {
		installed[addon.Namespace] = true
		if addon.DeletionTimestamp != nil {
			continue
		}
		f := facts{addon: addon, cluster: cluster, definition: definition, leaving: removals[types.NamespacedName{Namespace: addon.Namespace, Name: addon.Name}], now: s.Now}
		if rollout := s.RolloutOf(s.AddOn); rollout != nil {
			f.behind = verdict.RevisionOf(addon.Status.Conditions).Number != rollout.Status.Revision
		}
		if err := f.readConfigs(ctx, store); err != nil {
			return r, err
		}
		r.add(f.judge())
	}
	if definition != nil {
		selector, err := install.SelectorOf(definition)
		if err != nil {
			return r, err
		}
		for _, cluster := range s.Clusters {
			if selector != nil && !installed[cluster.Name] && hub.Standalone(cluster) && selector.Installs(cluster) {
				r.add(notInstalled(cluster, definition))
			}
		}
	}
	if definition != nil && r.Total == 0 {
		r.selector = definition.Annotations[api.ClusterSelectorAnnotation]
		// Nothing is going to install it.
		for _, v := range fleet.JudgeDefinition(definition, slices.ContainsFunc(s.Clusters, hub.Stock)) {
			if v.Trouble == verdict.SettingIgnored {
				return r, fmt.Errorf("no cluster has %s: %s", s.AddOn, v.Message)
			}
		}
	}
	for _, list := range [][]Laggard{r.Failed, r.Waiting} {
		slices.SortFunc(list, func(a, b Laggard) int { return cmp.Compare(a.Cluster, b.Cluster) })
	}
	switch {
	case len(r.Waiting) > 0 || r.Total == 0:
		r.Result = Progressing
	case len(r.Failed) > 0:
		r.Result = Failed
	default:
		r.Result = Complete
	}
	return r, nil
}

func (r *Report) add(result Result, why Laggard) {
	r.Total++
	switch result {
	case Complete:
		r.Done++
	case Failed:
		r.Failed = append(r.Failed, why)
	case Progressing:
		r.Waiting = append(r.Waiting, why)
	}
}

func (f *facts) readConfigs(ctx context.Context, store *inputs.Store) error {
	source, refs, err := store.Resolve(ctx, f.definition, f.addon, f.cluster)
	if err != nil {
		return err
	}
	for _, entry := range f.addon.Status.ConfigReferences {
		if source != nil && f.definition != nil && entry.DesiredConfig != nil {
			f.outdated = f.outdated || !slices.Contains(refs, config.NewRef(entry.ConfigGroupResource, entry.DesiredConfig.ConfigReferent))
		}
	}
	if source == nil && len(f.addon.Status.ConfigReferences) == 0 {
		return nil // Its own program deploys it, and need not tell of configs.
	}
	for _, ref := range refs {
		c, err := store.Config(ctx, ref)
		switch {
		case ref.Inherited, errors.Is(err, inputs.ErrForeign): // Status tells nothing of the one, and we cannot hash the other.
		case apierrors.IsForbidden(err):
			f.configs = append(f.configs, config.Config{Ref: ref})
		case err != nil:
			return err
		case c == nil:
			f.missing = append(f.missing, ref)
		default:
			f.configs = append(f.configs, *c)
		}
	}
	return nil
}
