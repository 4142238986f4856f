package shard

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

// freezer notes when each renewal is sent, and holds the second as SIGSTOP would.
type freezer struct {
	coordinationclient.LeaseInterface
	start  time.Time
	freeze time.Duration
	sent   []time.Duration
}

func (*freezer) Get(context.Context, string, metav1.GetOptions) (*coordinationv1.Lease, error) {
	return &coordinationv1.Lease{}, nil
}

func (f *freezer) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	if f.sent = append(f.sent, time.Since(f.start)); len(f.sent) == 2 {
		time.Sleep(f.freeze)
	}
	return lease, nil
}

func (*freezer) Delete(context.Context, string, metav1.DeleteOptions) error { return nil }

func (*freezer) List(context.Context, metav1.ListOptions) (*coordinationv1.LeaseList, error) {
	return &coordinationv1.LeaseList{}, nil
}

func (*freezer) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents != nil {
		return nil, errors.New("list instead")
	}
	return watch.NewFake(), nil
}

func TestAfterAFreezePastTheLeaseARenewalWaitsForTheCaches(t *testing.T) {
	const s = time.Second
	for _, test := range []struct {
		freeze, listing time.Duration
		want            []time.Duration
	}{
		{4 * s, s, []time.Duration{0, 3 * s, 10 * s, 13 * s}},
		{20 * s, s, []time.Duration{0, 3 * s, 27 * s, 30 * s}},
		{20 * s, 60 * s, []time.Duration{0, 3 * s, 86 * s, 89 * s}},
	} {
		synctest.Test(t, func(t *testing.T) {
			leases := &freezer{start: time.Now(), freeze: test.freeze}
			ctx, cancel := context.WithTimeout(t.Context(), test.want[len(test.want)-1]+s)
			defer cancel()
			m := NewMember(leases, Group{Service: "s"}, "a")
			m.OnWaking(func(context.Context) <-chan struct{} {
				listed := make(chan struct{})
				time.AfterFunc(test.listing, func() { close(listed) })
				return listed
			})
			go m.Roster.Leases.Run(ctx)
			m.Run(ctx)
			if diff := cmp.Diff(test.want, leases.sent); diff != "" {
				t.Errorf("renewals around a freeze of %v (-want +got):\n%s", test.freeze, diff)
			}
		})
	}
}
