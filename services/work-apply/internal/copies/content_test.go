package copies

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

func holding(text string) *workv1.ManifestWork {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Name: "w", UID: "u", Generation: 2}}
	raw, _ := json.Marshal(map[string]string{"text": text})
	work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: raw}}}
	return work
}

func TestAWorkOfAnySizeComesBackOrIsRefused(t *testing.T) {
	for _, size := range []int{0, compressAbove, 1400 << 10} {
		work := holding(strings.Repeat("x", size))
		content, err := pack(work)
		if err != nil || !cmp.Equal(work, unpack(content)) {
			t.Errorf("a work of %d bytes does not come back: %v", size, err)
		}
	}
	noise := make([]byte, corev1.MaxSecretSize)
	_, _ = rand.Read(noise)
	if _, err := pack(holding(base64.StdEncoding.EncodeToString(noise))); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}

func TestOnlyWhatARepairReadsMakesANewEdition(t *testing.T) {
	work := holding("")
	before := editionOf(work)
	work.ResourceVersion, work.Annotations = "7", map[string]string{api.TraceparentAnnotation: "x"}
	conditions.Set(&work.Status.Conditions, conditions.True(workv1.WorkAvailable, "Up", ""))
	if editionOf(work) != before {
		t.Error("health or a trace would cost a write")
	}
	conditions.Set(&work.Status.Conditions, conditions.True(workv1.WorkComplete, "Done", ""))
	if editionOf(work) == before {
		t.Error("a complete work would be repaired from its copy")
	}
}

func FuzzUnpack(f *testing.F) {
	for _, size := range []int{1, compressAbove} {
		content, _ := pack(holding(strings.Repeat("x", size)))
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if work := unpack(content); work != nil {
			if again, err := pack(work); err != nil || editionOf(unpack(again)) != editionOf(work) {
				t.Errorf("what was read cannot be kept: %v", err)
			}
		}
	})
}
