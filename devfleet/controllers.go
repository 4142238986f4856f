package devfleet

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"pennant.dev/pennant/devfleet/process"
)

// Controller is one of kube-controller-manager's controllers, by the name that
// its --controllers flag takes.
type Controller string

// The controllers that tests most often need.
const (
	GarbageCollector       Controller = "garbage-collector-controller"
	NamespaceController    Controller = "namespace-controller"
	ClusterRoleAggregation Controller = "clusterrole-aggregation-controller"
	ServiceAccountTokens   Controller = "serviceaccount-token-controller"
	TTLAfterFinished       Controller = "ttl-after-finished-controller"
)

// StartControllers runs the real kube-controller-manager against the server,
// with only the given controllers, until it is killed or the fleet closes.
//
// The garbage collector looks for new kinds every 30 seconds, so install CRDs
// before it starts.
func (s *Server) StartControllers(ctx context.Context, controllers ...Controller) (*process.Process, error) {
	path, err := s.fleet.controllerManager()
	if err != nil {
		return nil, err
	}
	dir, err := s.fleet.newDir("controllers@" + s.Name)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(controllers))
	for i, controller := range controllers {
		names[i] = string(controller)
	}
	p, err := process.Command{Path: path, LogFile: filepath.Join(dir, "log"), Args: []string{
		"--kubeconfig=" + s.Kubeconfig,
		"--controllers=" + strings.Join(names, ","),
		"--service-account-private-key-file=" + filepath.Join(filepath.Dir(s.Kubeconfig), signingKeyFile),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=500",
		"--kube-api-burst=500",
		"--v=1",
	}}.Start()
	if err != nil {
		return nil, fmt.Errorf("starting the controllers of %s: %w", s.Name, err)
	}
	s.fleet.onClose(p.Kill)
	err = awaitReady(ctx, p, func(context.Context) error {
		logs := p.Logs()
		for _, name := range names {
			if !strings.Contains(logs, fmt.Sprintf(`"Started controller" controller=%q`, name)) {
				return fmt.Errorf("%s has not started", name)
			}
		}
		return nil
	})
	if err != nil {
		p.Kill()
		return nil, fmt.Errorf("starting the controllers of %s: %w", s.Name, err)
	}
	return p, nil
}

// controllerManager returns the kube-controller-manager that came with the
// fleet's kube-apiserver.
func (f *Fleet) controllerManager() (string, error) {
	apiServer, err := filepath.EvalSymlinks(f.apiServer)
	if err != nil {
		return "", err
	}
	path, err := exec.LookPath(filepath.Join(filepath.Dir(apiServer), "kube-controller-manager"))
	if err != nil {
		return "", fmt.Errorf("found no kube-controller-manager beside kube-apiserver; conda-forge's kubernetes-server has both, and devfleet installs it if micromamba is on the PATH: %w", err)
	}
	return path, nil
}
