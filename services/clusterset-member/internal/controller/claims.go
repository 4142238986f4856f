package controller

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/clusterset-member/internal/local"
	"pennant.dev/pennant/services/clusterset-member/internal/membership"
)

// claimPatience is how long a first list of claims may fail before the status says so.
const claimPatience = 15 * time.Second

// claimWatch runs only while a ClusterSet needs claims. Most clusters have no
// such CRD, and a watch that stayed on would poll for it.
type claimWatch struct {
	cache     *informer.Cache[*v1alpha2.ClusterClaim]
	stop      context.CancelFunc
	overdueAt time.Time
}

// readClaims reports false until it has an answer, so that a restart does not
// pass for a loss of identity. The session is notified when there is one.
func (s *session) readClaims(set *v1alpha2.ClusterSet, client *local.Claims) (claims membership.Claims, known bool) {
	if set.Spec.ClusterID != "" || set.DeletionTimestamp != nil {
		if s.claims != nil {
			s.claims.stop()
			s.claims = nil
		}
		return membership.Claims{}, true
	}
	if s.claims == nil {
		s.claims = s.watchClaims(client)
	}
	return s.claims.read()
}

func (s *session) watchClaims(client *local.Claims) *claimWatch {
	cache := informer.New(client, informer.Options[*v1alpha2.ClusterClaim]{})
	cache.OnChange(func(change informer.Change[*v1alpha2.ClusterClaim]) { s.notify(change.Observed()) })
	cache.OnHealth(func(error) { s.notify(telemetry.Because("watch of ClusterClaims")) })
	ctx, stop := context.WithCancel(s.ctx)
	go cache.Run(ctx)
	w := &claimWatch{cache: cache, stop: stop, overdueAt: time.Now().Add(claimPatience)}
	time.AfterFunc(claimPatience, func() { s.notify(telemetry.Because("deadline for ClusterClaims")) })
	return w
}

func (w *claimWatch) read() (claims membership.Claims, known bool) {
	err := w.cache.Err()
	select {
	case <-w.cache.Synced():
		err = nil // The claims last seen hold through an outage.
	default:
	}
	switch {
	case err == nil:
		return membership.Claims{Items: w.cache.List()}, true
	case apierrors.IsNotFound(err):
		return membership.Claims{Err: errors.New("their CRD is not installed")}, true
	case apierrors.IsForbidden(err):
		return membership.Claims{Err: errors.New("this service is forbidden to list them")}, true
	case !time.Now().Before(w.overdueAt):
		return membership.Claims{Err: err}, true
	}
	return membership.Claims{}, false
}
