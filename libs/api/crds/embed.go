// Package crds holds the CustomResourceDefinitions that Pennant defines.
package crds

import "embed"

// Files are those of Pennant's own group, each named <group>_<resource>.yaml.
//
//go:embed pennant.dev_*.yaml
var Files embed.FS
