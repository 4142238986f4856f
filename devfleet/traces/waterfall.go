package traces

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

const barWidth = 24

// Waterfall draws the trace that hangs from root, one span to a line, with its
// start and duration in milliseconds.
func (spans Spans) Waterfall(root Span) string {
	trace := spans.Trace(root.TraceID)
	total := time.Nanosecond
	for _, span := range trace {
		total = max(total, span.End.Sub(root.Start))
	}
	column := func(t time.Time) int { return min(max(int(barWidth*t.Sub(root.Start)/total), 0), barWidth-1) }

	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	var draw func(Span, int)
	draw = func(span Span, depth int) {
		from, to := column(span.Start), column(span.End)+1
		fmt.Fprintf(table, "%s\t%s%s\t%s%s%s\t%6.1f +%5.1f ms\n", span.Service, strings.Repeat(" ", depth), span.Name,
			strings.Repeat("·", from), strings.Repeat("█", max(to-from, 0)), strings.Repeat("·", barWidth-to),
			milliseconds(span.Start.Sub(root.Start)), milliseconds(span.End.Sub(span.Start)))
		for _, child := range trace {
			if child.ParentID == span.ID {
				draw(child, depth+1)
			}
		}
	}
	draw(root, 0)
	_ = table.Flush() // A strings.Builder cannot fail.
	return out.String()
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
