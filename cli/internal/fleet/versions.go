package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/inputs"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/config"
)

// Given is what a cluster was given of an add-on. It is the zero value if that is not known.
type Given struct {
	// Revision is 0 for an add-on that has no rollout.
	Revision int64 `json:"revision,omitempty"`
	// Version is a chart's version, or a template's first image. For a chart or template that
	// cannot be read, or has been edited since, it is "#" and the start of its hash.
	Version string `json:"version"`
}

// Version is what some clusters were given, and their names.
type Version struct {
	Given
	// Arrived is false for those on which it is under way, or has failed.
	Arrived  bool     `json:"arrived"`
	Clusters []string `json:"clusters"`
}

// sources are the kinds of config that give an add-on its version.
var sources = []schema.GroupVersionResource{config.Templates, v1alpha1.AddOnCharts}

// catalogue holds the versions of templates and charts, by the hashes that add-ons' statuses name them by.
type catalogue map[string]string

func readCatalogue(ctx context.Context, h *hub.Hub, scope Scope) (catalogue, error) {
	if !scope.Versions {
		return nil, nil
	}
	found := catalogue{}
	for _, kind := range sources {
		objects, _, err := hub.ListOptional[*unstructured.Unstructured](ctx, h.Dynamic.Resource(kind), metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			found.add(kind, object)
		}
	}
	return found, nil
}

// followCatalogue keeps the versions that it has seen, since clusters run them for a while after an edit.
func followCatalogue(ctx context.Context, f *hub.Follower, h *hub.Hub, scope Scope) (func() catalogue, error) {
	if !scope.Versions {
		return func() catalogue { return nil }, nil
	}
	lists := map[schema.GroupVersionResource]func() []*unstructured.Unstructured{}
	for _, kind := range sources {
		list, err := hub.FollowOptional(ctx, f, &unstructured.Unstructured{}, h.Dynamic.Resource(kind), metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		lists[kind] = list
	}
	found, hashed := catalogue{}, map[*unstructured.Unstructured]bool{}
	return func() catalogue {
		present := map[*unstructured.Unstructured]bool{}
		for kind, list := range lists {
			for _, object := range list() {
				if present[object] = true; !hashed[object] {
					found.add(kind, object)
				}
			}
		}
		hashed = present
		return maps.Clone(found)
	}, nil
}

func (c catalogue) add(kind schema.GroupVersionResource, object *unstructured.Unstructured) {
	source, err := config.New(inputs.RefTo(kind.GroupResource(), object), object)
	if err != nil {
		return
	}
	var chart v1alpha1.AddOnChart
	if kind != v1alpha1.AddOnCharts {
		c[source.Hash] = source.TemplateVersion()
	} else if source.Decode(&chart) == nil {
		// Until then, the status is that of the chart before.
		if ready := conditions.Get(chart.Status.Conditions, v1alpha1.ChartReady); ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == chart.Generation {
			c[source.Hash] = chart.Status.Version
		}
	}
}

func (s Snapshot) givenOf(addon *hub.AddOn, progress readiness.Progress) Given {
	if revision := verdict.RevisionOf(addon.Status.Conditions); revision.Paced || !s.Versions {
		return Given{revision.Number, revision.Version}
	}
	for _, ref := range addon.Status.ConfigReferences {
		if !slices.ContainsFunc(sources, func(kind schema.GroupVersionResource) bool {
			return kind.Group == ref.Group && kind.Resource == ref.Resource
		}) {
			continue
		}
		// The status of a paused add-on desires a config that it has not been given.
		given := ref.DesiredConfig
		if conditions.Get(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionProgressing).Reason == api.ReasonPaused {
			given = ref.LastAppliedConfig
		} else if progress == readiness.Arrived {
			given = cmp.Or(ref.LastAppliedConfig, given)
		}
		if given == nil || given.SpecHash == "" {
			break
		}
		if version := s.catalogue[given.SpecHash]; version != "" {
			return Given{Version: version}
		}
		return Given{Version: "#" + given.SpecHash[:min(len(given.SpecHash), 7)]}
	}
	return Given{}
}

func (s *Summary) addVersion(standing Standing) {
	if standing.Given == (Given{}) {
		return
	}
	version := Version{Given: standing.Given, Arrived: standing.Progress == readiness.Arrived}
	i, found := slices.BinarySearchFunc(s.Versions, version, func(a, b Version) int {
		if order := cmp.Or(cmp.Compare(b.Revision, a.Revision), cmp.Compare(a.Version, b.Version)); order != 0 || a.Arrived == b.Arrived {
			return order
		} else if a.Arrived {
			return -1
		}
		return 1
	})
	if !found {
		s.Versions = slices.Insert(s.Versions, i, version)
	}
	s.Versions[i].Clusters = append(s.Versions[i].Clusters, standing.Cluster)
}

func (s *Summary) sortVersions() {
	for _, version := range s.Versions {
		slices.Sort(version.Clusters)
	}
}

func (d *drawing) drawVersions() {
	var rows [][]screen.Span
	for _, summary := range d.AddOns {
		for i, v := range summary.Versions {
			name, revision, where := "", screen.Plain.Text(""), screen.Some(v.Clusters, d.names)
			if i == 0 {
				name = summary.Name
			}
			if v.Revision > 0 {
				revision = screen.Faint.Textf("revision %d", v.Revision)
			}
			if !v.Arrived {
				where += " (not arrived)"
			}
			if i < maxGroups || d.wide {
				rows = append(rows, []screen.Span{screen.Plain.Text(name), revision, screen.Plain.Text(v.Version), screen.Plain.Text(where)})
			}
		}
	}
	if len(rows) > 0 {
		d.Heading("Versions")
		d.Table(2, rows)
	}
}
