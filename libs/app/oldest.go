package app

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	"k8s.io/apimachinery/pkg/util/sets"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"pennant.dev/pennant/libs/kubeclient"
)

// oldestKubernetes is the oldest that is supported, for hubs and managed clusters alike. It is
// the first with ValidatingAdmissionPolicy, on which a hub's protections rest.
var oldestKubernetes = utilversion.MajorMinor(1, 30)

// checkVersions warns of each server that is too old, once it answers. Refusing to start
// would take repairs from a cluster where they may work.
func (s *Service) checkVersions() {
	for _, cluster := range sets.New(s.Local, s.Hub, s.Managed).Delete(nil).UnsortedList() {
		s.Go(func(ctx context.Context) {
			untilAnswered(ctx, func(ctx context.Context) error {
				warning, err := tooOld(ctx, cluster)
				if warning != "" {
					slog.Warn(warning)
				}
				return err
			})
		})
	}
}

// tooOld returns "" for a server that is supported, or whose version is none that we can read.
func tooOld(ctx context.Context, cluster *kubeclient.Cluster) (warning string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	body, err := cluster.Kube.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return "", err
	}
	var info struct{ GitVersion string }
	_ = json.Unmarshal(body, &info) // Any other answer has no version.
	if found, _ := utilversion.ParseGeneric(info.GitVersion); found != nil && found.LessThan(oldestKubernetes) {
		warning = fmt.Sprintf("the %s cluster at %s runs Kubernetes %s, and the oldest that is supported is %s: upgrade it",
			cluster.Name, cluster.Config.Host, found, oldestKubernetes)
	}
	return warning, nil
}
