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

// readValues fills in the job's values. Maps merge deeply, and lists replace.
func (s *Source) readValues(ctx context.Context, j *job, settings addonv1alpha1.AddOnDeploymentConfigSpec) error {
	own := values{}
	if j.spec.Values != nil {
		var err error
		if own, err = parseValues(j.spec.Values.Raw); err != nil {
			return source.Permanent(fmt.Errorf("spec.values: %w", err))
		}
	}
	for _, ref := range j.spec.ValuesFrom {
		layer, err := s.valuesFrom(ctx, ref, j.in.AddOn.Namespace)
		if err != nil {
			return err
		}
		own = loader.MergeMaps(own, layer)
		j.request.Confidential = j.request.Confidential || ref.Kind == "Secret" && len(layer) > 0
	}
	annotated, err := j.annotatedValues()
	if err != nil {
		return source.Permanent(err)
	}
	configured, err := settingsValues(settings)
	if err != nil {
		return source.Permanent(err)
	}
	j.request.Values = loader.MergeMaps(own, annotated)

	fixed := j.fixedValues()
	for _, key := range slices.Sorted(maps.Keys(fixed)) {
		if value, set := j.request.Values[key]; set && value != fixed[key] {
			j.warnings = append(j.warnings, fmt.Sprintf("the value %s is built in, and is %q whatever you set", key, fixed[key]))
		}
	}
	for _, layer := range []values{j.defaultValues(), own, configured, annotated, fixed} {
		j.request.Final = loader.MergeMaps(j.request.Final, layer)
	}
	return nil
}

// ValuesName returns the name of the object that a reference means on a cluster.
func ValuesName(ref v1alpha1.ValuesReference, cluster string) string {
	if ref.PerCluster {
		return ref.Name + "." + cluster
	}
	return ref.Name
}

func (s *Source) valuesFrom(ctx context.Context, ref v1alpha1.ValuesReference, cluster string) (values, error) {
	name, key := ValuesName(ref, cluster), cmp.Or(ref.Key, "values.yaml")
	object := fmt.Sprintf("%s %s/%s", ref.Kind, s.hub.Namespace, name)
	files, err := s.files(ctx, ref.Kind, name)
	switch {
	case apierrors.IsNotFound(err) && ref.Optional:
		return nil, nil
	case apierrors.IsNotFound(err):
		return nil, source.Permanent(fmt.Errorf("the values in %s are not found", object))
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
	parsed, err := parseValues(file)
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

func (j *job) annotatedValues() (values, error) {
	annotation := j.in.AddOn.Annotations[valuesAnnotation]
	if annotation != "" && !j.spec.AllowValuesAnnotation {
		j.warnings = append(j.warnings, "the annotation "+valuesAnnotation+" is ignored, as the AddOnChart does not set allowValuesAnnotation")
		return nil, nil
	}
	parsed, err := parseValues([]byte(annotation))
	if err != nil {
		return nil, fmt.Errorf("the annotation %s: %w", valuesAnnotation, err)
	}
	return parsed, nil
}

var yamlLine = regexp.MustCompile(`yaml: (line \d+):`)

// parseValues reads a values file as Helm does, and in UTF-16 too. The error
// quotes none of it.
func parseValues(file []byte) (values, error) {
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
