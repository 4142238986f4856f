package app

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/kubeclient"
)

const (
	discoveryTimeout = 10 * time.Second
	discoveryRetry   = time.Second
	backgroundRetry  = time.Minute
)

// Require returns an error that says what to install if the cluster lacks one of
// the resources. Like Serves, it waits for a server that cannot be reached.
func (s *Service) Require(ctx context.Context, cluster *kubeclient.Cluster, resources ...schema.GroupVersionResource) error {
	for _, resource := range resources {
		if served, err := s.Serves(ctx, cluster, resource); err != nil {
			return err
		} else if !served {
			return notServed(cluster, resource)
		}
	}
	return nil
}

// Expect is Require for a server that the service must outlast: it only logs what to
// install, once the server answers.
func (s *Service) Expect(cluster *kubeclient.Cluster, resource schema.GroupVersionResource) {
	s.Go(func(ctx context.Context) {
		untilAnswered(ctx, func(ctx context.Context) error {
			served, err := Served(ctx, cluster, resource)
			if err == nil && !served {
				slog.Error(notServed(cluster, resource).Error())
			}
			return err
		})
	})
}

// untilAnswered asks in the background, where nothing waits for the answer.
func untilAnswered(ctx context.Context, ask func(context.Context) error) {
	for ask(ctx) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(backgroundRetry):
		}
	}
}

func notServed(cluster *kubeclient.Cluster, resource schema.GroupVersionResource) error {
	return fmt.Errorf("the %s cluster at %s does not serve %s at %s: install its CRD, which the pennant-crds chart has",
		cluster.Name, cluster.Config.Host, resource.GroupResource(), resource.Version)
}

// Serves reports whether the cluster has a resource. It retries until the server
// answers or ctx ends, and meanwhile /readyz says why.
func (s *Service) Serves(ctx context.Context, cluster *kubeclient.Cluster, resource schema.GroupVersionResource) (bool, error) {
	for failures := 0; ; failures++ {
		served, err := Served(ctx, cluster, resource)
		if err == nil {
			return served, nil
		}
		s.setNotReady(err)
		if failures == 0 && ctx.Err() == nil {
			slog.Warn("waiting for an API server", "error", err)
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(discoveryRetry):
		}
	}
}

// Served asks once whether the cluster has a resource. It does not take a starting
// server's word that a CRD is missing.
func Served(ctx context.Context, cluster *kubeclient.Cluster, resource schema.GroupVersionResource) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	if served, err := cluster.Serves(ctx, resource); served || err != nil {
		return served, err
	}
	err := cluster.Kube.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	if apierrors.IsInternalError(err) {
		return false, fmt.Errorf("the %s cluster at %s is not ready", cluster.Name, cluster.Config.Host)
	}
	return cluster.Serves(ctx, resource)
}

// warnOfStock catches a wrong --mode, which would mean two writers that disagree.
func (s *Service) warnOfStock(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	sign := kubeclient.ClusterManagers
	if s.Managed != nil {
		sign = kubeclient.Klusterlets
	}
	if served, _ := s.Local.Serves(ctx, sign); served { // No answer is no sign.
		slog.Warn("stock OCM seems to be installed here: if it runs, use --mode=beside-ocm", "found", sign.GroupResource().String())
	}
}
