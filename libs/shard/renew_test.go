package shard

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

func TestOnlyAFreezePastTheLeaseDelaysTheNextRenewal(t *testing.T) {
	const s = time.Second
	for freeze, want := range map[time.Duration][]time.Duration{
		4 * s:  {0, 3 * s, 10 * s, 13 * s},
		20 * s: {0, 3 * s, 28 * s, 31 * s},
	} {
		synctest.Test(t, func(t *testing.T) {
			leases := &freezer{start: time.Now(), freeze: freeze}
			ctx, cancel := context.WithTimeout(t.Context(), want[len(want)-1]+s)
			defer cancel()
			NewMember(leases, Group{Service: "s"}, "a").Run(ctx)
			if diff := cmp.Diff(want, leases.sent); diff != "" {
				t.Errorf("renewals around a freeze of %v (-want +got):\n%s", freeze, diff)
			}
		})
	}
}
