package kubeclient

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// Credentials are what a kubeconfig, or the pod, gives to reach one server.
type Credentials struct {
	Config *rest.Config
	// Namespace is the pod's, or that of the kubeconfig's context.
	Namespace string
	// Digest changes with the kubeconfig and the certificate files that it names.
	// It leaves out a token file, which a running client rereads.
	Digest [sha256.Size]byte
}

// Load reads a kubeconfig file, or the pod's credentials if path is empty. It
// fails on credentials that could not be used, such as a half-written key.
func Load(path string) (Credentials, error) {
	digest := sha256.New()
	var credentials Credentials
	var err error
	if path == "" {
		credentials, err = loadInCluster()
	} else {
		var content []byte
		credentials, content, err = loadFile(path)
		digest.Write(content)
	}
	if err != nil {
		return Credentials{}, err
	}

	config := credentials.Config
	if err := rest.LoadTLSFiles(config); err != nil {
		return Credentials{}, err
	}
	// The client must use the very bytes that the digest covers.
	config.CAFile, config.CertFile, config.KeyFile = "", "", ""
	if _, err := rest.TLSConfigFor(config); err != nil {
		return Credentials{}, err
	}
	for _, data := range [][]byte{config.CAData, config.CertData, config.KeyData} {
		digest.Write(data)
	}
	digest.Sum(credentials.Digest[:0])
	return credentials, nil
}

func loadInCluster() (Credentials, error) {
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) {
		return Credentials{}, errors.New("not set, and this is not a pod: name a kubeconfig file")
	} else if err != nil {
		return Credentials{}, fmt.Errorf("not set, and the pod's service account cannot be read: %w", err)
	}
	namespace, err := os.ReadFile(podNamespaceFile)
	if err != nil {
		return Credentials{}, err
	}
	return Credentials{Config: config, Namespace: strings.TrimSpace(string(namespace))}, nil
}

func loadFile(path string) (Credentials, []byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Credentials{}, nil, fmt.Errorf("%w: name a kubeconfig file that can be read", err)
	}
	file, err := clientcmd.LoadFromFile(path)
	if err != nil {
		return Credentials{}, nil, fmt.Errorf("%s is not a kubeconfig: %w", path, err)
	}
	if file.Contexts[file.CurrentContext] == nil {
		return Credentials{}, nil, fmt.Errorf("%s has no context %q: set current-context to one of its contexts", path, file.CurrentContext)
	}
	if err := clientcmd.ResolveLocalPaths(file); err != nil {
		return Credentials{}, nil, fmt.Errorf("%s: %w", path, err)
	}
	// Not the deferred loader, which would fall back on the pod's own cluster.
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return Credentials{}, nil, fmt.Errorf("%s: %w", path, err)
	}
	if plugin := config.ExecProvider; plugin != nil {
		if _, err := exec.LookPath(plugin.Command); err != nil {
			return Credentials{}, nil, fmt.Errorf("%s gets its token from a program that is not here (%w): name a kubeconfig that has a token or a certificate", path, err)
		}
	}
	podNamespace, _ := os.ReadFile(podNamespaceFile) // Absent outside a pod.
	namespace := cmp.Or(strings.TrimSpace(string(podNamespace)), file.Contexts[file.CurrentContext].Namespace, "default")
	return Credentials{Config: config, Namespace: namespace}, content, nil
}
