package traceid

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
)

// Span names one span of one trace. The zero Span names none.
type Span struct {
	Trace [16]byte
	ID    [8]byte
}

// Derive returns the root of a trace that two services must agree on without a
// word between them. Like [Of], it must never change.
func Derive(parts ...string) Span {
	sum := sha256.Sum256([]byte(strings.Join(parts, "/")))
	return Span{[16]byte(sum[:16]), [8]byte(sum[16:24])}
}

var traceparent = regexp.MustCompile(`^00-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}$`)

// Parse reads a W3C traceparent, and gives the zero Span for any other text. It
// drops the flags: no writer decides for us what is sampled.
func Parse(text string) (s Span) {
	if match := traceparent.FindStringSubmatch(text); match != nil {
		_, _ = hex.Decode(s.Trace[:], []byte(match[1])) // The pattern has checked both.
		_, _ = hex.Decode(s.ID[:], []byte(match[2]))
	}
	if !s.Valid() {
		return Span{}
	}
	return s
}

// Valid reports whether s names a span.
func (s Span) Valid() bool { return s.Trace != [16]byte{} && s.ID != [8]byte{} }

// TraceID returns the trace's ID as viewers take it, or "" for the zero Span.
func (s Span) TraceID() string {
	if !s.Valid() {
		return ""
	}
	return hex.EncodeToString(s.Trace[:])
}

// String returns the W3C traceparent.
func (s Span) String() string { return fmt.Sprintf("00-%x-%x-01", s.Trace, s.ID) }

// Annotated returns the span in an object's traceparent annotation.
func Annotated(obj metav1.Object) Span {
	return Parse(obj.GetAnnotations()[api.TraceparentAnnotation])
}

// Annotate puts s in an object's traceparent annotation. The zero Span takes that out.
func (s Span) Annotate(obj metav1.Object) {
	annotations := maps.Clone(obj.GetAnnotations())
	delete(annotations, api.TraceparentAnnotation)
	if s.Valid() {
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[api.TraceparentAnnotation] = s.String()
	}
	obj.SetAnnotations(annotations)
}
