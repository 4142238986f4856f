package shard

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	retryInterval = 500 * time.Millisecond
	leaveTimeout  = 5 * time.Second
)

// Run joins the group and renews the Lease until ctx ends. Then it deletes the
// Lease, which hands this replica's keys over at once.
func (m *Member) Run(ctx context.Context) {
	defer m.leave(ctx)
	if !m.awaitRoster(ctx) {
		return
	}
	m.prepare(ctx)
	var lease *coordinationv1.Lease
	var caughtUp <-chan struct{} // Nil unless the process is catching up.
	for last := time.Now(); ctx.Err() == nil; {
		now := time.Now()
		if frozen := now.Sub(last) >= leaseDuration; frozen && m.catchUp != nil {
			slog.Warn("this replica stood still for longer than its Lease, so it lists again before it rejoins", "replica", m.id)
			caughtUp = m.catchUp(ctx)
		}
		last = now

		pause := retryInterval
		if caughtUp == nil {
			if lease = m.renewOnce(ctx, lease, now); lease != nil {
				pause = RenewInterval
			}
		}
		select {
		case <-ctx.Done():
		case <-caughtUp:
			caughtUp = nil
		case <-m.news:
		case <-time.After(pause):
		}
	}
}

// OnWaking sets how a process that was frozen catches up. It rejoins only once the
// channel is closed, or it could lay an old input over what another replica wrote.
// Call it before the member is run.
func (m *Member) OnWaking(catchUp func(context.Context) <-chan struct{}) { m.catchUp = catchUp }

// awaitRoster keeps a replica that could never see its own Lease from being given keys.
// Meanwhile it takes itself to be alone, for the controllers that report that outage.
func (m *Member) awaitRoster(ctx context.Context) bool {
	select {
	case <-m.Roster.Leases.Synced():
		return true
	default:
	}
	m.mu.Lock()
	m.publish(state{view: View{Self: m.id, Members: []string{m.id}, Share: m.View().Share}})
	m.mu.Unlock()
	select {
	case <-m.Roster.Leases.Synced():
		return true
	case <-ctx.Done():
		return false
	}
}

// renewOnce returns nil after a failure. The renewal bears the time at which the process
// was last known not to have been frozen, so one that is sent after a freeze is overdue.
func (m *Member) renewOnce(ctx context.Context, lease *coordinationv1.Lease, now time.Time) *coordinationv1.Lease {
	lease, err := m.renew(ctx, lease, now)
	if err == nil {
		m.failed.Store(nil)
		m.sweep(ctx)
		return lease
	}
	if err = fmt.Errorf("renewing the Lease %s: %w", m.id, err); ctx.Err() == nil && m.failed.Swap(&err) == nil {
		slog.Warn("cannot renew this replica's Lease, retrying", "error", err)
	}
	return nil
}

// renew writes the Lease, first reading it if the last write left it in doubt.
func (m *Member) renew(ctx context.Context, lease *coordinationv1.Lease, now time.Time) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, overdueAfter-RenewInterval)
	defer cancel()
	if lease == nil {
		var err error
		lease, err = m.leases.Get(ctx, m.id, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return m.leases.Create(ctx, m.renewed(metav1.ObjectMeta{Name: m.id}, now), metav1.CreateOptions{})
		} else if err != nil {
			return nil, err
		}
	}
	return m.leases.Update(ctx, m.renewed(lease.ObjectMeta, now), metav1.UpdateOptions{})
}

func (m *Member) renewed(metadata metav1.ObjectMeta, now time.Time) *coordinationv1.Lease {
	m.mu.Lock()
	metadata.Labels, metadata.Annotations = m.group.labels(), m.standing.annotations()
	m.mu.Unlock()
	for _, ability := range m.abilities {
		metadata.Labels[abilityPrefix+ability] = "true"
	}
	return &coordinationv1.Lease{ObjectMeta: metadata, Spec: coordinationv1.LeaseSpec{
		HolderIdentity:       &m.id,
		LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
		RenewTime:            new(metav1.NewMicroTime(now)),
	}}
}

// sweep deletes the Leases of replicas that died. The next one retries a failure.
func (m *Member) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	abandoned := m.Roster.abandoned(m.state.Load().confirmed)
	for _, lease := range m.Roster.Leases.List() {
		if lease.Name == m.id || !slices.Contains(abandoned, lease.Name) {
			continue
		}
		err := m.leases.Delete(ctx, lease.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &lease.UID, ResourceVersion: &lease.ResourceVersion},
		})
		if err != nil {
			slog.Debug("an expired Lease was not deleted", "lease", lease.Name, "error", err)
		}
	}
}

func (m *Member) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	if err := m.leases.Delete(ctx, m.id, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		slog.Warn("cannot delete this replica's Lease, so its keys move when it expires", "error", err)
	}
}
