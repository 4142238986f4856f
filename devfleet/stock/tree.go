package stock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
)

const treeVariable = "STOCK_OCM_SRC"

// ErrNoTree is the reason to skip what needs the manifests of stock's operator.
var ErrNoTree = errors.New(treeVariable + " does not name a checkout of stock OCM")

// FindTree returns the checkout that stock's binaries were built from, or ErrNoTree if none is named.
func FindTree() (string, error) {
	dir := os.Getenv(treeVariable)
	if dir == "" {
		return "", ErrNoTree
	}
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("%s=%s: the path must be absolute, since each test runs in its own folder", treeVariable, dir)
	}
	return dir, nil
}

// render fills in those of the operator's templates that match a pattern in its folder "manifests".
func render(pattern string, values map[string]any) (objects []*unstructured.Unstructured, err error) {
	tree, err := FindTree()
	if err != nil {
		return nil, err
	}
	templates, err := template.ParseGlob(filepath.Join(tree, "manifests", pattern))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", treeVariable, err)
	}
	for _, file := range templates.Option("missingkey=error").Templates() {
		var text strings.Builder
		if err := file.Execute(&text, values); err != nil {
			return nil, err
		}
		found, err := devfleet.Decode(text.String())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}
