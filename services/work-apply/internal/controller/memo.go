package controller

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/services/work-apply/internal/hold"
)

// withNewestMemo returns a deploy work as part of its add-on's latest revision, whose memo the hub
// puts only on the works that the revision changes. The result is for reading.
func (c *controller) withNewestMemo(work *workv1.ManifestWork) *workv1.ManifestWork {
	memo, _ := lineage.Newest(append(c.siblingsOf(work), work))
	if memo == work.Annotations[lineage.MemoAnnotation] {
		return work
	}
	shallow := *work
	shallow.Annotations = maps.Clone(work.Annotations)
	metav1.SetMetaDataAnnotation(&shallow.ObjectMeta, lineage.MemoAnnotation, memo)
	return &shallow
}

// versionInDoubt goes by a held work's own memo. The hub renews that together with its manifests,
// which may have been rendered without the cluster's passwords.
func (c *controller) versionInDoubt(work *workv1.ManifestWork) hold.Version {
	if hold.Reason(work) == "" || work.Annotations[lineage.MemoAnnotation] == "" {
		work = c.withNewestMemo(work)
	}
	return hold.VersionOf(work)
}
