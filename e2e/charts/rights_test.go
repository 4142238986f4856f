package charts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/e2e/harness"
)

// Every other e2e test shows that the charts grant enough. These show that they grant no more.
func TestRightsEndWhereTheyShould(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	for _, tc := range []struct {
		service, values string
		// Each is "verb resource.group[/subresource] namespace [name]", where "own" is the service's.
		may, mayNot []string
	}{
		{
			service: "work-status",
			may:     []string{"watch deployments.apps other", "update leases.coordination.k8s.io own"},
			mayNot:  []string{"patch deployments.apps other", "create configmaps own", "update leases.coordination.k8s.io other"},
		},
		{
			service: "work-status",
			may:     []string{"list widgets.example.com other", "get nodes other"},
			mayNot:  []string{"get nodes/proxy other", "get pods/exec other", "get pods/log other", "get services/proxy other", "get widgets.example.com/console other"},
		},
		{
			service: "cluster-identity", values: "managedKubeconfigSecret=c1",
			may:    []string{"patch secrets own pennant-hub-kubeconfig"},
			mayNot: []string{"list secrets other", "get secrets own c1", "list nodes other"},
		},
		{
			service: "clusterset-member", values: "tokenSecrets={east}",
			may:    []string{"watch secrets own east"},
			mayNot: []string{"watch secrets own", "list secrets own pennant-hub-kubeconfig"},
		},
		{
			service: "work-status", values: "readableResources[0].apiGroups={apps},readableResources[0].resources={deployments}",
			may:    []string{"watch deployments.apps other"},
			mayNot: []string{"get secrets other", "get secrets own", "get daemonsets.apps other"},
		},
		{
			service: "work-status", values: "managedKubeconfigSecret=c1",
			may:    []string{"update leases.coordination.k8s.io own"},
			mayNot: []string{"get deployments.apps other"},
		},
		{
			service: "work-apply", values: "managedKubeconfigSecret=c1",
			may:    []string{"update leases.coordination.k8s.io own"},
			mayNot: []string{"create deployments.apps other", "get secrets own"},
		},
		{
			service: "addon-lease",
			may:     []string{"watch leases.coordination.k8s.io other"},
			mayNot:  []string{"update leases.coordination.k8s.io other", "get secrets own"},
		},
		{
			service: "addon-healthcheck", values: "mode=beside-ocm",
			may:    []string{"watch managedclusters.cluster.open-cluster-management.io other"},
			mayNot: []string{"patch managedclusters.cluster.open-cluster-management.io other", "get secrets own"},
		},
		{
			service: "addon-rollout",
			may:     []string{"patch addonledgers.pennant.dev other"},
			mayNot:  []string{"get secrets own", "create addonapprovals.pennant.dev other", "patch manifestworks.work.open-cluster-management.io other"},
		},
		{
			service: "addon-deploy",
			may:     []string{"create manifestworks.work.open-cluster-management.io other"},
			mayNot:  []string{"list secrets other", "create deployments.apps other"},
		},
		{
			service: "clusterset-member",
			may:     []string{"watch secrets own"},
			mayNot:  []string{"get secrets other", "update secrets own"},
		},
	} {
		t.Run(tc.service, func(t *testing.T) {
			t.Parallel()
			h := online(t, server)
			deploy(t, h, tc.service, "--set", tc.values)
			harness.Eventually(t, func() error {
				for _, request := range slices.Concat(tc.may, tc.mayNot) {
					if got := allowed(t, server, h.Namespace, tc.service, request); got != slices.Contains(tc.may, request) {
						return fmt.Errorf("%s: allowed is %t", request, got)
					}
				}
				return nil
			})
		})
	}
}

func allowed(t *testing.T, server *harness.Server, namespace, service, request string) bool {
	t.Helper()
	words := append(strings.Fields(request), "")
	name, subresource, _ := strings.Cut(words[1], "/")
	resource := schema.ParseGroupResource(name)
	attributes := authorizationv1.ResourceAttributes{
		Verb: words[0], Group: resource.Group, Resource: resource.Resource, Subresource: subresource, Namespace: words[2], Name: words[3],
	}
	if attributes.Namespace == "own" {
		attributes.Namespace = namespace
	}
	review, err := server.Kube.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:" + namespace + ":" + service, ResourceAttributes: &attributes},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
	return review.Status.Allowed
}

func TestWorkStatusOnlyReadsItsCluster(t *testing.T) {
	t.Parallel()
	var role rbacv1.ClusterRole
	rendered := render(t, "work-status").object(t, "ClusterRole", "pennant:pennant:work-status")
	harness.Check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(rendered.Object, &role))
	for _, rule := range role.Rules {
		for _, verb := range rule.Verbs {
			if !slices.Contains([]string{"get", "list", "watch"}, verb) {
				t.Errorf("it may %s %s", verb, rule.Resources)
			}
		}
	}
}
