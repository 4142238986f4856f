package devfleet

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// A chart is rendered once, for these stand-ins, and not for each of the many
// namespaces and clusters that tests make.
const (
	anyNamespace = "devfleet-namespace"
	anyCluster   = "devfleet-cluster"
)

// charts renders the services' Helm charts.
type charts struct {
	root     string
	helm     func() (string, error)
	rendered sync.Map // From helm's arguments to a func() (string, error).
}

func newCharts(root string, progress io.Writer) *charts {
	return &charts{root: root, helm: sync.OnceValues(func() (string, error) {
		return output(exec.Command(filepath.Join(root, "hack", "tool"), "helm"), progress)
	})}
}

func (c *charts) render(o ServiceOptions) ([]*unstructured.Unstructured, error) {
	helm, err := c.helm()
	if err != nil {
		return nil, err
	}
	args := []string{"template", o.Name, filepath.Join(cmp.Or(o.Root, c.root), "charts", o.Name), "--namespace", anyNamespace}
	if o.Mode != "" {
		args = append(args, "--set", "mode="+o.Mode)
	}
	if o.Cluster != "" {
		args = append(args, "--set", "clusterName="+anyCluster)
	}
	for _, value := range o.Values {
		args = append(args, "--set", value)
	}
	render, _ := c.rendered.LoadOrStore(strings.Join(args, "\x00"), sync.OnceValues(func() (string, error) {
		return output(exec.Command(helm, args...), io.Discard)
	}))
	documents, err := render.(func() (string, error))()
	if err != nil {
		return nil, err
	}
	return Decode(strings.NewReplacer(anyNamespace, o.Namespace, anyCluster, o.Cluster).Replace(documents))
}

// Grant creates the ServiceAccount and RBAC that a service's chart renders, and
// returns that account's access once the rights are in force.
func (s *Server) Grant(ctx context.Context, options ServiceOptions) (Access, error) {
	rendered, err := s.fleet.charts.render(options)
	if err != nil {
		return Access{}, err
	}
	account, objects := rightsIn(rendered, options.Namespace)
	if account == "" {
		return Access{}, fmt.Errorf("charts/%s renders no ServiceAccount", options.Name)
	}
	ensured := map[string]bool{"": true}
	for _, object := range objects {
		if namespace := object.GetNamespace(); !ensured[namespace] {
			ensured[namespace] = true
			if err := s.EnsureNamespace(ctx, namespace); err != nil {
				return Access{}, err
			}
		}
	}
	if err := s.Apply(ctx, objects...); err != nil {
		return Access{}, err
	}
	if err := s.awaitRights(ctx, objects); err != nil {
		return Access{}, err
	}
	return s.AccessAs(ctx, options.Namespace, account)
}

// rightsIn picks the ServiceAccount, roles and bindings out of a chart's output.
// It adds the namespace to the names of roles and bindings, so that many
// installs can share an API server.
func rightsIn(rendered []*unstructured.Unstructured, namespace string) (account string, objects []*unstructured.Unstructured) {
	renamed := func(name string) string { return name + ":" + namespace }
	own := map[[2]string]bool{}
	for _, object := range rendered {
		own[[2]string{object.GetKind(), object.GetName()}] = true
	}
	for _, object := range rendered {
		switch {
		case object.GetKind() == rbacv1.ServiceAccountKind:
			account = object.GetName()
		case object.GroupVersionKind().Group == rbacv1.GroupName:
			object.SetName(renamed(object.GetName()))
			role, _, _ := unstructured.NestedStringMap(object.Object, "roleRef")
			if own[[2]string{role["kind"], role["name"]}] {
				_ = unstructured.SetNestedField(object.Object, renamed(role["name"]), "roleRef", "name")
			}
		default:
			continue
		}
		if object.GetNamespace() == "" && !strings.HasPrefix(object.GetKind(), "Cluster") {
			object.SetNamespace(namespace)
		}
		objects = append(objects, object)
	}
	return account, objects
}

// awaitRights waits until the authorizer, which reads from caches, honours each
// binding among objects. Else a service's first request could be refused.
func (s *Server) awaitRights(ctx context.Context, objects []*unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, object := range objects {
		review, ok := sampleRight(object, objects)
		if !ok {
			continue
		}
		err := Until(ctx, func(ctx context.Context) error {
			answer, err := s.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			if err == nil && !answer.Status.Allowed {
				err = fmt.Errorf("%s is not in force", RefTo(object))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sampleRight returns one request that a binding allows, if object binds a
// ServiceAccount to a role among objects.
func sampleRight(object *unstructured.Unstructured, objects []*unstructured.Unstructured) (*authorizationv1.SubjectAccessReview, bool) {
	var binding rbacv1.RoleBinding // The cluster-wide kinds have the same fields.
	var role rbacv1.Role
	convert := runtime.DefaultUnstructuredConverter.FromUnstructured
	if convert(object.Object, &binding) != nil || len(binding.Subjects) == 0 || binding.Subjects[0].Kind != rbacv1.ServiceAccountKind {
		return nil, false
	}
	i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == binding.RoleRef.Kind && o.GetName() == binding.RoleRef.Name
	})
	if i < 0 || convert(objects[i].Object, &role) != nil || len(role.Rules) == 0 || len(role.Rules[0].Resources) == 0 {
		return nil, false
	}
	rule, subject := role.Rules[0], binding.Subjects[0]
	request := &authorizationv1.ResourceAttributes{Namespace: binding.Namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
	request.Resource, request.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if len(rule.ResourceNames) > 0 {
		request.Name = rule.ResourceNames[0]
	}
	return &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + subject.Namespace + ":" + subject.Name,
		ResourceAttributes: request,
	}}, true
}

// Helm returns the path of helm, which it installs if need be.
func (f *Fleet) Helm() (string, error) { return f.charts.helm() }
