// Package source is the interface through which manifests reach addon-deploy.
// Implement [Source] and pass it to deployer.Main to compile in an add-on of
// your own; the deployer does the rest, from works and hooks to health.
package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/config"
)

// Source renders add-ons. Its methods are called concurrently.
type Source interface {
	// Describe says which add-ons the source renders. The answer never changes.
	Describe() Description

	// Render returns an add-on's objects for one cluster. It must not change its
	// input, and should give the same output for the same input: it is called
	// whenever a work has to be written, and after a restart unless it is [Versioned].
	//
	// An error leaves what is deployed alone, and shows in the add-on's status,
	// so it must hold no secret. It is retried with backoff, unless it is
	// [Permanent] or wraps [ErrPending].
	Render(ctx context.Context, in Input) (Output, error)
}

// Description is what the deployer needs to know of a source before it renders.
type Description struct {
	// AddOn is the name of the one add-on that the source renders. If it is
	// empty, the source renders every add-on that uses the first of Configs.
	AddOn string

	// Configs are the config kinds that the source reads. The deployer watches
	// them, and renders again when one that an add-on uses changes.
	Configs []schema.GroupVersionResource

	// FirstOnly says that the source reads only the first config of each kind. A
	// second one of the first kind is then refused, and any other gets a warning.
	FirstOnly bool
	// Health says how the add-on's Available condition is decided.
	Health Prober

	// NoRegistration promises that no output has a [Registration]. Without it, an
	// add-on that is paused is still rendered, to answer requests for certificates.
	NoRegistration bool

	// KnownAnnotationsOnly says that of an add-on's labels and annotations, the
	// output depends only on the annotations of OCM and Pennant.
	KnownAnnotationsOnly bool
	// ClusterKey returns the parts of a cluster that the output depends on. A
	// change to a cluster that leaves its key alone renders nothing. If it is
	// nil, every change that shows in [Input.Cluster] counts.
	ClusterKey func(*clusterv1.ManagedCluster) string
}

// Supports reports whether the source reads configs of a kind.
func (d Description) Supports(kind schema.GroupResource) bool {
	return slices.ContainsFunc(d.Configs, func(c schema.GroupVersionResource) bool { return c.GroupResource() == kind })
}

// Surplus judges the configs that a source with FirstOnly would not read. It
// returns a warning for each, or an error if the add-on itself is ambiguous.
func (d Description) Surplus(refs []config.Ref) (warnings []string, err error) {
	for _, ref := range refs {
		first := refs[slices.IndexFunc(refs, func(r config.Ref) bool { return r.Kind() == ref.Kind() })]
		switch {
		case !d.FirstOnly || ref == first || ref.Inherited || !d.Supports(ref.Kind()):
		case ref.Kind() == d.Configs[0].GroupResource():
			return nil, fmt.Errorf("the add-on names both %s and %s, and can be rendered from only one: remove the other", first, ref)
		default:
			warnings = append(warnings, fmt.Sprintf("%s is ignored, as %s comes first", ref, first))
		}
	}
	return warnings, nil
}

// Versioned is a source that need not render again after a restart.
type Versioned interface {
	Source
	// Version stands for all that the output depends on besides the input and the
	// program's own file. It makes no request, and gives the same answer in every
	// process. If vouched is false, the add-on is rendered whatever the version.
	Version(in Input) (version string, vouched bool)
}

// Output is an add-on, rendered for one cluster.
type Output struct {
	// Objects are the manifests, with hooks and hosting objects among them,
	// marked by OCM's annotations. Of two with one identity, the last counts.
	Objects []*unstructured.Unstructured

	// ManifestConfigs, DeleteOption and Executor go into every work.
	ManifestConfigs []workv1.ManifestConfigOption
	DeleteOption    *workv1.DeleteOption
	Executor        *workv1.ManifestWorkExecutor

	// UpdateStrategy is for the objects that ManifestConfigs give none.
	UpdateStrategy *workv1.UpdateStrategy

	// Orphan, if set, says which objects stay on the cluster when they leave the
	// add-on. It is asked about the objects of Hooks too.
	Orphan func(*unstructured.Unstructured) bool

	// Hooks run in order around the delivery and the removal of Objects.
	Hooks Hooks
	// Memo, if set, is an encoded lineage.Memo, which the cluster keeps for a hub that is lost.
	Memo string

	// Namespace is where the agent runs, and so where its Lease is. It defaults
	// to [DefaultNamespace].
	Namespace string

	// SupportsHosting lets the add-on run in hosted mode.
	SupportsHosting bool

	// Registration is nil for a source that knows nothing of hub credentials.
	Registration *Registration

	// Files, if set, names the file that an object was rendered from, for error messages.
	Files func(*unstructured.Unstructured) string

	// Warnings are shown in the add-on's status. They stop nothing.
	Warnings []string
	// Ignored are warnings of settings of the user's that have no effect. They
	// count as a problem in "kubectl pennant status".
	Ignored []string
}

// DefaultNamespace is where an agent runs if nothing says otherwise.
const DefaultNamespace = "open-cluster-management-agent-addon"

// Registration lists the hub credentials that an agent needs, if any.
type Registration struct {
	Credentials []addonv1alpha1.RegistrationSpec
}

// ErrPending is the answer of a source that is still fetching what it needs.
// Nothing is written, and nothing is retried until the source, which must be a
// deployer.Watcher, reports a change.
var ErrPending = errors.New("the source is not ready")

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that only a change of input can cure.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err is or wraps a [Permanent] error.
func IsPermanent(err error) bool {
	return errors.As(err, &permanentError{})
}

// Select returns the source of the named add-on, or nil. A source of that name
// comes first, then the first whose kind is among refs, then the first whose
// kind cma supports. cma may be nil.
func Select(sources []Source, name string, cma *addonv1alpha1.ClusterManagementAddOn, refs []config.Ref) Source {
	var supported []config.Ref
	if cma != nil {
		for _, c := range cma.Spec.SupportedConfigs {
			supported = append(supported, config.Ref{Group: c.Group, Resource: c.Resource})
		}
	}
	for _, s := range sources {
		if s.Describe().AddOn == name {
			return s
		}
	}
	for _, candidates := range [][]config.Ref{refs, supported} {
		for _, s := range sources {
			d := s.Describe()
			if d.AddOn == "" && len(d.Configs) > 0 &&
				slices.ContainsFunc(candidates, func(ref config.Ref) bool { return ref.Kind() == d.Configs[0].GroupResource() }) {
				return s
			}
		}
	}
	return nil
}
