package surface

import (
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
)

// exported returns the packages that another module can import.
func exported(c *Checkout) (map[string]*types.Package, error) {
	loaded, err := c.packages()
	found := map[string]*types.Package{}
	for _, p := range loaded {
		if p.Name != "main" && len(p.GoFiles) > 0 && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			found[p.PkgPath] = p.Types
		}
	}
	return found, err
}

func incompatible(release, current map[string]*types.Package) (broken []string) {
	// As one module, so that a type may move to another package and leave an alias.
	whole := func(all map[string]*types.Package) *apidiff.Module {
		return &apidiff.Module{Path: "pennant.dev/pennant", Packages: slices.Collect(maps.Values(all))}
	}
	for _, change := range apidiff.ModuleChanges(whole(release), whole(current)).Changes {
		if !change.Compatible {
			broken = append(broken, change.Message)
		}
	}
	return broken
}
