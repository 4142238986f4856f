package traces

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	commonv1 "go.opentelemetry.io/proto/otlp/common/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
)

// Span is a received span. IDs are in hex, and attribute values are text.
type Span struct {
	Service, Name         string
	TraceID, ID, ParentID string
	// LinkedTraces are the trace IDs of its links.
	LinkedTraces []string
	// LinkedSpans are their span IDs, in the same order.
	LinkedSpans []string
	Failed      bool
	Start, End  time.Time
	Attributes  map[string]string
}

func (s Span) String() string { return s.Service + ": " + s.Name }

// Spans is a list to search.
type Spans []Span

// Find returns the first span of a service that has the attributes, each given
// as key=value.
func (spans Spans) Find(service string, attributes ...string) (Span, error) {
	for _, span := range spans {
		lacks := func(attribute string) bool {
			key, value, _ := strings.Cut(attribute, "=")
			return span.Attributes[key] != value
		}
		if span.Service == service && !slices.ContainsFunc(attributes, lacks) {
			return span, nil
		}
	}
	return Span{}, fmt.Errorf("%s has sent no span with %s", service, attributes)
}

// Since returns the spans that ended after a time.
func (spans Spans) Since(t time.Time) Spans {
	return slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return !s.End.After(t) })
}

// Trace returns the spans of one trace.
func (spans Spans) Trace(id string) Spans {
	return slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.TraceID != id })
}

// Path returns the spans from the root of a trace down to span. It fails while
// one of them has not arrived.
func (spans Spans) Path(span Span) (Spans, error) {
	path := Spans{span}
	for span.ParentID != "" {
		i := slices.IndexFunc(spans, func(s Span) bool { return s.TraceID == span.TraceID && s.ID == span.ParentID })
		if i < 0 {
			return nil, fmt.Errorf("the parent of %q has not arrived", span)
		}
		span = spans[i]
		path = append(path, span)
	}
	slices.Reverse(path)
	return path, nil
}

func newSpan(service string, span *tracev1.Span) Span {
	s := Span{
		Service: service, Name: span.GetName(),
		TraceID:    hex.EncodeToString(span.GetTraceId()),
		ID:         hex.EncodeToString(span.GetSpanId()),
		ParentID:   hex.EncodeToString(span.GetParentSpanId()),
		Start:      time.Unix(0, int64(span.GetStartTimeUnixNano())),
		End:        time.Unix(0, int64(span.GetEndTimeUnixNano())),
		Attributes: attributes(span.GetAttributes()),
		Failed:     span.GetStatus().GetCode() == tracev1.Status_STATUS_CODE_ERROR,
	}
	for _, link := range span.GetLinks() {
		s.LinkedTraces = append(s.LinkedTraces, hex.EncodeToString(link.GetTraceId()))
		s.LinkedSpans = append(s.LinkedSpans, hex.EncodeToString(link.GetSpanId()))
	}
	return s
}

func attributes(pairs []*commonv1.KeyValue) map[string]string {
	values := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		values[pair.GetKey()] = text(pair.GetValue())
	}
	return values
}

func text(value *commonv1.AnyValue) string {
	switch v := value.GetValue().(type) {
	case *commonv1.AnyValue_IntValue:
		return strconv.FormatInt(v.IntValue, 10)
	case *commonv1.AnyValue_ArrayValue:
		var items []string
		for _, item := range v.ArrayValue.GetValues() {
			items = append(items, text(item))
		}
		return strings.Join(items, ", ")
	}
	return value.GetStringValue()
}
