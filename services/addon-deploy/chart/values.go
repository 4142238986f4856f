package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// valuesAnnotation is OCM's, on a ManagedClusterAddOn.
const valuesAnnotation = "addon.open-cluster-management.io/values"

// values has no shape but that of JSON.
type values = map[string]any

// layers are the values that the user gives, in rising precedence. Maps merge deeply,
// and lists replace.
type layers struct {
	// own are from the AddOnChart, configured from the AddOnDeploymentConfig, and
	// annotated from the add-on.
	own, configured, annotated values
	// named are all of those one by one.
	named []named
	// confidential says that some are from a Secret.
	confidential bool
	// optional says of each optional object of values, as Kind/name, whether it exists.
	optional map[string]bool
	// unusable says what is wrong with an object of values.
	unusable error
	// ignored tells of values that do not count.
	ignored []string
}

func merge(layers ...values) values {
	merged := values{}
	for _, layer := range layers {
		merged = loader.MergeMaps(merged, layer)
	}
	return merged
}

func (l layers) given() values { return merge(l.own, l.configured, l.annotated) }

// judged are the values that the chart's schema must know.
func (l layers) judged() values { return merge(l.own, l.annotated) }

// onlyConfigured names, with dots, what is given and is not judged.
func (l layers) onlyConfigured() (paths []string) {
	judged := l.judged()
	for key := range l.configured {
		if _, own := judged[key]; !own {
			paths = append(paths, key)
		}
	}
	if ownGlobal, ok := judged["global"].(values); ok {
		global, _ := l.configured["global"].(values)
		for key := range global {
			if _, own := ownGlobal[key]; !own {
				paths = append(paths, "global."+key)
			}
		}
	}
	slices.Sort(paths)
	return paths
}

func (s *Source) readValues(ctx context.Context, j *job, settings addonv1alpha1.AddOnDeploymentConfigSpec) (l layers, err error) {
	l.optional = map[string]bool{}
	for _, layer := range j.tailored.Layers {
		read := named{name: layer.Name, values: layer.Values}
		if ref := layer.From; ref != nil {
			object := ref.Kind + "/" + ValuesName(*ref, j.in.AddOn.Namespace)
			read.name, read.secret = read.name+", "+object, ref.Kind == "Secret"
			if read.values, err = s.valuesFrom(ctx, *ref, j.in.AddOn.Namespace); err != nil && !source.IsPermanent(err) {
				return l, err
			}
			if ref.Optional {
				l.optional[object] = read.values != nil || err != nil
			}
			l.unusable, l.confidential = cmp.Or(l.unusable, err), l.confidential || read.secret && len(read.values) > 0
		}
		l.own, l.named = merge(l.own, read.values), append(l.named, read)
	}
	if annotation := j.in.AddOn.Annotations[valuesAnnotation]; annotation != "" && !j.spec.AllowValuesAnnotation {
		l.ignored = []string{"the annotation " + valuesAnnotation + " is ignored, as the AddOnChart does not set allowValuesAnnotation"}
	} else if l.annotated, err = ParseValues([]byte(annotation)); err != nil {
		return l, source.Permanent(fmt.Errorf("the annotation %s: %w", valuesAnnotation, err))
	}
	l.configured, err = settingsValues(settings)
	l.named = append(l.named, named{name: "the AddOnDeploymentConfig", values: l.configured}, named{name: "the add-on's annotation", values: l.annotated})
	return l, source.Permanent(err)
}

const defaultKey = "values.yaml"

// ValuesName returns the name of the object that a reference means on a cluster.
func ValuesName(ref v1alpha1.ValuesReference, cluster string) string {
	if ref.PerCluster {
		return ref.Name + "." + cluster
	}
	return ref.Name
}

// ValuesMissing is the error for the object of a reference that does not exist.
func ValuesMissing(ref v1alpha1.ValuesReference, namespace, name string) error {
	kind := map[string]string{"Secret": "secret generic", "ConfigMap": "configmap"}[ref.Kind]
	return source.Permanent(fmt.Errorf(`the values in %s %s/%s are not found: create it on the hub, as with "kubectl -n %[2]s create %[4]s %[3]s --from-file=%[5]s=FILE"`,
		ref.Kind, namespace, name, kind, cmp.Or(ref.Key, defaultKey)))
}

// valuesFrom returns neither values nor an error for an optional object that does not exist.
func (s *Source) valuesFrom(ctx context.Context, ref v1alpha1.ValuesReference, cluster string) (values, error) {
	name, key := ValuesName(ref, cluster), cmp.Or(ref.Key, defaultKey)
	object := fmt.Sprintf("%s %s/%s", ref.Kind, s.hub.Namespace, name)
	files, err := s.files(ctx, ref.Kind, name)
	switch {
	case apierrors.IsNotFound(err) && ref.Optional:
		return nil, nil
	case apierrors.IsNotFound(err):
		return nil, ValuesMissing(ref, s.hub.Namespace, name)
	case err != nil:
		return nil, fmt.Errorf("reading the values in %s: %w", object, err)
	}
	file, ok := files[key]
	if !ok {
		return nil, source.Permanent(fmt.Errorf("%s has no key %s, but [%s]", object, key, strings.Join(slices.Sorted(maps.Keys(files)), ", ")))
	}
	if len(bytes.TrimSpace(file)) == 0 {
		// It is what a failed export leaves, and would reset the fleet to the chart's defaults.
		return nil, source.Permanent(fmt.Errorf("%s of %s is empty: write {} if you mean no values", key, object))
	}
	parsed, err := ParseValues(file)
	if err != nil {
		return nil, source.Permanent(fmt.Errorf("%s of %s: %w", key, object, err))
	}
	return parsed, nil
}

func (s *Source) files(ctx context.Context, kind, name string) (map[string][]byte, error) {
	if kind == "Secret" {
		secret, err := s.hub.Core.Secrets(s.hub.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return secret.Data, nil
	}
	configMap, err := s.hub.Core.ConfigMaps(s.hub.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	maps.Copy(files, configMap.BinaryData) // Where kubectl puts a file that is not UTF-8.
	for key, text := range configMap.Data {
		files[key] = []byte(text)
	}
	return files, nil
}

var yamlLine = regexp.MustCompile(`yaml: (line \d+):`)

// ParseValues reads a values file as Helm does, and in UTF-16 too. The error
// quotes none of it.
func ParseValues(file []byte) (map[string]any, error) {
	file, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil || !utf8.Valid(file) {
		return nil, errors.New("it is not text in UTF-8")
	}
	parsed, err := loader.LoadValues(bytes.NewReader(file))
	if err == nil {
		return parsed, nil
	}
	var hint string
	switch {
	case bytes.Contains(file, []byte("\n\t")):
		hint = ": indent with spaces, not tabs"
	case bytes.ContainsRune(file, '\u00a0'):
		hint = ": it has no-break spaces, as text from a web page does"
	case bytes.HasPrefix(file, []byte("```")):
		hint = ": remove the Markdown fence"
	}
	if match := yamlLine.FindStringSubmatch(err.Error()); match != nil {
		return nil, fmt.Errorf("it is not valid YAML at or before %s%s", match[1], hint)
	}
	return nil, errors.New("it is not a YAML map of values" + hint)
}
