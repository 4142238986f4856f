package lineage

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
)

// PartsAnnotation is on the deploy works of an add-on that has several. The hub writes those one
// after another, and this tells a version that is only half written from one that is whole.
const PartsAnnotation = api.Group + "/parts"

// Parts are the other works of one version, by the number that ends their names. Each has
// the least generation at which it belongs to that version.
type Parts map[int]int64

// PartsOn takes what it cannot read for none.
func PartsOn(work metav1.Object) (parts Parts) {
	if json.Unmarshal([]byte(work.GetAnnotations()[PartsAnnotation]), &parts) != nil {
		return nil
	}
	return parts
}

// Put replaces the parts that a work names.
func (p Parts) Put(work *metav1.ObjectMeta) {
	if delete(work.Annotations, PartsAnnotation); len(p) > 0 {
		encoded, _ := json.Marshal(p) // Numbers always encode.
		metav1.SetMetaDataAnnotation(work, PartsAnnotation, string(encoded))
	}
}

// Unwritten returns the numbers of the parts that are missing from an add-on's deploy works on one
// cluster, or are older than another work says, in order.
func Unwritten[Work metav1.Object](works []Work) []int {
	wanted, have := Parts{}, Parts{}
	for _, work := range works {
		if work.GetDeletionTimestamp() == nil {
			have[Number(work)] = work.GetGeneration()
			for number, generation := range PartsOn(work) {
				wanted[number] = max(wanted[number], generation)
			}
		}
	}
	maps.DeleteFunc(wanted, func(number int, generation int64) bool { return have[number] >= generation })
	return slices.Sorted(maps.Keys(wanted))
}

// Number returns the number that ends a deploy work's name.
func Number(work metav1.Object) int {
	name := work.GetName()
	number, _ := strconv.Atoi(name[strings.LastIndex(name, "-")+1:])
	return number
}
