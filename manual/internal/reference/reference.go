// Package reference writes the parts of the manual that follow from the source: the
// plugin's commands, the services' flags, the CRDs, the charts' values, and the metrics
// and alerts. Each of those pages starts with text that people write, and is generated
// from a marker to its end.
package reference

import (
	"fmt"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v3"
)

const marker = `<!-- "make generate" writes the rest of this page. Edit its source instead. -->`

// Checkout is the source of the reference.
type Checkout struct {
	Files fs.FS
	// Run returns what one of the built programs prints.
	Run func(program string, args ...string) (string, error)
}

var generators = map[string]func(Checkout, *page) error{
	"docs/reference/cli.md":     commands,
	"docs/reference/crds.md":    kinds,
	"docs/reference/flags.md":   serviceFlags,
	"docs/reference/metrics.md": metricsAndAlerts,
	"docs/reference/values.md":  chartValues,
}

// Generate returns the new text of each page, by its path.
func Generate(c Checkout) (map[string]string, error) {
	pages := map[string]string{}
	for path, generator := range generators {
		text, err := regenerate(c, path, generator)
		if err != nil {
			return nil, fmt.Errorf("generating %s: %w", path, err)
		}
		pages[path] = text
	}
	return pages, nil
}

func regenerate(c Checkout, path string, generator func(Checkout, *page) error) (string, error) {
	old, err := fs.ReadFile(c.Files, path)
	if err != nil {
		return "", err
	}
	head, _, found := strings.Cut(string(old), marker)
	if !found {
		return "", fmt.Errorf("it lacks the line %s", marker)
	}
	var p page
	err = generator(c, &p)
	return head + marker + "\n" + p.String(), err
}

func (c Checkout) decode(path string, into any) error {
	content, err := fs.ReadFile(c.Files, path)
	if err == nil {
		err = yaml.Unmarshal(content, into)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// folders returns the names of what a folder holds, in order.
func (c Checkout) folders(parent string) (names []string, err error) {
	entries, err := fs.ReadDir(c.Files, parent)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
