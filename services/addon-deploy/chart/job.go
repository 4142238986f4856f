package chart

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/engine"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/layout"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// job is a chart for one cluster, ready to render as any revision.
type job struct {
	in       source.Input
	spec     v1alpha1.AddOnChartSpec
	request  engine.Request
	warnings []string
	// inputs and setting are as in [store.Release].
	inputs, setting string
}

func (s *Source) prepare(ctx context.Context, spec v1alpha1.AddOnChartSpec, archive store.Archive, in source.Input) (*job, error) {
	j := &job{in: in, spec: spec, request: engine.Request{Archive: archive.Content, APIVersions: spec.APIVersions}}
	r := &j.request
	settings, err := in.Configs.Deployment()
	if err != nil {
		return nil, source.Permanent(err)
	}
	r.Release = engine.Release{Name: cmp.Or(spec.ReleaseName, in.AddOn.Name), Namespace: namespaceOf(spec, settings, in.AddOn)}
	if r.KubeVersion, err = versionOf(in.Cluster); err != nil {
		return nil, err
	}
	if r.Mirrors, err = config.Mirrors(settings, in.Cluster); err != nil {
		return nil, source.Permanent(err)
	}
	if err := s.readValues(ctx, j, settings); err != nil {
		return nil, err
	}
	// What a cluster reports of itself is no input: it must not rotate a password.
	j.inputs = digest(archive.Digest, r.Release, r.Final)
	if err := j.addHostingCapabilities(); err != nil {
		return nil, err
	}
	j.setting = digest(r.KubeVersion, r.Final, r.Mirrors, spec.APIVersions, spec.SkipHooks, spec.StripCRDDescriptions)
	return j, nil
}

// namespaceOf has to allow for the API server's filling in OCM's default, which
// would otherwise hide the AddOnChart's namespace.
func namespaceOf(spec v1alpha1.AddOnChartSpec, settings addonv1alpha1.AddOnDeploymentConfigSpec, addon *addonv1alpha1.ManagedClusterAddOn) string {
	for _, namespace := range []string{settings.AgentInstallNamespace, addon.Spec.InstallNamespace} {
		if namespace != "" && (namespace != source.DefaultNamespace || spec.Namespace == "") {
			return namespace
		}
	}
	return cmp.Or(spec.Namespace, source.DefaultNamespace)
}

// kubeVersion lets a cluster put nothing but a version into the templates.
var kubeVersion = regexp.MustCompile(`^v?\d{1,3}\.\d{1,3}[\w.+-]{0,64}$`)

// waiting is [source.ErrPending] with a reason.
type waiting string

func (w waiting) Error() string { return string(w) }
func (waiting) Unwrap() error   { return source.ErrPending }

func versionOf(cluster *clusterv1.ManagedCluster) (string, error) {
	version := cluster.Status.Version.Kubernetes
	if version == "" {
		return "", waiting(fmt.Sprintf("cluster %s has yet to report its Kubernetes version", cluster.Name))
	}
	if !kubeVersion.MatchString(version) {
		return "", source.Permanent(fmt.Errorf("cluster %s reports the Kubernetes version %.64q, which is not one", cluster.Name, version))
	}
	return version, nil
}

func (j *job) hosted() bool {
	return j.in.AddOn.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey] != ""
}

// render renders the job as a revision, and notes in it what that gave.
func (j *job) render(ctx context.Context, release *store.Release) (source.Output, error) {
	request := j.request
	request.Release.Revision, request.Release.Upgrade, request.Generated = release.Revision, release.Upgrade, release.Generated
	result, err := engine.Render(ctx, request)
	if _, ok := errors.AsType[engine.Fault](err); ok {
		return source.Output{}, source.Permanent(err)
	} else if err != nil {
		return source.Output{}, err
	}
	out, err := layout.Arrange(result, j.spec, request.Release, j.hosted())
	if err != nil {
		return source.Output{}, source.Permanent(err)
	}
	out.Hooks.Revision, out.Hooks.Install, out.Warnings = release.ID, !release.Upgrade, j.warnings
	release.Inputs, release.Setting, release.Output = j.inputs, j.setting, digest(out.Objects, out.Hooks.Steps)
	release.Generated = result.Generated
	return out, nil
}

func digest(parts ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts) // Only parsed JSON and API types come here.
	return hex.EncodeToString(hash.Sum(nil))
}
