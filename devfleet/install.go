package devfleet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	apiServerVersion = "1.34.3"
	// envtest publishes only some patch releases.
	envtestVersion = "1.34.1"
	setupEnvtest   = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"
)

// InstallTools fetches what a fleet would on first use, for a program that is
// about to lose its network.
func InstallTools() error {
	root, err := findRoot()
	if err != nil {
		return err
	}
	if _, err := findAPIServer(os.Stderr); err != nil {
		return err
	}
	_, err = newCharts(root, os.Stderr).helm()
	return err
}

// findAPIServer returns the path of a kube-apiserver, and installs one if the
// machine has none.
func findAPIServer(progress io.Writer) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		path, err := exec.LookPath(filepath.Join(assets, "kube-apiserver"))
		if err != nil {
			return "", fmt.Errorf("KUBEBUILDER_ASSETS names a folder without a kube-apiserver; correct or unset it: %w", err)
		}
		return path, nil
	}
	if path, err := exec.LookPath("kube-apiserver"); err == nil {
		return path, nil
	}
	path, err := installAPIServer(progress)
	if err != nil {
		return "", fmt.Errorf("installing kube-apiserver (or put one on PATH, or in KUBEBUILDER_ASSETS): %w", err)
	}
	return path, nil
}

// installAPIServer uses the same cache and locks as hack/tool.
func installAPIServer(progress io.Writer) (string, error) {
	cache := os.Getenv("PENNANT_CACHE")
	if cache == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		cache = filepath.Join(userCache, "pennant")
	}
	version, install := apiServerVersion, installWithMicromamba
	if _, err := exec.LookPath("micromamba"); err != nil {
		version, install = envtestVersion, installWithEnvtest
	}
	dir := filepath.Join(cache, "kube-apiserver-"+version)
	unlock, err := lock(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer unlock()

	// The link is made last, so an interrupted install is never taken for done.
	link := filepath.Join(dir, "kube-apiserver")
	if _, err := os.Stat(link); err == nil {
		return link, nil
	}
	fmt.Fprintf(progress, "Installing kube-apiserver %s into %s\n", version, dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	bin, err := install(dir, progress)
	if err != nil {
		return "", err
	}
	path, err := exec.LookPath(filepath.Join(bin, "kube-apiserver"))
	if err != nil {
		return "", err
	}
	return link, os.Symlink(path, link)
}

func installWithMicromamba(dir string, progress io.Writer) (bin string, err error) {
	_, err = output(exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", dir,
		"--channel", "conda-forge", "kubernetes-server="+apiServerVersion), progress)
	return filepath.Join(dir, "bin"), err
}

func installWithEnvtest(dir string, progress io.Writer) (bin string, err error) {
	cmd := exec.Command("go", "run", setupEnvtest, "use", envtestVersion, "--bin-dir", dir, "--print", "path")
	cmd.Env = append(os.Environ(), "GOWORK=off")
	return output(cmd, progress)
}

// output runs a tool and returns what it printed. Its standard error goes to
// progress, and into the error if it fails.
func output(cmd *exec.Cmd, progress io.Writer) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = io.MultiWriter(&stderr, progress)
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(stdout)), nil
}
