package node

import "fmt"

const (
	name   = "node"
	bridge = "pods0"
	nodeIP = "10.88.0.1"
	// serviceIP is the first of devfleet's service addresses, which pods are told
	// is the API server's. The server listens there itself, so no kube-proxy is needed.
	serviceIP = "10.96.0.1"

	stateDir = "/run/node"
	socket   = stateDir + "/containerd.sock"
)

var network = [][]string{
	{"link", "set", "lo", "up"},
	// With no address of its own, a bridge takes one from its ports, and changes it as pods come and go.
	{"link", "add", bridge, "address", "02:00:00:00:00:01", "type", "bridge"},
	{"address", "add", nodeIP + "/24", "dev", bridge},
	{"address", "add", serviceIP + "/32", "dev", bridge},
	{"link", "set", bridge, "up"},
}

const cniConfig = `{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [{
    "type": "bridge",
    "bridge": "` + bridge + `",
    "ipam": {
      "type": "host-local",
      "ranges": [[{"subnet": "10.88.0.0/24", "gateway": "` + nodeIP + `"}]],
      "routes": [{"dst": "` + serviceIP + `/32", "gw": "` + nodeIP + `"}]
    }
  }]
}`

func containerdConfig(sandboxImage, cniPlugins string) string {
	return fmt.Sprintf(`version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[grpc]
address = %q

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = %q
conf_dir = %q
`, socket, sandboxImage, cniPlugins, stateDir)
}

// kubeletConfig turns off all that would change the host, and all eviction: how
// full the host is must not decide a test.
const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://` + socket + `
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: ` + stateDir + `/volume-plugins
featureGates:
  KubeletInUserNamespace: true
evictionHard:
  memory.available: "0%"
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
`
