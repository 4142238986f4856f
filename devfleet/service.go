package devfleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"pennant.dev/pennant/devfleet/process"
)

// ServiceOptions describe one of Pennant's services, as its chart's values would.
type ServiceOptions struct {
	// Name is that of the binary in bin/ and of the chart in charts/.
	Name string
	// Program, if set, is another binary in bin/ to run with that chart's rights.
	Program string
	// Root, if set, is another built checkout to take bin/ and charts/ from.
	Root      string
	Namespace string
	// Mode is empty for a service that has none.
	Mode string
	// Cluster is the managed cluster's name, for an agent.
	Cluster string
	// Values are further chart values, as "helm --set" takes them.
	Values []string
	// Args and Env are added to the process's own.
	Args, Env []string
}

// Kubeconfigs are a service's ways to its API servers. Those it lacks are nil.
type Kubeconfigs struct {
	Local, Hub, Managed *Access
}

// Service is one replica of a service. Its files outlast a restart.
type Service struct {
	Name string
	// Dir holds its log, and a file named after each kubeconfig flag.
	Dir string

	command process.Command
	process atomic.Pointer[process.Process]
}

// Binary returns the path of a built program.
func (f *Fleet) Binary(name string) (string, error) { return binaryIn(f.Root, name) }

func binaryIn(root, name string) (string, error) {
	path := filepath.Join(root, "bin", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("bin/%s is missing: run \"make bin/%[1]s\", or \"make build\" for all services", name)
	}
	return path, nil
}

// NewService prepares a replica, which Start then runs.
func (f *Fleet) NewService(options ServiceOptions, kubeconfigs Kubeconfigs) (*Service, error) {
	binary, err := binaryIn(cmp.Or(options.Root, f.Root), cmp.Or(options.Program, options.Name))
	if err != nil {
		return nil, err
	}
	name := options.Name
	args := []string{"--http-address=127.0.0.1:0", "--log-format=json", "--namespace=" + options.Namespace}
	if options.Mode != "" {
		args = append(args, "--mode="+options.Mode)
	}
	if options.Cluster != "" {
		name += "@" + options.Cluster
		args = append(args, "--cluster-name="+options.Cluster)
	} else if kubeconfigs.Local != nil {
		name += "@" + kubeconfigs.Local.Name
	}
	dir, err := f.newDir(name)
	if err != nil {
		return nil, err
	}
	for flag, access := range map[string]*Access{
		"kubeconfig": kubeconfigs.Local, "hub-kubeconfig": kubeconfigs.Hub, "managed-kubeconfig": kubeconfigs.Managed,
	} {
		if access == nil {
			continue
		}
		path := filepath.Join(dir, flag)
		if err := access.WriteKubeconfig(path); err != nil {
			return nil, err
		}
		args = append(args, "--"+flag+"="+path)
	}
	s := &Service{Name: filepath.Base(dir), Dir: dir, command: process.Command{
		Path: binary, Args: append(args, options.Args...), Env: options.Env, LogFile: filepath.Join(dir, "log"),
	}}
	f.onClose(s.Kill)
	return s, nil
}

// Start runs the service, for the first time or after it has ended. It does not
// wait until the service is ready.
func (s *Service) Start() error {
	if p := s.Process(); p != nil && p.Running() {
		return fmt.Errorf("%s is already running", s.Name)
	}
	p, err := s.command.Start()
	if err != nil {
		return fmt.Errorf("starting %s: %w", s.Name, err)
	}
	s.process.Store(p)
	return nil
}

// Process returns the service's latest run, or nil before the first.
func (s *Service) Process() *process.Process { return s.process.Load() }

// Kill ends the service at once, if it runs.
func (s *Service) Kill() {
	if p := s.Process(); p != nil {
		p.Kill()
	}
}

// Logs returns what all of the service's runs have printed.
func (s *Service) Logs() string {
	logs, _ := os.ReadFile(s.command.LogFile) // There is none before the first run.
	return string(logs)
}

// AwaitReady waits until /readyz passes, and fails at once if the service ends.
func (s *Service) AwaitReady(ctx context.Context) error {
	err := awaitReady(ctx, s.Process(), func(ctx context.Context) error {
		_, err := s.Fetch(ctx, "/readyz")
		return err
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to be ready: %w", s.Name, err)
	}
	return nil
}

// KeepAddress makes later runs serve where this one does, as a restarted container would.
// Each is then the same replica to the others.
func (s *Service) KeepAddress() error {
	address, err := s.Address()
	s.command.Args = append(s.command.Args, "--http-address="+address)
	return err
}

// Address returns where the service serves its probes and metrics. That changes
// when the service starts again.
func (s *Service) Address() (string, error) {
	for _, line := range slices.Backward(strings.Split(s.Process().Logs(), "\n")) {
		var entry struct{ Msg, Address string }
		if strings.Contains(line, `"serving"`) && json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "serving" {
			return entry.Address, nil
		}
	}
	return "", errors.New("it has not logged its address")
}

// Fetch returns a page such as /readyz or /metrics. An answer other than 200 is
// an error that quotes the page.
func (s *Service) Fetch(ctx context.Context, path string) (string, error) {
	address, err := s.Address()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return "", err
	}
	// Each compressor that a service pools takes 0.8 MiB, which would show in the metrics that we read.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", path, response.Status, strings.TrimSpace(string(body)))
	}
	return string(body), err
}
