// Package add makes the objects of an add-on from a Helm chart and a few choices.
package add

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

// maxName is Helm's limit on the name of a release.
const maxName = 53

// Request is what the user has chosen.
type Request struct {
	Name  string
	Chart Chart
	// Namespace is the release's. The default is Name.
	Namespace string
	// HubNamespace is addon-deploy's. It is asked for only if an object goes there.
	HubNamespace func() (string, error)
	Selector     string
	Values       Values
	// Waves are each [NAME:]SELECTOR, or several of those with semicolons.
	Waves     []string
	DependsOn []string
	TakeOver  bool
}

// Objects returns the add-on's objects, in the order in which to apply them: the
// last one sets it all going.
func (r Request) Objects() ([]*unstructured.Unstructured, error) {
	if len(validation.IsDNS1123Label(r.Name)) > 0 || len(r.Name) > maxName {
		return nil, fmt.Errorf("%q cannot name a Helm release: use up to %d lower-case letters, digits and '-'", r.Name, maxName)
	}
	if r.Namespace != "" && len(validation.IsDNS1123Label(r.Namespace)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace", r.Namespace)
	}
	definition, definitionErr := r.definition()
	rollout, rolloutErr := r.rollout()
	values, valuesErr := r.Values.merge()
	from, archive, chartErr := r.Chart.source(r.Name + "-chart")
	if err := cmp.Or(definitionErr, rolloutErr, valuesErr, chartErr); err != nil {
		return nil, err
	}

	chart := &v1alpha1.AddOnChart{
		TypeMeta: kind("AddOnChart"), ObjectMeta: metav1.ObjectMeta{Name: r.Name},
		Spec: v1alpha1.AddOnChartSpec{RenderOn: v1alpha1.OnCluster, Source: from, Namespace: cmp.Or(r.Namespace, r.Name)},
	}
	var objects []runtime.Object
	if rollout != nil {
		objects = append(objects, rollout)
	}
	var held []*corev1.ConfigMap
	if archive != nil {
		held = append(held, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: from.ConfigMap.Name}, BinaryData: map[string][]byte{"chart.tgz": archive}})
	}
	switch encoded, err := json.Marshal(values); {
	case err != nil:
		return nil, fmt.Errorf("encoding the values: %w", err)
	case slices.Contains(leaves(values), nil):
		// A null removes a default of the chart's, and would itself be dropped from spec.values.
		held = append(held, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: r.Name + "-values"}, Data: map[string]string{"values.yaml": string(encoded)}})
		chart.Spec.ValuesFrom = []v1alpha1.ValuesReference{{Kind: "ConfigMap", Name: r.Name + "-values"}}
	case len(values) > 0:
		chart.Spec.Values = &runtime.RawExtension{Raw: encoded}
	}
	for _, configMap := range held {
		var err error
		if configMap.Namespace, err = r.HubNamespace(); err != nil {
			return nil, err
		}
		configMap.TypeMeta, objects = metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, append(objects, configMap)
	}
	return plain(append(objects, chart, definition))
}

func kind(name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: name}
}

func (r Request) definition() (*addonv1alpha1.ClusterManagementAddOn, error) {
	if _, err := api.ParseClusterSelector(r.Selector); err != nil {
		return nil, fmt.Errorf("--selector %w", err)
	}
	definition := &addonv1alpha1.ClusterManagementAddOn{
		TypeMeta:   metav1.TypeMeta{APIVersion: addonv1alpha1.GroupVersion.String(), Kind: "ClusterManagementAddOn"},
		ObjectMeta: metav1.ObjectMeta{Name: r.Name, Annotations: map[string]string{api.ClusterSelectorAnnotation: r.Selector}},
	}
	definition.Spec.SupportedConfigs = []addonv1alpha1.ConfigMeta{{
		ConfigGroupResource: addonv1alpha1.ConfigGroupResource{Group: api.Group, Resource: v1alpha1.AddOnCharts.Resource},
		DefaultConfig:       &addonv1alpha1.ConfigReferent{Name: r.Name},
	}}
	if r.TakeOver {
		definition.Annotations[api.TakeOverAnnotation] = "true"
	}
	if len(r.DependsOn) > 0 {
		definition.Annotations[api.DependsOnAnnotation] = strings.Join(r.DependsOn, ",")
	}
	names, err := api.DependsOn(definition)
	if api.DependencyCycle(r.Name, func(string) []string { return names }) != nil {
		err = errors.New("an add-on cannot depend on itself")
	}
	return definition, err
}

// rollout returns nil without waves.
func (r Request) rollout() (*v1alpha1.AddOnRollout, error) {
	if len(r.Waves) == 0 {
		return nil, nil
	}
	rollout := &v1alpha1.AddOnRollout{TypeMeta: kind("AddOnRollout"), ObjectMeta: metav1.ObjectMeta{Name: r.Name}}
	for i, text := range strings.Split(strings.Join(r.Waves, ";"), ";") {
		name, selector, named := strings.Cut(strings.TrimSpace(text), ":")
		if !named {
			name, selector = fmt.Sprint("wave-", i+1), name
		}
		if _, err := api.ParseClusterSelector(selector); err != nil || selector == "" || len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q in --waves is not a wave: write one as canary:ring=canary, and put semicolons between several", text)
		}
		rollout.Spec.Waves = append(rollout.Spec.Waves, v1alpha1.Wave{Name: name, ClusterSelector: selector})
	}
	return rollout, nil
}

// plain leaves out the empty fields that Go's types add.
func plain(typed []runtime.Object) (objects []*unstructured.Unstructured, err error) {
	for _, one := range typed {
		object := &unstructured.Unstructured{}
		if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(one); err != nil {
			return nil, err
		}
		for _, path := range []string{"status", "spec.addOnMeta", "spec.addOnConfiguration", "spec.installStrategy"} {
			unstructured.RemoveNestedField(object.Object, strings.Split(path, ".")...)
		}
		objects = append(objects, object)
	}
	return objects, nil
}
