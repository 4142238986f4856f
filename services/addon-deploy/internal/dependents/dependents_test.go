package dependents

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func TestOf(t *testing.T) {
	fresh := func() *fixtures.AddOn { return fixtures.MakeAddOn("c", "operator") }
	held := func() *fixtures.AddOn {
		return fresh().Annotation(api.DependentsAnnotation, "widget").Finalizer(api.DependentsFinalizer)
	}
	deleted := func() *fixtures.AddOn { return held().Deleted(time.Now()) }
	owned := []*works.Work{{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: "ManagedClusterAddOn"}}}}}
	for name, tc := range map[string]struct {
		addon *fixtures.AddOn
		Candidate
		kept bool
	}{
		"a dependent is not on this cluster":  {fresh(), Candidate{Defined: true, Declared: true}, false},
		"it waits to be delivered":            {fresh(), Candidate{Defined: true, Declared: true, Installed: true}, true},
		"it never was":                        {deleted(), Candidate{Defined: true, Declared: true, Installed: true}, false},
		"it runs":                             {deleted(), Candidate{Defined: true, Declared: true, Installed: true, Works: owned}, true},
		"only its objects are left":           {deleted(), Candidate{Works: owned}, true},
		"they are gone":                       {deleted(), Candidate{}, false},
		"they were orphaned":                  {deleted(), Candidate{Works: []*works.Work{{}}}, false},
		"it no longer depends":                {deleted(), Candidate{Defined: true, Installed: true, Works: owned}, false},
		"a stranger has lost its definition":  {fresh(), Candidate{Installed: true, Works: owned}, false},
		"the wait is skipped":                 {deleted().Annotation(api.SkipPreDeleteAnnotation, "true"), Candidate{Works: owned}, false},
		"it is too late to add the finalizer": {fresh().Deleted(time.Now()), Candidate{Defined: true, Declared: true, Works: owned}, false},
	} {
		tc.Name = "widget"
		if got := Of(tc.addon.Obj(), []Candidate{tc.Candidate}); (len(got) > 0) != tc.kept {
			t.Errorf("%s: kept for %v", name, got)
		}
	}
}
