package chart

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// An add-on moves between the two ways of rendering through a [helmrelease.Handover].
// Until chart-release has done its part, the works hold the ChartRelease beside
// whatever objects they had, which they no longer write or delete. So any work agent
// will do.

// handoverPoll is how often a move to the hub looks whether chart-release is there at all.
const handoverPoll = 15 * time.Second

// deliver renders a job in the place where its release is, or is ready to move to.
func (s *Source) deliver(ctx context.Context, j *job, last store.Release) (out source.Output, next store.Release, err error) {
	onCluster := j.spec.RenderOn == v1alpha1.OnCluster
	settled := last.Stored != nil && onCluster == (last.Cluster != nil) && (last.Cluster == nil || last.Cluster.Handover == nil)
	var now deployment
	switch next = last; {
	case settled:
	case s.previews() && onCluster:
		next.Cluster = &store.OnCluster{}
	case s.previews():
		next.Cluster = nil
	default:
		if now, err = j.deployed(ctx); err != nil {
			return out, next, err
		}
		if onCluster {
			next, err = s.moveToCluster(ctx, j, last, now)
		} else {
			next, err = s.moveToHub(ctx, j, last, now)
		}
	}
	if err != nil {
		return out, next, err
	}
	if next.Cluster == nil {
		return j.revise(ctx, next)
	}
	next.AddOn, next.Cluster = j.in.AddOn.UID, &store.OnCluster{Handover: next.Cluster.Handover}
	if out, err = s.remote(ctx, j, next.Cluster); next.Cluster.Handover != nil {
		out.Objects = append(now.objects, out.Objects...)
		out.UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}
		out.Orphan = func(object *unstructured.Unstructured) bool { return !isChartRelease(object) }
	}
	return out, next, err
}

func (s *Source) moveToCluster(ctx context.Context, j *job, last store.Release, now deployment) (store.Release, error) {
	arrived := store.Release{Cluster: &store.OnCluster{}, Stored: last.Stored}
	if len(now.objects) == 0 || last.Cluster != nil && last.Cluster.Handover == nil {
		return arrived, nil
	}
	reply, err := s.handOver(ctx, j, &last, v1alpha1.OnCluster, s.offer(j, last, now))
	if reply.Done {
		return arrived, err
	}
	return last, err
}

// offer describes what the hub has deployed. The cluster can continue the last revision
// only if it has arrived, and is what runs.
func (s *Source) offer(j *job, last store.Release, now deployment) helmrelease.Handover {
	offer := helmrelease.Handover{Revision: last.Revision, Upgrade: last.Upgrade}
	arrived := !j.in.HooksPending && slices.Contains([]string{"", last.ID}, j.in.HookRevision)
	if arrived && last.Inputs == j.inputs(last.Rules) && len(last.Unseen) == 0 {
		offer.Inputs, offer.Generated = s.input(j).Digest(), last.Generated
	}
	for _, object := range now.objects {
		offer.Objects = append(offer.Objects, render.QueryFor(object))
	}
	return offer
}

func (s *Source) moveToHub(ctx context.Context, j *job, last store.Release, now deployment) (store.Release, error) {
	if !now.mayHaveRun {
		last.Cluster = nil
		return last, nil
	}
	reply, err := s.handOver(ctx, j, &last, v1alpha1.OnHub, helmrelease.Handover{})
	switch {
	case err != nil:
	case !reply.Done:
		s.renderAt(j, time.Now().Add(handoverPoll))
	case reply.Revision == 0:
		last.Cluster = nil
	default:
		last = store.Release{
			AddOn: j.in.AddOn.UID, Revision: reply.Revision, Upgrade: true, Rules: store.CurrentRules, Standing: reply.Standing, Stored: last.Stored,
		}
		if reply.Inputs == s.input(j).Digest() {
			last.Upgrade, last.Inputs, last.Generated, last.HooksRan = reply.Upgrade, j.inputs(last.Rules), reply.Generated, true
			last.ID = revisionID(last)
		}
	}
	return last, err
}

// handOver returns the state of the record's hand-over. If it has none in that
// direction, it begins one with the offer.
func (s *Source) handOver(ctx context.Context, j *job, record *store.Release, to v1alpha1.RenderOn, offer helmrelease.Handover) (helmrelease.Handover, error) {
	if c := record.Cluster; c != nil && c.Handover != nil && c.Handover.To == to {
		if state, found, err := s.store().Handover(ctx, c.Handover); found || err != nil {
			return state, err
		}
	}
	begun, err := s.store().BeginHandover(ctx, j.addon(), to, offer)
	record.Cluster = &store.OnCluster{Handover: begun}
	return offer, err
}
