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
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/layout"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// job is a chart and its values for one cluster.
type job struct {
	in      source.Input
	spec    v1alpha1.AddOnChartSpec
	archive store.Archive
	release render.Release
	mirrors []addonv1alpha1.ImageMirror
	// pods is nil if the AddOnDeploymentConfig asks nothing of them.
	pods     *v1alpha1.PodSettings
	tailored Tailored
	values   layers
	// remembered says that the cluster's agent keeps a memo of each revision.
	remembered bool
}

func (s *Source) prepare(ctx context.Context, in source.Input) (j *job, err error) {
	named, _ := in.Configs.First(v1alpha1.AddOnCharts.GroupResource())
	chart := &v1alpha1.AddOnChart{}
	if err := named.Decode(chart); err != nil {
		return nil, source.Permanent(err)
	}
	j = &job{in: in, spec: chart.Spec, remembered: !s.hub.StockAgents && !s.previews()}
	if s.hub.StockAgents && j.spec.RenderOn != v1alpha1.OnCluster {
		// The klusterlet's roles let its agent update CRDs, but not patch them.
		j.spec.ManifestConfigs = append(j.spec.ManifestConfigs, workv1.ManifestConfigOption{
			ResourceIdentifier: workv1.ResourceIdentifier{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: "*"},
			UpdateStrategy:     &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeUpdate},
		})
	}
	if j.archive, err = s.archive(ctx, chart); err != nil {
		return nil, err
	}
	settings, err := in.Configs.Deployment()
	if err != nil {
		return nil, source.Permanent(err)
	}
	j.release = render.Release{Name: cmp.Or(j.spec.ReleaseName, in.AddOn.Name), Namespace: namespaceOf(j.spec, settings, in.AddOn)}
	if j.spec.ServiceAccountName != "" && j.release.Namespace != j.spec.Namespace {
		// The account of that name in another namespace may have other rights.
		return nil, source.Permanent(fmt.Errorf("serviceAccountName binds the release to the namespace %s, but the add-on or its AddOnDeploymentConfig names %s",
			j.spec.Namespace, j.release.Namespace))
	}
	if j.mirrors, err = config.Mirrors(settings, in.Cluster); err != nil {
		return nil, source.Permanent(err)
	}
	j.pods = podSettingsOf(j.mirrors, settings.NodePlacement)
	if j.tailored, err = Tailor(j.spec, in.Cluster); err != nil {
		return nil, source.Permanent(err)
	}
	j.values, err = s.readValues(ctx, j, settings)
	return j, err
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

func (j *job) addon() types.NamespacedName {
	return types.NamespacedName{Namespace: j.in.AddOn.Namespace, Name: j.in.AddOn.Name}
}

func (j *job) hosted() bool {
	return j.in.AddOn.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey] != ""
}

// inputs is as in [store.Release]. What a cluster reports of itself is no input: it
// must not rotate a password.
func (j *job) inputs(rules store.Rules) string {
	final, _ := j.finalValues(rules)
	return digest(j.archive.Digest, j.release, final)
}

// rulesFor keeps the rules of the last revision for as long as its inputs last, so that
// no upgrade of addon-deploy changes what a cluster runs.
func (j *job) rulesFor(last store.Release) store.Rules {
	if last.Inputs == j.inputs(last.Rules) {
		return last.Rules
	}
	return store.CurrentRules
}

// request returns what to render as a revision, and its setting as in [store.Release].
func (j *job) request(release store.Release) (r render.Request, setting string, err error) {
	r = render.Request{
		Archive: j.archive.Content, Release: j.release, Cluster: render.Cluster{APIs: j.spec.APIVersions},
		Values: j.values.judged(), Generated: release.Generated, Confidential: j.values.confidential, Verbatim: release.Rules == store.FirstRules,
	}
	r.Release.Revision, r.Release.Upgrade = release.Revision, release.Upgrade
	if r.Cluster.Version, err = versionOf(j.in.Cluster); err != nil {
		return r, "", err
	}
	if r.Pods, r.Patches = j.appliedPods(), j.tailored.Patches; len(j.mirrors) > 0 && r.Pods == nil {
		r.Image = func(image string) string { return config.Mirrored(j.mirrors, image) }
	}
	final, _ := j.finalValues(release.Rules)
	if r.Final, err = j.withHostingCapabilities(final); err != nil {
		return r, "", err
	}
	setting = digest(r.Cluster.Version, r.Final, j.mirrors, j.spec.APIVersions, j.spec.SkipHooks, j.spec.StripCRDDescriptions)
	if r.Pods != nil || len(r.Patches) > 0 {
		setting = digest(setting, r.Pods, r.Patches) // Stored settings have neither.
	}
	return r, setting, nil
}

// render renders the job as the revision that l has, and notes in it what that gave.
func (j *job) render(ctx context.Context, l *lookups) (source.Output, error) {
	release := l.release
	request, setting, err := j.request(*release)
	if err != nil {
		return source.Output{}, err
	}
	l.name, l.answers, request.Lookup = j.release, map[render.Query]map[string]any{}, l.answer
	result, err := render.Render(ctx, request)
	if _, ok := errors.AsType[render.Fault](err); ok {
		return source.Output{}, source.Permanent(err)
	} else if err != nil {
		return source.Output{}, err
	}
	out, err := layout.Arrange(result, j.spec, request.Release, layout.Options{Hosted: j.hosted(), SizeLimit: j.in.WorkSizeLimit})
	if err != nil {
		return source.Output{}, source.Permanent(err)
	}
	release.Setting, release.Output, release.Generated = setting, digest(out.Objects, out.Hooks.Steps), result.Generated
	_, overruled := j.finalValues(release.Rules)
	out.Files = result.Files.Of
	out.Ignored, out.Warnings = slices.Concat(j.values.ignored, j.unplaced(out.Objects)), slices.Concat(overruled, out.Warnings, guesses(l.settle(result.Objects, out), result.Guessed))
	l.spare(&out, j.in.TakeOver)
	out.Hooks.Revision, out.Hooks.Install, out.Hooks.Start = release.ID, !release.Upgrade, release.Start
	if release.HooksRan {
		out.Hooks.Steps = slices.DeleteFunc(out.Hooks.Steps, func(step source.Step) bool { return step.Phase != source.PreDelete })
	}
	dropNamespaces(out, j.in.ClusterScoped)
	if j.remembered {
		l.remember(&out)
	}
	return out, nil
}

// dropNamespaces corrects the guess that a kind has one. It comes after the output's digest,
// as it is no new revision.
func dropNamespaces(out source.Output, kinds []schema.GroupKind) {
	objects := slices.Clone(out.Objects)
	for _, step := range out.Hooks.Steps {
		objects = append(objects, step.Objects...)
	}
	for _, object := range objects {
		if slices.Contains(kinds, object.GroupVersionKind().GroupKind()) {
			object.SetNamespace("")
		}
	}
}

func digest(parts ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts) // Only parsed JSON and API types come here.
	return hex.EncodeToString(hash.Sum(nil))
}
