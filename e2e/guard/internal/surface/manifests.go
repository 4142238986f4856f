package surface

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"
)

// readAll parses the YAML or JSON files that match a pattern, and visits each
// with the name of its folder.
func readAll[T any](pattern string, visit func(folder string, content *T)) error {
	files, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		content := new(T)
		if err := yaml.Unmarshal(data, content); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		visit(filepath.Base(filepath.Dir(file)), content)
	}
	return nil
}

// chartValues lists the keys of each values.yaml. The services' charts share one
// schema, so only these say which chart has which value.
func chartValues(c *Checkout) (names, error) {
	found := names{}
	var add func(prefix string, values map[string]any)
	add = func(prefix string, values map[string]any) {
		for key, value := range values {
			found[prefix+key] = true
			below, _ := value.(map[string]any)
			add(prefix+key+".", below)
		}
	}
	return found, readAll(filepath.Join(c.root, "charts", "*", "values.yaml"), func(chart string, values *map[string]any) {
		add("chart "+chart+": ", *values)
	})
}

func chartSchemas(c *Checkout) (map[string]*schema, error) {
	found := map[string]*schema{}
	return found, readAll(filepath.Join(c.root, "charts", "*", "values.schema.json"), func(chart string, s *schema) { found["chart "+chart] = s })
}

func alerts(c *Checkout) (names, error) {
	type rules struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
	found := names{}
	return found, readAll(filepath.Join(c.root, "charts", "*", "files", "alerts.yaml"), func(_ string, file *rules) {
		for _, group := range file.Groups {
			for _, rule := range group.Rules {
				found["alert "+rule.Alert] = true
			}
		}
	})
}

type crd struct {
	Metadata struct{ Name string }
	Spec     struct {
		Scope string
		Names struct {
			Kind, Singular         string
			ShortNames, Categories []string
		}
		Versions []struct {
			Name         string
			Served       bool
			Subresources map[string]struct{}
			Schema       struct{ OpenAPIV3Schema *schema }
		}
	}
}

func crdNames(c *Checkout) (names, error) {
	found := names{}
	return found, readAll(filepath.Join(c.crds, "*", "*"), func(place string, crd *crd) {
		subject, called := place+" CRD "+crd.Metadata.Name, crd.Spec.Names
		found[subject+": scope "+crd.Spec.Scope] = true
		for _, name := range slices.Concat([]string{called.Kind, called.Singular}, called.ShortNames, called.Categories) {
			found[subject+": name "+name] = true
		}
		for _, version := range crd.Spec.Versions {
			for name := range version.Subresources {
				found[subject+": subresource "+version.Name+"/"+name] = true
			}
		}
	})
}

func crdSchemas(c *Checkout) (map[string]*schema, error) {
	found := map[string]*schema{}
	return found, readAll(filepath.Join(c.crds, "*", "*"), func(_ string, crd *crd) {
		for _, version := range crd.Spec.Versions {
			if version.Served {
				found[crd.Metadata.Name+"/"+version.Name] = version.Schema.OpenAPIV3Schema
			}
		}
	})
}
