// Package node runs a Kubernetes cluster of one real node: the API server,
// controller manager, scheduler, kubelet and containerd. The script "install"
// gets those programs, and the caller must run inside the script "contain".
package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
)

// Cluster is the running cluster. It ends with the process that started it.
type Cluster struct {
	*devfleet.Server
	daemons map[string]*process.Process
}

// Start starts the cluster with the given image archives loaded, and waits until
// it can run pods. The sandbox image must be among them, and must sleep when run.
func Start(ctx context.Context, sandboxImage string, archives []string) (*Cluster, error) {
	if os.Getenv("PENNANT_PODS_CONTAINED") == "" {
		return nil, errors.New("refusing to start a node on the host itself: use make test-pods")
	}
	for _, args := range network {
		if err := run(ctx, "ip", args...); err != nil {
			return nil, err
		}
	}
	address := netip.AddrPortFrom(netip.MustParseAddr(serviceIP), 443)
	fleet, err := devfleet.Start(devfleet.Options{Root: os.TempDir(), Addresses: []netip.Addr{address.Addr()}})
	if err != nil {
		return nil, err
	}
	server, err := fleet.StartServer(ctx, devfleet.ServerOptions{Name: "cluster", PodAddress: address})
	if err != nil {
		return nil, err
	}

	c := &Cluster{Server: server, daemons: map[string]*process.Process{}}
	if err := c.writeConfig(sandboxImage); err != nil {
		return nil, err
	}
	if err := c.startRuntime(ctx, archives); err != nil {
		return nil, err
	}
	if err := c.startKubernetes(); err != nil {
		return nil, err
	}
	return c, c.await(ctx, c.checkReady)
}

func (c *Cluster) writeConfig(sandboxImage string) error {
	plugin, err := exec.LookPath("host-local")
	if err != nil {
		return err
	}
	err = os.MkdirAll(stateDir, 0o700)
	for file, content := range map[string]string{
		"ca.crt":          string(c.Admin.CA),
		"containerd.toml": containerdConfig(sandboxImage, filepath.Dir(plugin)),
		"kubelet.yaml":    kubeletConfig,
		"pods.conflist":   cniConfig,
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(stateDir, file), []byte(content), 0o600))
	}
	return err
}

func (c *Cluster) startRuntime(ctx context.Context, archives []string) error {
	if err := c.start("containerd", "--config="+stateDir+"/containerd.toml"); err != nil {
		return err
	}
	if err := c.await(ctx, func(ctx context.Context) error { return ctr(ctx, "version") }); err != nil {
		return err
	}
	for _, archive := range archives {
		if err := c.Import(ctx, archive); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) startKubernetes() error {
	kubeconfig := "--kubeconfig=" + c.Kubeconfig
	return errors.Join(
		c.start("kube-controller-manager", kubeconfig, "--leader-elect=false", "--secure-port=0", "--root-ca-file="+stateDir+"/ca.crt",
			"--flex-volume-plugin-dir="+stateDir+"/volume-plugins",
			// A busy machine must not pass for a lost node, which would turn every pod unready.
			"--node-monitor-grace-period=1h"),
		c.start("kube-scheduler", kubeconfig, "--leader-elect=false", "--secure-port=0"),
		c.start("kubelet", kubeconfig, "--config="+stateDir+"/kubelet.yaml", "--hostname-override="+name, "--node-ip="+nodeIP),
	)
}

func (c *Cluster) checkReady(ctx context.Context) error {
	node, err := c.Kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// A node is registered with a taint, which is lifted once it is Ready.
	if len(node.Spec.Taints) > 0 {
		return fmt.Errorf("the node has taints %v and conditions %v", node.Spec.Taints, node.Status.Conditions)
	}
	_, err = c.Kube.CoreV1().ServiceAccounts(corev1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err
}

func (c *Cluster) start(program string, args ...string) error {
	p, err := process.Command{Path: program, Args: args, LogFile: filepath.Join(stateDir, program+".log")}.Start()
	if err != nil {
		return fmt.Errorf("starting %s: %w", program, err)
	}
	c.daemons[program] = p
	return nil
}

// await waits for a check to pass, and gives up at once if a daemon ends.
func (c *Cluster) await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := devfleet.Until(ctx, func(ctx context.Context) error {
		for _, daemon := range c.daemons {
			if err := daemon.Check(); err != nil {
				cancel(err)
			}
		}
		return check(ctx)
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, c.Describe(context.WithoutCancel(ctx)))
	}
	return nil
}

// Import loads an image archive.
func (c *Cluster) Import(ctx context.Context, archive string) error {
	return ctr(ctx, "images", "import", archive)
}

// Tag gives a loaded image a further name.
func (c *Cluster) Tag(ctx context.Context, image, alias string) error {
	return ctr(ctx, "images", "tag", "--force", image, alias)
}

func ctr(ctx context.Context, args ...string) error {
	return run(ctx, "ctr", append([]string{"--address", socket, "--namespace", "k8s.io"}, args...)...)
}

func run(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, output)
	}
	return nil
}
