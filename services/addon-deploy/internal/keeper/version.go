package keeper

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/services/addon-deploy/chart"
	"pennant.dev/pennant/services/addon-deploy/internal/digest"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Version says, from the caches, which stored archive, values and patches a rendering
// would read. It is equal in every process while they stay the same. vouched is false
// while a cache is out of date, or what a rendering leaves in Secrets is missing.
func (k *keeper) Version(in source.Input) (version string, vouched bool) {
	named, ok := in.Configs.First(v1alpha1.AddOnCharts.GroupResource())
	c := &addOnChart{}
	if !ok || named.Decode(c) != nil {
		return "", false
	}
	// Only a rendering tells which credentials to issue.
	vouched = len(c.Spec.Registration) == 0 && k.secrets.Err() == nil && k.configMaps.Err() == nil
	tailored, err := chart.Tailor(c.Spec, in.Cluster)
	versions := []string{k.versionOf(k.secrets, store.ArchiveName(c)), digest.Of(tailored, fmt.Sprint(err))}
	for _, layer := range tailored.Layers {
		ref := layer.From
		if ref == nil {
			continue
		}
		cache := k.configMaps
		if ref.Kind == "Secret" {
			cache = k.secrets
		}
		versions = append(versions, k.versionOf(cache, chart.ValuesName(*ref, in.AddOn.Namespace)))
	}
	addon := types.NamespacedName{Namespace: in.AddOn.Namespace, Name: in.AddOn.Name}
	record, ok := k.secrets.Get(k.namespace, store.ReleaseName(addon))
	// The same input gives other works before, during and after a move.
	if ok && record.Annotations[store.MoveAnnotation] != "" {
		versions = append(versions, record.Annotations[store.MoveAnnotation])
	}
	return strings.Join(versions, " "), vouched && ok && k.whole(record, addon)
}

// whole reports whether all is there that a record names, and no hand-over is under way.
func (k *keeper) whole(record *metadata, addon types.NamespacedName) bool {
	return !slices.ContainsFunc(store.Grants(record), func(name string) bool {
		_, exists := k.secrets.Get(k.namespace, name)
		return !exists || name == store.HandoverName(addon)
	})
}

func (k *keeper) versionOf(cache *informer.Cache[*metadata], name string) string {
	object, ok := cache.Get(k.namespace, name)
	if !ok {
		return "absent"
	}
	return fmt.Sprintf("%s@%s", object.UID, object.ResourceVersion)
}
