package template

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/services/addon-deploy/works"
)

const (
	maxDepth       = 100
	maxNamedInText = 10
)

// placeholder matches {{NAME}}, and the typed {{NAME|int}} and {{NAME|bool}}.
// The name may also be that of one of the cluster's labels or claims.
var placeholder = regexp.MustCompile(`\{\{([a-zA-Z_][a-zA-Z0-9_]*|cluster\.(?:labels|claims)\.[\w./-]+)(?:\|(int|bool))?\}\}`)

// variables substitutes inside the strings of a parsed template, so that no
// value can change the structure around it. Errors name variables, never values.
type variables struct {
	cluster   *clusterv1.ManagedCluster
	values    map[string]string
	builtIn   []corev1.EnvVar
	undefined map[string]bool
	inserted  int
}

func newVariables(cluster *clusterv1.ManagedCluster, settings addonv1alpha1.AddOnDeploymentConfigSpec, registered bool) *variables {
	v := &variables{cluster: cluster, values: map[string]string{}, undefined: map[string]bool{}}
	if registered {
		v.values["HUB_KUBECONFIG"] = hubKubeconfigDir + "/kubeconfig"
	}
	for _, variable := range settings.CustomizedVariables {
		v.values[variable.Name] = variable.Value
	}
	define := func(name, value string) {
		v.values[name] = value
		v.builtIn = append(v.builtIn, corev1.EnvVar{Name: name, Value: value})
	}
	if registered {
		define("HUB_KUBECONFIG", v.values["HUB_KUBECONFIG"])
	}
	define("CLUSTER_NAME", cluster.Name)
	if settings.AgentInstallNamespace != "" {
		define("INSTALL_NAMESPACE", settings.AgentInstallNamespace)
	}
	return v
}

// lookup fails for a label or a claim that the cluster lacks.
func (v *variables) lookup(name string) (value string, defined bool, err error) {
	if value, defined = v.values[name]; defined {
		return value, true, nil
	}
	return ofCluster(v.cluster, name)
}

// expand returns a copy of a JSON value with its placeholders replaced.
func (v *variables) expand(value any, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	var err error
	switch value := value.(type) {
	case string:
		return v.expandString(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			if list[i], err = v.expand(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		object := make(map[string]any, len(value))
		// In order, so that of two faults the same one is always reported.
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name, err := v.expandText(key)
			if err != nil {
				return nil, err
			}
			if _, taken := object[name]; taken {
				return nil, fmt.Errorf("the key %q is the same as another once variables are replaced", key)
			}
			if object[name], err = v.expand(value[key], depth+1); err != nil {
				return nil, err
			}
		}
		return object, nil
	default:
		return value, nil
	}
}

func (v *variables) expandString(text string) (any, error) {
	if !strings.HasPrefix(text, "{{") {
		return v.expandText(text)
	}
	match := placeholder.FindStringSubmatch(text)
	if match == nil || match[0] != text || match[2] == "" {
		return v.expandText(text)
	}
	name, kind := match[1], match[2]
	value, defined, err := v.lookup(name)
	switch {
	case err != nil:
		return nil, err
	case !defined:
		return nil, fmt.Errorf("%s needs the variable %s, which no AddOnDeploymentConfig sets", text, name)
	case kind == "bool" && value != "true" && value != "false":
		return nil, fmt.Errorf("%s needs the variable %s to be true or false", text, name)
	case kind == "bool":
		return value == "true", nil
	}
	number, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%s needs the variable %s to be a whole number", text, name)
	}
	return number, nil
}

func (v *variables) expandText(text string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	var err error
	expanded := placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name, _, typed := strings.Cut(strings.Trim(match, "{}"), "|")
		value, defined, missing := v.lookup(name)
		v.inserted += len(value)
		switch {
		case err != nil:
		case missing != nil:
			err = missing
		case typed:
			err = fmt.Errorf("%s must be a whole value, with no text around it", match)
		case v.inserted > works.MaxRenderedBytes:
			err = fmt.Errorf("its variables expand to more than %d bytes", works.MaxRenderedBytes)
		case !defined:
			v.undefined[name] = true
		default:
			return value
		}
		return ""
	})
	return expanded, err
}

func (v *variables) warnings() []string {
	names := slices.Sorted(maps.Keys(v.undefined))
	if len(names) == 0 {
		return nil
	}
	if len(names) > maxNamedInText {
		names = append(names[:maxNamedInText], fmt.Sprintf("and %d more", len(names)-maxNamedInText))
	}
	return []string{"undefined variables were left empty: " + strings.Join(names, ", ")}
}
