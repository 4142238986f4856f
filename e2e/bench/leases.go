package main

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const (
	leaseCount = 20
	leaseGrace = 5 * time.Minute
	// stockLeasePoll is how often stock reads Leases. Changes that are spread over
	// one period meet every phase of it.
	stockLeasePoll = 30 * time.Second

	leaseMissing = "ManagedClusterAddOnLeaseNotFound"
	leaseRenewed = "ManagedClusterAddOnLeaseUpdated"
	leaseExpired = "ManagedClusterAddOnLeaseUpdateStopped"

	leaseAppears = "new Lease to Available, median"
	leaseExpires = "expiry to False, median"
)

// leases is one cluster whose add-ons' Leases appear, and then expire.
var leases = workload{
	name: "leases", pennant: measureLeases, stock: measureLeases, floor: measureLeasesFloor,
	targets: []target{
		{figure: leaseAppears, text: "within 50 ms", met: atMost, bound: 50},
		{figure: leaseExpires, text: "within 50 ms", met: atMost, bound: 50},
	},
}

type leaseLoad struct {
	*rig
	names  []cache.ObjectName
	seen   *observer
	period time.Duration
}

func newLeaseLoad(ctx context.Context, r *rig) (*leaseLoad, error) {
	l := &leaseLoad{rig: r, names: numbered("addon", leaseCount), period: 2 * time.Second}
	if r.ocm != nil {
		l.period = stockLeasePoll
	}
	err := each(len(l.names), func(i int) error { return r.createAddon(ctx, managedName, l.names[i].Name) })
	if err == nil {
		l.seen, err = r.observeAddons(ctx)
	}
	return l, err
}

func measureLeases(ctx context.Context, r *rig) error {
	if _, err := r.startAgents(ctx); err != nil {
		return err
	}
	l, err := newLeaseLoad(ctx, r)
	if err != nil {
		return err
	}
	if _, err := l.seen.await(ctx, leaseMissing, len(l.names)); err != nil {
		return err
	}
	if err := l.measure(ctx, leaseAppears, leaseRenewed, 0, func(name string) error { return l.createLease(ctx, name) }); err != nil {
		return err
	}
	// Each Lease is set back so far that its grace ends a moment later.
	const notice = time.Second
	return l.measure(ctx, leaseExpires, leaseExpired, notice, func(name string) error {
		renewed := time.Now().Add(notice - leaseGrace + time.Microsecond).UTC().Format(metav1.RFC3339Micro)
		patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, renewed)
		_, err := r.managed.Kube.CoordinationV1().Leases(addonNamespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

func measureLeasesFloor(ctx context.Context, r *rig) error {
	if err := r.startManaged(ctx); err != nil {
		return err
	}
	l, err := newLeaseLoad(ctx, r)
	if err != nil {
		return err
	}
	err = l.measure(ctx, leaseAppears, leaseRenewed, 0, func(name string) error {
		if err := l.createLease(ctx, name); err != nil {
			return err
		}
		return r.setAddon(ctx, managedName, name, metav1.ConditionTrue, leaseRenewed)
	})
	if err != nil {
		return err
	}
	return l.measure(ctx, leaseExpires, leaseExpired, 0, func(name string) error {
		return r.setAddon(ctx, managedName, name, metav1.ConditionFalse, leaseExpired)
	})
}

// measure times a change to each Lease that takes effect after notice.
func (l *leaseLoad) measure(ctx context.Context, figure, reason string, notice time.Duration, change func(name string) error) error {
	starts, err := spread(ctx, l.names, l.period, change)
	if err != nil {
		return err
	}
	for name, start := range starts {
		starts[name] = start.Add(notice)
	}
	delays, err := l.seen.delays(ctx, reason, starts)
	if err == nil {
		l.record(figure, milliseconds(percentile(delays, 50)))
		l.logf("the slowest took %s", milliseconds(percentile(delays, 100)))
	}
	return err
}

func (l *leaseLoad) createLease(ctx context.Context, name string) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}}
	_, err := l.managed.Kube.CoordinationV1().Leases(addonNamespace).Create(ctx, lease, metav1.CreateOptions{})
	return err
}
