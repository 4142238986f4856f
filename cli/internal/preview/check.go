package preview

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/cli/internal/conform"
)

// maxProblems bounds an error, as one slip in a chart's helper is in every object.
const maxProblems = 10

// result is what an add-on gives one cluster, with the values of its Secrets.
type result struct {
	job      job
	objects  []*unstructured.Unstructured
	warnings []string
	// templates, if set, names the file of a chart that an object comes from.
	templates func(*unstructured.Unstructured) string
}

// check says which of the objects a cluster would refuse for their shape, and from
// which file each comes. The CRDs among them, the files' objects and others count.
func (p *Preview) check(r result, others ...*unstructured.Unstructured) error {
	known := slices.Concat(others, r.objects)
	for _, object := range p.given {
		known = append(known, object.Unstructured)
	}
	checker := conform.New(known)
	var problems []error
	for _, object := range r.objects {
		if err := checker.Check(object); err != nil && len(problems) < maxProblems {
			problems = append(problems, fmt.Errorf("%s: %s %s: %w", p.fileOf(r, object), object.GetKind(), object.GetName(), err))
		}
	}
	return errors.Join(problems...)
}

// fileOf names a chart's template, the file that holds an AddOnTemplate, or else the config.
func (p *Preview) fileOf(r result, object *unstructured.Unstructured) string {
	if r.templates != nil && r.templates(object) != "" {
		return r.templates(object)
	}
	first, _ := r.job.configs.First(r.job.source.Describe().Configs[0].GroupResource())
	for _, given := range p.given {
		if given.Unstructured == first.Object {
			return given.File
		}
	}
	return first.String()
}
