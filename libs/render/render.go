// Package render renders a chart with Helm's own engine, in a child process. It
// knows nothing of where the chart comes from or where the objects go.
//
// A chart is a program. Go can neither stop a template that loops nor survive one
// that recurses without end, and Helm logs values. So each call runs this same
// executable again, with a limit on its CPU time and memory, no log and no
// credentials. What a template wants to know of a cluster, the child asks its
// parent. Any program that imports the package can be that child.
package render

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

// Request is everything that a rendering depends on.
type Request struct {
	Archive []byte
	Release Release
	Cluster Cluster
	// Values are the user's, which the chart's schema judges. Final, if set, are what
	// the templates get instead: the same, with any that the caller adds.
	Values, Final map[string]any
	// Generated is from an earlier [Result], and is given to the templates again.
	Generated Generated
	// Confidential says that values come from a Secret, so that an error may quote
	// nothing but the chart.
	Confidential bool
	// Verbatim reads each document as it was printed, without the line break that
	// "helm install" puts after it.
	Verbatim bool
	// Pods, if set, and then Patches change what the chart gives.
	Pods    *v1alpha1.PodSettings
	Patches []v1alpha1.Patch
	// WithRecord asks for [Result.Record].
	WithRecord bool

	// Lookup answers the template function of that name, with nil for what does not
	// exist. Its error ends the rendering. If it is nil, nothing is ever found.
	Lookup func(context.Context, Query) (map[string]any, error) `json:"-"`
	// Image, if set, rewrites each image in the value global.imageOverrides.
	Image func(string) string `json:"-"`
}

// Release is .Release.
type Release struct {
	Name, Namespace string
	Revision        int
	Upgrade         bool
}

// Cluster is .Capabilities. The kinds that crds/ defines are added to it.
type Cluster struct {
	Version string
	// Major and Minor are as the API server reports them, such as "33+". The default
	// is to take them from Version.
	Major, Minor string
	// APIs are each group/version or group/version/Kind.
	APIs []string
	// Discovered says that APIs is all that the cluster serves. Otherwise the stable
	// APIs of its version are added.
	Discovered bool
}

// Query is the arguments of a call of lookup. Without a name, it asks for a list.
type Query struct{ APIVersion, Kind, Namespace, Name string }

func (q Query) String() string {
	return strings.TrimSpace(q.APIVersion + " " + q.Kind + " " + strings.Trim(q.Namespace+"/"+q.Name, "/"))
}

// Names reports whether the query asks for this object. Either may lack a namespace,
// as only a cluster knows which kinds have one.
func (q Query) Names(object *unstructured.Unstructured) bool {
	return q.Name == object.GetName() && q.Stub().GroupVersionKind().GroupKind() == object.GroupVersionKind().GroupKind() &&
		(object.GetNamespace() == "" || q.Namespace == "" || q.Namespace == object.GetNamespace())
}

// Result is a rendered chart.
type Result struct {
	Metadata
	// CRDs are from crds/, and Objects, in Helm's order, from templates/.
	CRDs, Objects []*unstructured.Unstructured
	Files         Files
	// Generated is what the templates drew, in this call or an earlier one.
	Generated Generated
	// Guessed lists the APIs that a template asked for and was told are absent, where
	// only the cluster can know.
	Guessed []string
	Record  *Record
}

// Files says which of a chart's templates gave each object.
type Files map[string]string

// Of returns the path of an object's template, or "".
func (f Files) Of(object *unstructured.Unstructured) string { return f[fileKey(object)] }

func fileKey(object *unstructured.Unstructured) string {
	return object.GetKind() + "/" + object.GetName()
}

// Metadata is from Chart.yaml.
type Metadata struct{ Name, Version string }

// Fault is an error in the chart or its values. Trying again will not help.
type Fault string

func (f Fault) Error() string { return string(f) }

// Inspect checks that an archive is a chart that can be installed.
func Inspect(ctx context.Context, archive []byte) (Metadata, error) {
	result, err := run(ctx, call{Request: Request{Archive: archive}, InspectOnly: true})
	return result.Metadata, err
}

// Render renders a chart. An error that is no [Fault], such as the end of ctx, says
// nothing about the chart.
func Render(ctx context.Context, request Request) (Result, error) {
	return run(ctx, call{Request: request, RewriteImages: request.Image != nil})
}
