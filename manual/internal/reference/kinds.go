package reference

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type crd struct {
	Spec struct {
		Group, Scope string
		Names        struct{ Kind string }
		Versions     []struct {
			Name    string
			Storage bool
			Schema  struct {
				Root schema `yaml:"openAPIV3Schema"`
			}
		}
	}
}

type schema struct {
	Type, Description string
	Properties        map[string]schema
	Items             *schema
	Required, Enum    []string
	Default           yaml.Node
	Minimum, Maximum  string
	MaxItems          string `yaml:"maxItems"`
	MaxLength         string `yaml:"maxLength"`
	IntOrString       bool   `yaml:"x-kubernetes-int-or-string"`
}

// borrowed are the fields whose types Kubernetes or OCM defines, and describes.
var borrowed = []string{"conditions", "manifestConfigs", "registration", "mirrors", "placement"}

func kinds(c Checkout, p *page) error {
	files, err := fs.Glob(c.Files, "libs/api/crds/*.yaml")
	if err != nil {
		return err
	}
	all := make([]crd, len(files))
	for i, file := range files {
		if err := c.decode(file, &all[i]); err != nil {
			return err
		}
	}
	slices.SortFunc(all, func(a, b crd) int { return cmp.Compare(a.Spec.Names.Kind, b.Spec.Names.Kind) })
	for _, kind := range all {
		for _, version := range kind.Spec.Versions {
			if !version.Storage {
				continue
			}
			root := version.Schema.Root
			for _, standard := range []string{"apiVersion", "kind", "metadata"} {
				delete(root.Properties, standard)
			}
			p.heading(2, kind.Spec.Names.Kind)
			fmt.Fprintf(p, "\nAPI version: %s. Scope: %s.\n", code(kind.Spec.Group+"/"+version.Name), kind.Spec.Scope)
			p.paragraphs(root.Description)
			p.table([]string{"Field", "Type", "Meaning"}, root.fields(""))
		}
	}
	return nil
}

// fields returns a row for each field below a schema.
func (s schema) fields(prefix string) (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		field := s.Properties[name]
		rows = append(rows, []string{code(prefix + name), field.constraints(slices.Contains(s.Required, name)), plain(field.Description)})
		switch {
		case slices.Contains(borrowed, name):
		case field.Items != nil:
			rows = append(rows, field.Items.fields(prefix+name+"[].")...)
		default:
			rows = append(rows, field.fields(prefix+name+".")...)
		}
	}
	return rows
}

func (s schema) typeName() string {
	switch {
	case s.IntOrString:
		return "integer or string"
	case s.Items != nil:
		return "list of " + s.Items.typeName()
	case len(s.Enum) > 0:
		return strings.ReplaceAll(code(s.Enum...), ", ", " or ")
	}
	return s.Type
}

func (s schema) constraints(required bool) string {
	parts := []string{s.typeName()}
	if required {
		parts = append(parts, "required")
	}
	add := func(format, value string) {
		if value != "" {
			parts = append(parts, fmt.Sprintf(format, value))
		}
	}
	add("default %s", code(s.Default.Value))
	add("at least %s", s.Minimum)
	add("at most %s", s.Maximum)
	add("at most %s items", s.MaxItems)
	if !s.IntOrString {
		add("at most %s characters", s.MaxLength)
	}
	return strings.Join(parts, ", ")
}
