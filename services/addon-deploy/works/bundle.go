package works

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
)

// Limits on what one add-on renders for one cluster.
const (
	// DefaultSizeLimit is the most manifest JSON that stock's webhook lets a work hold.
	DefaultSizeLimit = 512_000
	// MaxRenderedBytes bounds all manifests together.
	MaxRenderedBytes = 16 << 20
	// MaxObjects bounds their number.
	MaxObjects = 2000
)

// Options are the deployer's settings that shape works.
type Options struct {
	// SizeLimit is the most bytes of manifest JSON in one work. New objects fill a
	// work to four fifths of it, which leaves them room to grow without moving.
	// It defaults to [DefaultSizeLimit].
	SizeLimit int

	// Health is the source's prober, whose feedback the works ask for.
	Health source.Prober

	// RolloutFeedback also asks which version of a workload runs.
	RolloutFeedback bool
	// Annotations go on every work of the add-on.
	Annotations map[string]string
	// SpareUnchanged leaves older config hashes on the works whose objects have not changed.
	// Stock's add-on manager needs the new ones on every work.
	SpareUnchanged bool
}

// Bundle is a rendered add-on, checked and sorted by where each object goes.
type Bundle struct {
	addon    types.NamespacedName
	uid      types.UID
	hashes   string // The value of the config hash annotation.
	memo     string
	options  Options
	authored workv1.ManifestWorkSpec // The source's options; no manifests.
	kinds    map[schema.GroupKind]definedKind
	hosted   bool
	sides    [2]side

	strategy          *workv1.UpdateStrategy // For objects that the source gives none.
	delivery, removal Sequence
	stepConfigs       []workv1.ManifestConfigOption
}

type side struct {
	cluster       string
	deploy, hooks []manifest
}

type manifest struct {
	outline
	orphan bool
	tier   tier
	size   int
	raw    []byte
}

// NewBundle checks what a source rendered from in. The error names the object
// that cannot be delivered.
func NewBundle(in source.Input, out source.Output, options Options) (*Bundle, error) {
	if len(out.Objects) > MaxObjects {
		return nil, fmt.Errorf("the add-on has %d objects, and the limit is %d", len(out.Objects), MaxObjects)
	}
	options.SizeLimit = cmp.Or(options.SizeLimit, DefaultSizeLimit)
	hosting := in.AddOn.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]
	b := &Bundle{
		addon:    types.NamespacedName{Namespace: in.AddOn.Namespace, Name: in.AddOn.Name},
		uid:      in.AddOn.UID,
		hashes:   hashAnnotation(in),
		memo:     out.Memo,
		options:  options,
		authored: authoredOptions(out),
		strategy: defaulted(out.UpdateStrategy.DeepCopy()),
		hosted:   out.SupportsHosting && hosting != "",
		sides:    [2]side{Managed: {cluster: in.AddOn.Namespace}, Hosting: {cluster: hosting}},
	}
	total := 0
	for i, object := range out.Objects {
		if object == nil || object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
			return nil, fmt.Errorf("manifest %d of %d needs an apiVersion, a kind and a name", i+1, len(out.Objects))
		}
		size, err := b.add(object, out)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", IDOf(object), err)
		}
		if total += size; total > MaxRenderedBytes {
			return nil, fmt.Errorf("the add-on's manifests are larger than the limit of %d bytes", MaxRenderedBytes)
		}
	}
	for _, s := range b.sides {
		for i, m := range s.deploy {
			s.deploy[i].tier = b.tierOf(m.ID)
		}
		if size := sizeOf(s.hooks); size > options.SizeLimit {
			return nil, fmt.Errorf("the pre-delete hooks are %d bytes, and a work holds at most %d", size, options.SizeLimit)
		}
	}
	if err := b.addSteps(out); err != nil {
		return nil, err
	}
	return b, nil
}

// add puts an object in its list, and returns its size.
func (b *Bundle) add(object *unstructured.Unstructured, out source.Output) (int, error) {
	s := &b.sides[Managed]
	switch location := Location(object); {
	case !out.SupportsHosting, location == "", location == addonv1alpha1.HostedManifestLocationManagedValue:
	case location != addonv1alpha1.HostedManifestLocationHostingValue && location != addonv1alpha1.HostedManifestLocationNoneValue:
		return 0, fmt.Errorf("not supported manifest location: %s", location)
	case !b.hosted:
	case location == addonv1alpha1.HostedManifestLocationNoneValue:
		return 0, nil
	default:
		s = &b.sides[Hosting]
	}

	m, err := b.encode(object, out)
	if err != nil {
		return 0, err
	}
	duplicate := func(other manifest) bool { return other.ID == m.ID }
	s.deploy, s.hooks = slices.DeleteFunc(s.deploy, duplicate), slices.DeleteFunc(s.hooks, duplicate)
	if IsHook(object) {
		s.hooks = append(s.hooks, m)
	} else {
		s.deploy = append(s.deploy, m)
	}
	return m.size, nil
}

func (b *Bundle) encode(object *unstructured.Unstructured, out source.Output) (manifest, error) {
	if object.GetGenerateName() != "" && object.GetName() != "" {
		object = object.DeepCopy()
		object.SetGenerateName("") // Beside a name it has no effect, and stock's webhook refuses it.
	}
	raw, err := json.Marshal(object.Object)
	if err != nil {
		return manifest{}, err
	}
	size := SizeOf(raw)
	if size > b.options.SizeLimit {
		cure := ""
		if IDOf(object).GroupKind == crdKind {
			cure = ": drop its descriptions, as an AddOnChart does with stripCRDDescriptions"
		}
		return manifest{}, fmt.Errorf("it is %d bytes, and a work holds at most %d%s", size, b.options.SizeLimit, cure)
	}
	_, orphan := object.GetAnnotations()[addonv1alpha1.DeletionOrphanAnnotationKey]
	b.learnKind(object)
	return manifest{outline: outlineOf(raw), orphan: orphan || out.Orphan != nil && out.Orphan(object), size: size, raw: raw}, nil
}

// SizeOf returns what a manifest counts toward a work's limit. Stock's webhook measures it
// in protobuf, which adds a few bytes to the JSON.
func SizeOf(manifest []byte) int { return (&runtime.RawExtension{Raw: manifest}).Size() }

// IsHook reports whether OCM's annotation or label marks an object as a pre-delete hook.
func IsHook(object *unstructured.Unstructured) bool {
	if kind := object.GroupVersionKind().GroupKind(); kind != Job && kind != Pod {
		return false
	}
	_, annotated := object.GetAnnotations()[addonv1alpha1.AddonPreDeleteHookAnnotationKey]
	_, labelled := object.GetLabels()[addonv1alpha1.AddonPreDeleteHookAnnotationKey]
	_, legacy := object.GetLabels()[addonv1alpha1.AddonPreDeleteHookLabelKey]
	return annotated || labelled || legacy
}

func hashAnnotation(in source.Input) string {
	hashes := map[string]string{}
	for _, c := range in.Configs {
		if !c.Inherited {
			hashes[c.Key()] = c.Hash
		}
	}
	if len(hashes) == 0 {
		return ""
	}
	value, _ := json.Marshal(hashes) // A map of strings always encodes.
	return string(value)
}

func sizeOf(manifests []manifest) int {
	size := 0
	for _, m := range manifests {
		size += m.size
	}
	return size
}

// Hosted reports whether the add-on runs in hosted mode.
func (b *Bundle) Hosted() bool { return b.hosted }

// Deploys reports whether a side has objects besides hooks.
func (b *Bundle) Deploys(s Side) bool { return len(b.sides[s].deploy) > 0 }

// HasHooks reports whether a side has pre-delete hooks.
func (b *Bundle) HasHooks(s Side) bool { return len(b.sides[s].hooks) > 0 }

// Outline returns a bundle that is cheap to keep, as it has no manifests. It
// plans as b does, but the works in its plans must not be written.
func (b *Bundle) Outline() *Bundle {
	strip := func(manifests []manifest) []manifest {
		manifests = slices.Clone(manifests)
		for i := range manifests {
			manifests[i].raw = nil
		}
		return manifests
	}
	light := *b
	for i, s := range b.sides {
		light.sides[i] = side{cluster: s.cluster, deploy: strip(s.deploy), hooks: strip(s.hooks)}
	}
	for _, sequence := range []*Sequence{&light.delivery, &light.removal} {
		sequence.steps = slices.Clone(sequence.steps)
		for i, step := range sequence.steps {
			sequence.steps[i] = strip(step)
		}
	}
	return &light
}
