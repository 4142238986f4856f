package applied

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
)

// memosAnnotation holds, as JSON by object, what the applied work's status has no field for.
const memosAnnotation = api.Group + "/applied-memos"

// listed is one object in an applied work's status.
type listed = workv1.AppliedManifestResourceMeta

func listing(entries []inventory.Entry) []listed {
	var list []listed
	for _, entry := range entries {
		list = append(list, listed{ResourceIdentifier: entry.ID, Version: entry.Version, UID: string(entry.UID)})
	}
	return list
}

// Inventory returns the objects in the applied work's status or, while that has none,
// those that the applied work was created for.
func Inventory(aw *Work) []inventory.Entry {
	list := aw.Status.AppliedResources
	if len(list) == 0 {
		s, _ := stampOf(aw)
		list = s.First
	}
	var memos map[string]inventory.Memo
	if json.Unmarshal([]byte(aw.Annotations[memosAnnotation]), &memos) != nil {
		memos = nil
	}
	var entries []inventory.Entry
	for _, object := range list {
		id := object.ResourceIdentifier
		entries = append(entries, inventory.Entry{ID: id, Version: object.Version, UID: types.UID(object.UID), Memo: memos[manifest.Describe(id)]})
	}
	return entries
}

// List puts the entries in the applied work's status, unless it lists them already.
func List(aw *Work, entries []inventory.Entry) {
	if list := listing(entries); !slices.Equal(list, listing(Inventory(aw))) {
		aw.Status.AppliedResources = list
	}
}

// Remember puts the entries' memos in the applied work's metadata.
func Remember(aw *Work, entries []inventory.Entry) {
	memos := map[string]inventory.Memo{}
	for _, entry := range entries {
		if !entry.IsEmpty() {
			memos[manifest.Describe(entry.ID)] = entry.Memo
		}
	}
	if len(memos) == 0 {
		delete(aw.Annotations, memosAnnotation)
		return
	}
	encoded, _ := json.Marshal(memos) // Strings and booleans always encode.
	metav1.SetMetaDataAnnotation(&aw.ObjectMeta, memosAnnotation, string(encoded))
}

// Leftovers returns the listed objects that no manifest names: those that an
// edit of the work removed, and those kept on doubt.
func Leftovers(aw *Work, manifests []*manifest.Manifest) (prunable, kept []inventory.Entry) {
	s, _ := stampOf(aw)
	for _, entry := range inventory.Leftovers(Inventory(aw), manifests) {
		if slices.Contains(s.Kept, manifest.Describe(entry.ID)) {
			kept = append(kept, entry)
		} else {
			prunable = append(prunable, entry)
		}
	}
	return prunable, kept
}
