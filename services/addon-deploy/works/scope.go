package works

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/readiness"
)

// ClusterScoped returns, in order, the custom kinds that a cluster has reported without a
// namespace. The hub has no other way to know that of a kind whose CRD it has not seen.
func ClusterScoped(existing []*Work) (kinds []schema.GroupKind) {
	for _, work := range existing {
		for _, o := range work.Objects {
			if o.reported && o.Identifier.Namespace == "" && readiness.Custom(o.GroupKind) && o.GroupKind != readiness.ChartRelease {
				kinds = append(kinds, o.GroupKind)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(kinds)
}
