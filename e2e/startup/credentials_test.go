package startup_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

func TestChangedKubeconfigTakesEffect(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	process := c.Start(t, "work-status", harness.Proxied())
	path := process.Kubeconfig("hub-kubeconfig")

	harness.Check(t, os.WriteFile(path, []byte("half: [written"), 0o600))
	process.WaitLog(t, "old ones stay", "--hub-kubeconfig")
	if _, err := process.Fetch(t.Context(), "/readyz"); err != nil {
		t.Errorf("an unusable kubeconfig disturbed the service: %v", err)
	}

	moved := c.Hub.NewProxy(t)
	access := c.Identity
	access.URL = moved.URL
	harness.Check(t, access.WriteKubeconfig(path))
	harness.Eventually(t, func() error {
		if moved.Count(proxy.Watches, proxy.Resource("manifestworks")) == 0 {
			return errors.New("no watch of works at the new address")
		}
		return nil
	})
	process.HubProxy.Cut()
	process.WaitReady(t)
}

func TestChangedCredentialFileTakesEffect(t *testing.T) {
	t.Parallel()
	otherCA, _, err := cert.GenerateSelfSignedCertKey("other", nil, nil)
	harness.Check(t, err)
	for file, bad := range map[string]struct{ content, complaint string }{
		"token":  {"revoked", "Unauthorized"},
		"ca.crt": {string(otherCA), "certificate"},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			c, dir := harness.NewCluster(t), t.TempDir()
			good := map[string]string{"token": c.Identity.Token, "ca.crt": string(c.Identity.CA)}
			write := func(file, content string) {
				harness.Check(t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
			}
			for file, content := range good {
				write(file, content)
			}
			write(file, bad.content)

			config := c.Identity.Kubeconfig()
			cluster, user := config.Clusters[config.CurrentContext], config.AuthInfos[config.CurrentContext]
			cluster.CertificateAuthorityData, cluster.CertificateAuthority = nil, "ca.crt"
			user.Token, user.TokenFile = "", "token"
			kubeconfig := filepath.Join(dir, "kubeconfig")
			harness.Check(t, clientcmd.WriteToFile(config, kubeconfig))

			process := c.Start(t, "work-status", harness.NoWait(), harness.Args("--hub-kubeconfig="+kubeconfig))
			waitNotReady(t, process, bad.complaint)
			write(file, good[file])
			process.WaitReady(t)
			if strings.Contains(process.Logs(), c.Identity.Token) {
				t.Error("the token is in the log")
			}
		})
	}
}
