package works

import (
	"cmp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/lineage"
)

// smallMemo is what a memo may add to a small work that is full, if another work could carry it.
const smallMemo = 2000

// stamp is the annotations that tell of a whole rendering: the hashes of its configs, and its
// memo. They change with any edit, so they ride on the works that are written anyway.
type stamp struct {
	hashes, memo string
	// serial tells the memo from the older ones on other works.
	serial string
}

func stampOn(meta metav1.ObjectMeta) stamp {
	a := meta.Annotations
	return stamp{a[workv1.ManifestConfigSpecHashAnnotationKey], a[lineage.MemoAnnotation], a[lineage.SerialAnnotation]}
}

func (s stamp) put(work *workv1.ManifestWork) {
	for key, value := range map[string]string{
		workv1.ManifestConfigSpecHashAnnotationKey: s.hashes, lineage.MemoAnnotation: s.memo, lineage.SerialAnnotation: s.serial,
	} {
		if delete(work.Annotations, key); value != "" {
			metav1.SetMetaDataAnnotation(&work.ObjectMeta, key, value)
		}
	}
}

func (s stamp) withoutMemo() stamp { return stamp{hashes: s.hashes} }

// stampFor returns the bundle's stamp for the works of one side.
func (b *Bundle) stampFor(bins []*bin, hashes string) stamp {
	if b.memo == "" {
		return stamp{hashes: hashes}
	}
	var existing []*Work
	for _, candidate := range bins {
		if candidate.existing != nil {
			existing = append(existing, candidate.existing)
		}
	}
	memo, serial := lineage.Newest(existing)
	if memo != b.memo {
		serial++
	}
	return stamp{hashes, b.memo, strconv.FormatInt(serial, 10)}
}

// stampAll stamps those works of one side that may be written now. One that has not changed keeps
// what it has, unless no other brings the new stamp to the cluster.
func (b *Bundle) stampAll(bins []*bin, fresh stamp) {
	bulk := slices.ContainsFunc(bins, func(c *bin) bool { return c.built != nil && !c.slot.tier().small() })
	var idle []*bin
	var hashed, remembered, written, later bool
	for _, c := range bins {
		if later = later || c.later; c.next == nil || c.later {
			continue
		}
		// The cluster judges a work that it holds back by its own memo.
		held := c.existing != nil && c.existing.Held()
		spared := bulk && c.slot.tier().small() && len(fresh.memo) > smallMemo+max(smallWork-weightOf(c.manifests), 0) && !held
		s := fresh
		if c.existing != nil && !held {
			s = b.lasting(stampOn(c.existing.ObjectMeta), fresh)
		}
		if s.put(c.next); c.differs() {
			s, written = fresh, true
		}
		if spared {
			s = s.withoutMemo()
		} else if c.built != nil {
			idle = append(idle, c)
		}
		s.put(c.next)
		hashed, remembered = hashed || s.hashes == fresh.hashes, remembered || c.built != nil && s.memo == fresh.memo && s.serial == fresh.serial
	}
	if hashed && remembered || later && !written || len(idle) == 0 {
		return
	}
	fresh.put(slices.MinFunc(idle, func(x, y *bin) int { return cmp.Compare(x.size, y.size) }).next)
}

// lasting returns what a work that has not changed keeps of its stamp.
func (b *Bundle) lasting(old, fresh stamp) stamp {
	if !b.options.SpareUnchanged || fresh.hashes == "" {
		old.hashes = fresh.hashes
	}
	if fresh.memo == "" {
		return old.withoutMemo()
	}
	return old
}
