package preview

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/install"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// workers is how many clusters are read and rendered at a time.
const workers = 16

// Report is the output of "diff". Its JSON is a public interface.
type Report struct {
	AddOn string `json:"addon"`
	// Changed is true if any cluster has changes.
	Changed  bool      `json:"changed"`
	Clusters []Outcome `json:"clusters"`
	// Adoption is set while stock OCM deploys the add-on.
	Adoption *Adoption `json:"adoption,omitempty"`
	Warnings []string  `json:"warnings"`
	// Waves are those of the add-on's rollout, if it has one.
	Waves []Wave `json:"waves,omitempty"`
}

// Outcome is what would happen on one cluster.
type Outcome struct {
	Cluster string `json:"cluster"`
	// Paused holds the changes back until the add-on is resumed.
	Paused bool `json:"paused"`
	// Error says why it cannot be rendered, in which case nothing would change.
	Error    string   `json:"error,omitempty"`
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings,omitempty"`
	// Unknown lists what the hub cannot know of a chart that is rendered on the cluster.
	// While it lists anything, Changes may be wrong.
	Unknown []string `json:"unknown,omitempty"`

	needsCredentials bool
	rendering        [sha256.Size]byte
}

// fail notes why there is no rendering. A cluster that has yet to report is no
// fault of the add-on's.
func (o *Outcome) fail(err error) {
	if errors.Is(err, source.ErrPending) {
		o.Unknown, o.Warnings = append(o.Unknown, "what it would get"), append(o.Warnings, "It is not compared: "+err.Error()+".")
	} else {
		o.Error = err.Error()
	}
}

// Failed reports whether the add-on cannot be rendered for some cluster.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Clusters, func(o Outcome) bool { return o.Error != "" })
}

// Diff compares on the cluster in scope, or on every cluster that has the add-on
// or that its selector would give it to.
func (p *Preview) Diff(ctx context.Context) (Report, error) {
	selector, err := install.SelectorOf(p.definition)
	if err != nil {
		return Report{}, err
	}
	var jobs []job
	for _, name := range slices.Sorted(maps.Keys(p.clusters)) {
		cluster := p.clusters[name]
		if p.scope.Cluster == "" && p.addons[name] == nil && (selector == nil || hub.Stock(cluster) || !selector.Installs(cluster)) {
			continue
		}
		j, err := p.prepare(ctx, cluster)
		if err != nil {
			return Report{}, err
		}
		jobs = append(jobs, j)
	}
	r := Report{AddOn: p.scope.AddOn, Clusters: make([]Outcome, len(jobs)), Warnings: []string{}}
	if len(jobs) > 0 {
		ignored, err := p.ignored()
		if err != nil {
			return r, err
		}
		r.Warnings = append(r.Warnings, ignored...)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i, j := range jobs {
		group.Go(func() (err error) {
			leaving := p.addons[j.cluster.Name] != nil && selector != nil && !hub.Stock(j.cluster) && selector.Removes(j.addon, j.cluster)
			r.Clusters[i], err = p.outcome(ctx, j, leaving)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return r, err
	}
	r.Changed = slices.ContainsFunc(r.Clusters, func(o Outcome) bool { return len(o.Changes) > 0 })
	if slices.ContainsFunc(jobs, func(j job) bool { return hub.Stock(j.cluster) }) {
		r.Adoption = adoption(p.live, p.definition, r.Clusters)
	}
	err = p.planWaves(&r)
	return r, err
}

func (p *Preview) outcome(ctx context.Context, j job, leaving bool) (Outcome, error) {
	o := Outcome{Cluster: j.cluster.Name, Paused: hub.Frozen(j.addon, p.definition), Changes: []Change{}}
	deployed, err := p.deployed(ctx, j)
	if err != nil {
		return o, err
	}
	if leaving {
		o.Warnings = []string{"The cluster selector no longer chooses the cluster, so the add-on is removed."}
		o.Changes, err = compare(o.Cluster, deployed, nil)
		return o, err
	}
	r, err := p.render(ctx, j, deployed)
	if err == nil && r.remote == nil {
		err = p.check(result{job: j, objects: r.objects(), templates: r.Files})
	}
	if err != nil {
		o.fail(err)
		return o, ctx.Err()
	}
	o.Warnings = slices.Concat(r.Warnings, r.hookWarning(j.addon))
	o.needsCredentials = r.Registration != nil && len(r.Registration.Credentials) > 0

	canHost := j.hosting != nil && j.hosting.DeletionTimestamp == nil
	var wanted []*hub.Work
	for _, write := range r.bundle.Plan(nil, canHost).AllWrites() {
		wanted = append(wanted, write.Work)
	}
	o.rendering = renderingOf(o.Cluster, wanted)
	if r.remote != nil || hub.ReleaseIn(deployed) != nil {
		if err := p.compareRelease(ctx, &o, j, r.remote, deployed, wanted); err != nil {
			o.fail(err)
		}
		return o, ctx.Err()
	}
	if o.Changes, err = compare(o.Cluster, deployed, wanted); err != nil {
		return o, err
	}
	settings, err := compareSettings(deployed, r.bundle.Plan(summaries(deployed), canHost))
	o.Changes = append(o.Changes, settings...)
	return o, err
}
