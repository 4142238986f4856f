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
	leaveTimeout  = 2 * time.Second
	// catchUpTime lets a process that was frozen read what waits in its watches.
	// Rejoining first, it could lay an old input over what another replica wrote.
	catchUpTime = 2 * time.Second
)

// Run joins the group and renews the Lease until ctx ends. Then it deletes the
// Lease, which hands this replica's keys over at once.
func (m *Member) Run(ctx context.Context) {
	defer m.leave(ctx)
	var lease *coordinationv1.Lease
	for {
		var err error
		began, pause := time.Now(), RenewInterval
		if lease, err = m.renew(ctx, lease); err == nil {
			m.failed.Store(nil)
			m.sweep(ctx)
		} else if ctx.Err() == nil {
			lease, pause = nil, retryInterval
			err = fmt.Errorf("renewing the Lease %s: %w", m.id, err)
			if m.failed.Swap(&err) == nil {
				slog.Warn("cannot renew this replica's Lease, retrying", "error", err)
			}
		}
		if !sleep(ctx, pause) {
			return
		}
		if frozen := time.Since(began) >= leaseDuration; frozen && !sleep(ctx, catchUpTime) {
			return
		}
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// renew writes the Lease, first reading it if the last write left it in doubt.
func (m *Member) renew(ctx context.Context, lease *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, overdueAfter-RenewInterval)
	defer cancel()
	if lease == nil {
		var err error
		lease, err = m.leases.Get(ctx, m.id, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return m.leases.Create(ctx, m.renewed(metav1.ObjectMeta{Name: m.id}), metav1.CreateOptions{})
		} else if err != nil {
			return nil, err
		}
	}
	return m.leases.Update(ctx, m.renewed(lease.ObjectMeta), metav1.UpdateOptions{})
}

func (m *Member) renewed(metadata metav1.ObjectMeta) *coordinationv1.Lease {
	metadata.Labels = m.group.labels()
	return &coordinationv1.Lease{ObjectMeta: metadata, Spec: coordinationv1.LeaseSpec{
		HolderIdentity:       &m.id,
		LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
		RenewTime:            new(metav1.NowMicro()),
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
