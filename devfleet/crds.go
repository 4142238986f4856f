package devfleet

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/devfleet/ref"
)

// CRDs is a pattern for files that hold CustomResourceDefinitions. It is taken
// from the checkout's root unless it is absolute, or starts with "ocm:" for the
// root of OCM's API module.
type CRDs string

// The CRDs that Pennant's services use.
const (
	AddonCRDs       CRDs = "ocm:addon/v1alpha1/*.crd.yaml"
	ClusterCRDs     CRDs = "ocm:cluster/v1/*.crd.yaml"
	WorkCRDs        CRDs = "ocm:work/v1/*_manifestworks.crd.yaml"
	AppliedWorkCRDs CRDs = "ocm:work/v1/*_appliedmanifestworks.crd.yaml"
	ClaimCRDs       CRDs = "ocm:cluster/v1alpha1/*_clusterclaims.crd.yaml"
	PennantCRDs     CRDs = "libs/api/crds/*.yaml"
)

// HubCRDs returns the CRDs of a hub.
func HubCRDs() []CRDs { return []CRDs{AddonCRDs, ClusterCRDs, WorkCRDs, PennantCRDs} }

// ManagedCRDs returns the CRDs of a managed cluster.
func ManagedCRDs() []CRDs { return []CRDs{AppliedWorkCRDs, ClaimCRDs, PennantCRDs} }

// InstallCRDs applies CRDs and waits until they are served.
func (s *Server) InstallCRDs(ctx context.Context, patterns ...CRDs) error {
	var crds []*unstructured.Unstructured
	for _, pattern := range patterns {
		found, err := s.fleet.readCRDs(pattern)
		if err != nil {
			return fmt.Errorf("reading CRDs %s: %w", pattern, err)
		}
		crds = append(crds, found...)
	}
	if err := s.Apply(ctx, crds...); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, crd := range crds {
		if err := s.AwaitCRD(ctx, crd); err != nil {
			return err
		}
	}
	return nil
}

// AwaitCRD waits until an applied CRD is established and shows in discovery.
func (c *Client) AwaitCRD(ctx context.Context, crd *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	err := Until(ctx, func(ctx context.Context) error {
		if err := c.backdateEstablished(ctx, RefTo(crd)); err != nil {
			return err
		}
		// With no version, any that is served will do.
		_, err := c.Resource(ref.To(group+"/", kind, "", ""))
		return err
	})
	if err != nil {
		return fmt.Errorf("waiting for CRD %s: %w", crd.GetName(), err)
	}
	return nil
}

// backdateEstablished spares clients the two seconds for which an API server
// holds each create while a CRD is less than five seconds old.
func (c *Client) backdateEstablished(ctx context.Context, crd ref.Object) error {
	resource, err := c.Resource(crd)
	if err != nil {
		return err
	}
	found, err := resource.Get(ctx, crd.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	conditions, err := Conditions(found)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(conditions, func(c metav1.Condition) bool {
		return c.Type == "Established" && c.Status == metav1.ConditionTrue
	})
	if i < 0 {
		return fmt.Errorf("not established: %v", conditions)
	}
	if time.Since(conditions[i].LastTransitionTime.Time) > time.Minute {
		return nil
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/status/conditions/%d/lastTransitionTime","value":%q}]`,
		i, time.Now().Add(-time.Minute).UTC().Format(time.RFC3339))
	_, err = resource.Patch(ctx, crd.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (f *Fleet) readCRDs(crds CRDs) ([]*unstructured.Unstructured, error) {
	pattern, inOCM := strings.CutPrefix(string(crds), "ocm:")
	if inOCM {
		module, err := f.ocmModule()
		if err != nil {
			return nil, err
		}
		pattern = filepath.Join(module, pattern)
	} else if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(f.Root, pattern)
	}
	files, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	var objects []*unstructured.Unstructured
	for _, file := range files {
		found, err := ReadObjects(file)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// ReadObjects parses a file of YAML documents.
func ReadObjects(path string) ([]*unstructured.Unstructured, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	objects, err := Decode(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return objects, nil
}

// findOCMModule returns the folder of the module that the services were built
// with, so that their types and the CRDs agree.
func (f *Fleet) findOCMModule() (string, error) {
	cmd := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "open-cluster-management.io/api")
	cmd.Dir = filepath.Join(f.Root, "devfleet")
	return output(cmd, f.progress)
}
