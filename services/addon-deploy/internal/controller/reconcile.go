package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
)

// pass is one reconcile of one add-on.
type pass struct {
	*Controller
	claim
	status.Facts
	existing workSet
	// rendering is where Rendered came from.
	rendering *rendering

	// hooks is the condition of pre-delete hooks that run or have just ended.
	hooks *metav1.Condition
	// hooksPending is true while the add-on must wait for them.
	hooksPending bool
	// setbacks are failures that stop no later step, and are retried.
	setbacks []error
	recheck  time.Time
}

func (c *Controller) reconcile(ctx context.Context, key types.NamespacedName) (queue.Result, error) {
	if c.blind() {
		return queue.Done, nil
	}
	cma, _ := c.definitions.Get("", key.Name)
	addon, ok := c.addons.Get(key.Namespace, key.Name)
	if !ok {
		c.renders.delete(key)
		if err := errors.Join(c.unregister(ctx, key), c.removeLeftovers(ctx, key, cma)); err != nil {
			return queue.Done, err
		}
		return queue.Done, c.install(ctx, cma, key.Namespace)
	}
	claimed, ours := c.claim(addon, cma)
	if !ours || c.refusal(cma) != nil {
		c.renders.delete(key)
		return queue.Done, c.decline(ctx, addon, cma)
	}

	p := &pass{Controller: c, claim: claimed, existing: c.worksOf(key)}
	p.Facts = status.Facts{Core: c.options.Core, AddOn: addon, Source: claimed.source.Describe(), Refs: claimed.refs, Pause: pauseOf(addon, cma)}
	for _, step := range []func(context.Context) error{
		p.findClusters,
		p.render,
		p.syncMetadata, // Finalizers come before the works that they guard.
		p.register,
		p.runHooks,
		p.runSteps,
		p.deploy,
		p.report,
		p.release,
	} {
		if err := step(ctx); err != nil {
			return queue.Done, err
		}
	}
	return queue.At(p.recheck), errors.Join(p.setbacks...)
}

// decline says why we refuse an add-on, or takes that back.
func (c *Controller) decline(ctx context.Context, addon *addOn, cma *definition) error {
	_, err := c.patchAddOn.Status(ctx, addon, func(addon *addOn) {
		if err := c.refusal(cma); err != nil {
			conditions.Set(&addon.Status.Conditions, conditions.False(api.ManagedCondition, reasonClaimedByStock, err.Error()))
		} else {
			conditions.Remove(&addon.Status.Conditions, api.ManagedCondition)
		}
	})
	return err
}

// findClusters asks the hub about a cluster that the cache lacks, if its absence
// would make us delete a work or skip a hook.
func (p *pass) findClusters(ctx context.Context) error {
	p.Cluster, _ = p.clusters.Get("", p.AddOn.Namespace)
	if p.Cluster == nil && p.AddOn.DeletionTimestamp != nil && len(p.AddOn.Finalizers) > 0 {
		if err := p.confirmNoCluster(ctx, p.AddOn.Namespace); err != nil {
			return err
		}
	}
	name := p.HostingName()
	if name == "" {
		return nil
	}
	if p.Hosting, _ = p.clusters.Get("", name); p.Hosting == nil && (p.holds(cleanupFinalizer) || len(p.hostingWorks()) > 0) {
		return p.confirmNoCluster(ctx, name)
	}
	return nil
}

func (c *Controller) confirmNoCluster(ctx context.Context, name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 { // No cluster can have it.
		return nil
	}
	_, err := c.hub.Cluster.ClusterV1().ManagedClusters().Get(ctx, name, metav1.GetOptions{})
	return confirmAbsent("cluster "+name, err)
}

// report writes the add-on's status.
func (p *pass) report(ctx context.Context) error {
	p.Works = p.existing.all
	updated := p.AddOn.Status.DeepCopy()
	p.Update(updated)
	if status.MarkedLost(&p.AddOn.Status) && !status.MarkedLost(updated) && p.Cluster != nil {
		// Whoever marked the add-on may have seen the cluster's loss before we did.
		live, err := p.hub.Cluster.ClusterV1().ManagedClusters().Get(ctx, p.Cluster.Name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("reading cluster %s: %w", p.Cluster.Name, err)
		}
		if heartbeat.Lost(live) {
			return behind("cluster " + live.Name)
		}
	}
	if p.hooks != nil {
		conditions.Set(&updated.Conditions, *p.hooks)
	}
	var err error
	p.AddOn, err = p.patchAddOn.Status(ctx, p.AddOn, func(addon *addOn) { addon.Status = *updated })
	return err
}

func (p *pass) recheckAt(t time.Time) {
	if p.recheck.IsZero() || t.Before(p.recheck) {
		p.recheck = t
	}
}

// confirmAbsent takes the outcome of a live read of an object that a cache lacks.
func confirmAbsent(object string, err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("reading %s: %w", object, err)
	}
	return behind(object)
}

// behind is a conflict, which the queue retries without complaint.
func behind(object string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Reason: metav1.StatusReasonConflict, Message: "the cache has yet to catch up on " + object,
	}}
}
