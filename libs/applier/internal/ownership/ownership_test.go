package ownership

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/fixtures"
)

func work(name string) Owner {
	ref := &metav1.OwnerReference{APIVersion: "work.open-cluster-management.io/v1", Kind: "AppliedManifestWork", Name: "hash-" + name, UID: types.UID(name)}
	return Owner{AddOn: AddOnOfWork(name, "c"), AppliedWork: ref, Cluster: "c"}
}

var (
	web, webToo, db, plain = work("addon-web-deploy-0"), work("addon-web-deploy-1"), work("addon-db-deploy-0"), work("plain")
	release                = Owner{AddOn: "web", Release: types.NamespacedName{Namespace: "ns", Name: "web"}, Cluster: "c"}
)

// object returns one with more metadata, in flow style, and these owners' applied works.
func object(metadata string, owners ...Owner) *unstructured.Unstructured {
	builder := fixtures.FromYAML("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, uid: u, " + metadata + "}}")
	for _, owner := range owners {
		builder.Owner(*owner.AppliedWork)
	}
	return builder.Unstructured()
}

const (
	helmWeb   = "meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: ns"
	writtenBy = "managedFields: [{manager: work-agent}], "
)

func TestAddOnOfWork(t *testing.T) {
	for name, want := range map[string]string{
		"addon-web-deploy-0": "web", "addon-my-web-deploy-12": "my-web", "addon-web-hooks": "web", "addon-web-pre-delete": "web",
		"addon-web-deploy-hosting-edge-1-0": "web@edge-1", "addon-web-pre-delete-hosting-edge-1": "web@edge-1", "addon-web-deploy-hosting-c-0": "web",
		"addon-web-hooks-deploy-0": "web-hooks", "addon-web": "", "web-deploy-0": "",
	} {
		if got := AddOnOfWork(name, "c"); got != want {
			t.Errorf("%s is of the add-on %q, want %q", name, got, want)
		}
	}
}

func TestJudge(t *testing.T) {
	for name, tc := range map[string]struct {
		owner      Owner
		live       *unstructured.Unstructured
		recorded   types.UID
		want       Standing
		otherOwner string
	}{
		"a plain work adopts anything":       {plain, object("annotations: {"+helmWeb+"}", db), "", Ours, ""},
		"nobody's":                           {web, object(""), "", Foreign, ""},
		"a Helm release's":                   {web, object("annotations: {" + helmWeb + "}"), "", Foreign, "Helm release ns/web"},
		"Argo CD's":                          {web, object("annotations: {argocd.argoproj.io/tracking-id: app}"), "", Foreign, "Argo CD"},
		"a plain work's":                     {web, object("", plain), "", Neighbours, "ManifestWork plain"},
		"an earlier add-on's":                {web, object("", db, web), "u", Neighbours, "add-on db"},
		"a later add-on's too":               {web, object("", web, db), "u", Ours, ""},
		"another of its works'":              {web, object("", webToo), "", Ours, ""},
		"kept by another add-on":             {web, object("annotations: {pennant.dev/held-by: db}"), "", Neighbours, "add-on db"},
		"held, whatever Helm's marks say":    {web, object("annotations: {"+helmWeb+"}", web), "u", Ours, ""},
		"stripped of its marks":              {web, object(""), "u", Ours, ""},
		"replaced by another":                {web, object(""), "old", Foreign, ""},
		"listed, but never written":          {web, object("annotations: {" + helmWeb + "}"), "u", Foreign, "Helm release"},
		"left by it":                         {web, object("annotations: {pennant.dev/left-by: web}"), "", Ours, ""},
		"left by another":                    {web, object(writtenBy + "annotations: {pennant.dev/left-by: db}"), "", Foreign, "add-on db"},
		"left unmarked":                      {web, object(writtenBy), "", Ours, ""},
		"left, and since taken by Helm":      {web, object(writtenBy + "annotations: {pennant.dev/left-by: web, " + helmWeb + "}"), "", Foreign, "Helm release"},
		"left by its release":                {web, object("annotations: {pennant.dev/left-by: 'release:web', " + helmWeb + "}"), "", Inherited, ""},
		"held by its release":                {web, object("annotations: {pennant.dev/held-by: 'release:web', " + helmWeb + "}"), "u", Inherited, ""},
		"a release finds its Helm marks":     {release, object("annotations: {" + helmWeb + "}"), "", Inherited, ""},
		"a release finds its hook":           {release, object("annotations: {pennant.dev/hook-run: web/id/pre-install/0/0}"), "", Inherited, ""},
		"a release finds another's hook":     {release, object("annotations: {pennant.dev/hook-run: web-2/id/pre-install/0/0}"), "", Foreign, ""},
		"a release finds its works'":         {release, object("", web), "", Inherited, ""},
		"a release finds what works left":    {release, object(writtenBy), "", Inherited, ""},
		"a release loses it to its works":    {release, object("", web), "u", HandedOver, ""},
		"a release finds another's":          {release, object("annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: other}"), "", Foreign, "other/web"},
		"the same add-on of a guest cluster": {web, object("", work("addon-web-deploy-hosting-guest-0")), "", Neighbours, "web of cluster guest"},
	} {
		got := tc.owner.Judge(object(""), tc.live, tc.recorded)
		if got.Standing != tc.want || !strings.Contains(got.OtherOwner, tc.otherOwner) || tc.otherOwner == "" && got.OtherOwner != "" {
			t.Errorf("%s: got %+v, want standing %d and the other owner %q", name, got, tc.want, tc.otherOwner)
		}
	}
}

func TestPart(t *testing.T) {
	const keep = "annotations: {helm.sh/resource-policy: keep}"
	for name, tc := range map[string]struct {
		owner Owner
		live  *unstructured.Unstructured
		want  Parting
	}{
		"its own":                         {web, object("", web), Delete},
		"shared but never held":           {web, object(writtenBy), Forget},
		"kept on the live object":         {web, object(keep, web), Leave},
		"which a plain work ignores":      {plain, object(keep, plain), Delete},
		"kept by a rule that is gone":     {web, object("annotations: {pennant.dev/held-by: web}"), Leave},
		"moved to another work":           {web, object("", web, webToo), Withdraw},
		"kept by another add-on":          {web, object("annotations: {pennant.dev/held-by: db}", web), Withdraw},
		"a release's own":                 {release, object("annotations: {pennant.dev/held-by: 'release:web'}"), Delete},
		"of a release's earlier revision": {release, object("annotations: {" + helmWeb + "}"), Delete},
		"taken from a release":            {release, object("annotations: {"+helmWeb+"}", web), Forget},
		"a release's, that another left":  {release, object("annotations: {pennant.dev/held-by: 'release:web', pennant.dev/left-by: db}"), Withdraw},
	} {
		if got := tc.owner.Part(tc.live, "u", false); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}

// Marks that did not settle would be a write loop, and a wrong deletion loses data.
func TestOwnersSettleAndOnlyTheLastDeletes(t *testing.T) {
	owners := []Owner{web, webToo, db, work("addon-dns-deploy-0"), {AddOn: "cache", Release: types.NamespacedName{Name: "cache"}}}
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		live, owning := object(""), random.Perm(len(owners))[:1+random.IntN(len(owners))]
		keeps, kept := map[int]bool{}, map[string]bool{}
		for _, i := range owning {
			keeps[i] = random.IntN(3) == 0
		}
		for len(owning) > 0 {
			var settled Marks
			for round := range 4 {
				for _, i := range owning {
					if owners[i].Own(Of(live), keeps[i]).Put(live); round == 3 && !settled.Equal(Of(live)) {
						t.Fatalf("seed %d: the marks go from %+v to %+v", seed, settled, Of(live))
					}
					settled = Of(live)
				}
			}
			n := random.IntN(len(owning))
			owner, keep := owners[owning[n]], keeps[owning[n]]
			owning = slices.Delete(owning, n, n+1)
			parting := owner.Part(live, "u", keep)
			if kept[owner.AddOn] = keep; parting == Delete {
				wanted := slices.ContainsFunc(owning, func(i int) bool { return owners[i].AddOn != owner.AddOn || !keeps[i] })
				if wanted || kept["db"] || kept["dns"] || kept["cache"] {
					t.Fatalf("seed %d: %s deletes an object with the marks %+v", seed, owner.AddOn, Of(live))
				}
				break
			}
			owner.Without(Of(live), parting == Leave).Put(live)
		}
	}
}
