package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/satoken"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/version"
)

// reloadInterval is how often credential files are reread. The kubelet replaces
// them by swapping a symbolic link, which a file watch would have to chase.
const reloadInterval = 2 * time.Second

var errCredentialsChanged = errors.New("credentials changed")

var credentialExpiry = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "pennant_credential_expiry_timestamp_seconds", Help: "When the token in a kubeconfig expires.",
}, []string{"server"})

// source is a flag that names credentials, and what it gave at start-up.
type source struct {
	flag, path string
	loaded     kubeclient.Credentials
}

// connect builds the service's clients, without contacting a server.
func (s *Service) connect(role Role, o *options) ([]source, error) {
	var sources []source
	open := func(name, flag, path string) (*kubeclient.Cluster, error) {
		credentials, err := kubeclient.Load(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		sources = append(sources, source{flag, path, credentials})
		config := credentials.Config
		if claims, expires := satoken.Parse(config.BearerToken); expires && config.BearerTokenFile == "" { // A file renews itself.
			credentialExpiry.WithLabelValues(name).Set(float64(claims.Expires.Unix()))
		}
		config.QPS, config.Burst = o.qps, cmp.Or(o.burst, int(2*o.qps))
		config.UserAgent = s.Name + "/" + version.Version + " (pennant)"
		return kubeclient.New(name, config)
	}

	localName := "local"
	switch {
	case role == Hub:
		localName = "hub"
	case role.forCluster() && o.managedKubeconfig == "":
		localName = "managed"
	}
	var err error
	if s.Local, err = open(localName, "--kubeconfig", o.kubeconfig); err != nil {
		return nil, err
	}
	switch role {
	case Hub:
		s.Hub = s.Local
	case Agent, Enroller:
		s.Managed = s.Local
		if role == Agent {
			s.Hub, err = open("hub", "--hub-kubeconfig", o.hubKubeconfig)
		}
		if err == nil && o.managedKubeconfig != "" {
			s.Managed, err = open("managed", "--managed-kubeconfig", o.managedKubeconfig)
		}
	}

	s.Namespace = cmp.Or(o.namespace, sources[0].loaded.Namespace)
	group := shard.Group{Service: s.Name, Cluster: s.ClusterName}
	s.Shard = shard.NewMember(s.Local.Kube.CoordinationV1().Leases(s.Namespace), group, s.ID)
	s.notReady = errors.New("starting")
	return sources, err
}

// awaitChange returns when ctx ends, or when the sources have changed and are all
// usable. Until they are, the service carries on with what it has.
func awaitChange(ctx context.Context, sources []source) error {
	warned := false
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reloadInterval):
		}
		var changed, broken error
		for _, s := range sources {
			if now, err := kubeclient.Load(s.path); err != nil {
				broken = fmt.Errorf("%s: %w", s.flag, err)
			} else if now.Digest != s.loaded.Digest {
				changed = fmt.Errorf("%w (%s)", errCredentialsChanged, s.flag)
			}
		}
		if broken == nil && changed != nil {
			return changed
		}
		if broken != nil && !warned {
			slog.Warn("new credentials cannot be used, so the old ones stay", "error", broken)
		}
		warned = broken != nil
	}
}

// restart replaces the process with a new run of itself. New credentials may
// lead to another server, where no cache or resourceVersion of this run holds.
func restart() error {
	program, err := os.Executable()
	if err == nil {
		err = syscall.Exec(program, os.Args, os.Environ())
	}
	return fmt.Errorf("restarting for new credentials: %w", err)
}
