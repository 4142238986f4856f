package shard

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"pennant.dev/pennant/libs/informer"
)

// watcher feeds a member, called "me", the events that its watch would.
type watcher struct {
	*testing.T
	member *Member
}

func newWatcher(t *testing.T) watcher {
	return watcher{t, NewMember(coordinationclient.New(nil).Leases(""), Group{Service: "test"}, "me")}
}

func leaseOf(name string, skew time.Duration) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: coordinationv1.LeaseSpec{
		LeaseDurationSeconds: new(int32(10)), RenewTime: new(metav1.NewMicroTime(time.Now().Add(skew))),
	}}
}

func (w watcher) sees(change informer.Change[*coordinationv1.Lease]) {
	w.member.Roster.observe(change, time.Now())
	w.member.observe(change, time.Now())
}

func (w watcher) lists(name string, age time.Duration) {
	w.sees(informer.Change[*coordinationv1.Lease]{New: leaseOf(name, -age), Listed: true})
}

func (w watcher) renews(name string, skew time.Duration) {
	w.sees(informer.Change[*coordinationv1.Lease]{Old: leaseOf(name, 0), New: leaseOf(name, skew)})
}

func (w watcher) expect(active bool, members ...string) {
	w.Helper()
	if diff := cmp.Diff(View{Self: "me", Members: members, Active: active}, w.member.View()); diff != "" {
		w.Fatalf("view (-want +got):\n%s", diff)
	}
}

func TestMembership(t *testing.T) {
	for name, story := range map[string]func(watcher){
		"a dead predecessor is not waited for": func(w watcher) {
			w.lists("dead", 11*time.Second)
			w.lists("peer", 2*time.Second)
			w.expect(false)
			w.renews("me", 0)
			w.expect(true, "me", "peer")
		},
		"a peer that leaves is gone at once": func(w watcher) {
			w.renews("me", 0)
			w.renews("peer", 0)
			w.expect(true, "me", "peer")
			w.sees(informer.Change[*coordinationv1.Lease]{Old: leaseOf("peer", 0)})
			w.expect(true, "me")
		},
		"a silent peer expires, and only then is its Lease deleted": func(w watcher) {
			w.renews("peer", 0)
			for range 3 {
				time.Sleep(RenewInterval)
				w.renews("me", 0)
				w.expect(true, "me", "peer")
			}
			if abandoned := w.member.Roster.abandoned(time.Now()); abandoned != nil {
				w.Fatalf("abandoned too early: %v", abandoned)
			}
			time.Sleep(RenewInterval)
			w.renews("me", 0)
			w.expect(true, "me")
			if diff := cmp.Diff([]string{"peer"}, w.member.Roster.abandoned(time.Now())); diff != "" {
				w.Fatal(diff)
			}
		},
		"a peer with a wrong clock stays": func(w watcher) {
			for range 10 {
				w.renews("slow", -time.Hour)
				time.Sleep(RenewInterval)
				w.renews("me", 0)
				w.expect(true, "me", "slow")
			}
		},
		"in an outage it stops, keeps its view, and blames no peer": func(w watcher) {
			w.renews("peer", 0)
			w.renews("me", 0)
			time.Sleep(time.Minute)
			w.expect(false, "me", "peer")
			w.renews("me", 0)
			w.expect(true, "me", "peer")
		},
		"a renewal from before a freeze does not revive it": func(w watcher) {
			w.renews("me", 0)
			time.Sleep(time.Minute)
			w.renews("me", -time.Minute)
			w.expect(false, "me")
		},
		"subscribers hear of a lapse and of the return": func(w watcher) {
			heard := make(chan bool, 3)
			w.member.OnChange(func(_, after View) { heard <- after.Active })
			w.renews("me", 0)
			time.Sleep(time.Minute)
			w.renews("me", 0)
			if diff := cmp.Diff([]bool{true, false, true}, []bool{<-heard, <-heard, <-heard}); diff != "" {
				w.Fatal(diff)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { story(newWatcher(t)) })
		})
	}
}
