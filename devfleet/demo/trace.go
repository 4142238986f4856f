package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pennant.dev/pennant/devfleet/traces"
)

// startTracing has every service send its spans to the stage, until ctx ends.
func (s *Stage) startTracing(ctx context.Context) (err error) {
	if s.collector, err = traces.Start(); err != nil {
		return err
	}
	context.AfterFunc(ctx, s.collector.Close)
	s.options.Env = slices.Concat(s.options.Env, s.collector.Env(traces.HTTP))
	return nil
}

// showTrace draws the trace of the failure that breakAndMend caused.
func showTrace(ctx context.Context, s *Stage, n *Narrator) error {
	if s.collector == nil {
		return errors.New("the stage was started without Options.Trace")
	}
	var path traces.Spans
	err := until(ctx, func(context.Context) error {
		spans := s.collector.Spans()
		verdict, err := spans.Find("addon-deploy", "pennant.cluster="+s.Clusters[0].Name,
			"pennant.condition.Available.old_status=True", "pennant.condition.Available.status=False")
		if err == nil {
			path, err = spans.Path(verdict)
		}
		return err
	})
	if err != nil {
		return err
	}
	root := path[0]
	fmt.Fprintf(n.Out, "  %s\n", n.styled(faint, "trace "+root.TraceID+", caused by "+root.Attributes["pennant.causes"]))
	for line := range strings.Lines(s.collector.Spans().Waterfall(root)) {
		fmt.Fprint(n.Out, "  ", line)
	}
	return nil
}
