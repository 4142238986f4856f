// Package traceid derives trace and span IDs from a write to an API object, and
// reads and writes those that an object carries. It stands apart from telemetry
// so that a program can name a trace without carrying an exporter.
package traceid

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Of derives the IDs of the write that gave obj its resourceVersion. Writer and
// watcher each compute them, on different clusters and perhaps at different
// versions of Pennant, so this function must never change.
func Of(obj metav1.Object) (trace [16]byte, span [8]byte) {
	s := Derive(string(obj.GetUID()), obj.GetResourceVersion())
	return s.Trace, s.ID
}
