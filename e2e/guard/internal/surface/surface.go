// Package surface finds what users could write against in one checkout of
// Pennant, and can no longer in another. Both sides are read from the checkouts
// themselves, so there is no list to keep.
package surface

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/tools/go/packages"
)

// Checkout is a source tree whose programs are built.
type Checkout struct {
	root, crds string
	packages   func() ([]*packages.Package, error)
}

// Open returns the checkout at root. The folder crds has the CRDs that its chart
// installs, in a folder for each kind of cluster.
func Open(root, crds string) *Checkout {
	c := &Checkout{root: root, crds: crds}
	c.packages = sync.OnceValues(c.load)
	return c
}

// load type-checks every package of the workspace, without its tests.
func (c *Checkout) load() ([]*packages.Package, error) {
	loaded, err := packages.Load(&packages.Config{
		Dir:  c.root,
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo,
	}, "work")
	for _, p := range loaded {
		for _, problem := range p.Errors {
			err = errors.Join(err, problem)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("loading the packages of %s: %w", c.root, err)
	}
	return loaded, nil
}

// Check returns each thing of one kind that worked in the release and no longer does.
type Check func(release, current *Checkout) (broken []string, err error)

// Checks has a check for each kind of thing that Pennant promises to keep.
var Checks = map[string]Check{
	"commands and flags": compare(commandLines, missing),
	"chart values":       compare(chartValues, missing),
	"chart schemas":      compare(chartSchemas, narrowedSchemas),
	"CRDs":               compare(crdNames, missing),
	"CRD fields":         compare(crdSchemas, narrowedSchemas),
	"metrics":            compare(metrics, missing),
	"alerts":             compare(alerts, missing),
	"JSON output":        compare(reports, missingFields),
	"Go API":             compare(exported, incompatible),
}

// compare makes a check from a way to read a checkout and a way to compare two readings.
func compare[M ~map[string]V, V any](read func(*Checkout) (M, error), differ func(release, current M) []string) Check {
	return func(release, current *Checkout) ([]string, error) {
		before, err := read(release)
		if err != nil {
			return nil, err
		}
		if len(before) == 0 {
			return nil, fmt.Errorf("found none in %s, so this check could not fail", release.root)
		}
		after, err := read(current)
		if err != nil {
			return nil, err
		}
		broken := differ(before, after)
		slices.Sort(broken)
		return broken, nil
	}
}

// names is a set of things, each in words.
type names map[string]bool

func missing(release, current names) (broken []string) {
	for _, name := range slices.Sorted(maps.Keys(release)) {
		if !current[name] {
			broken = append(broken, name+" is gone")
		}
	}
	return broken
}
