package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"pennant.dev/pennant/cli/internal/screen"
)

// output is the value of -o.
type output struct {
	format  string
	allowed []string
}

func outputFlag(command *cobra.Command, allowed ...string) *output {
	o := &output{allowed: allowed}
	command.Flags().VarP(o, "output", "o", "output format: "+strings.Join(allowed, ", "))
	completeFlag(command, "output", func() []string { return allowed })
	return o
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }

func (o *output) Set(format string) error {
	if !slices.Contains(o.allowed, format) {
		return errors.New("it must be one of " + strings.Join(o.allowed, ", "))
	}
	o.format = format
	return nil
}

func (o *output) wide() bool    { return o.format == "wide" }
func (o *output) machine() bool { return o.format == "json" || o.format == "yaml" }

// print shows a report as data, or else as the page that draw returns.
func (o *output) print(to *screen.Screen, report any, draw func() *screen.Page) error {
	switch o.format {
	case "json":
		return to.JSON(report)
	case "yaml":
		return to.YAML(report)
	}
	to.Print(draw())
	return nil
}

// selector is the value of -l.
type selector struct{ text *string }

func selectorFlag(command *cobra.Command, into *string) {
	command.Flags().VarP(selector{into}, "selector", "l", "only the clusters with these labels, such as env=prod")
	completeFlag(command, "selector", func() []string { return nil })
}

func (s selector) String() string { return *s.text }
func (s selector) Type() string   { return "selector" }

func (s selector) Set(text string) error {
	*s.text = text
	_, err := labels.Parse(text)
	return err
}

// timeout is the value of --timeout.
type timeout time.Duration

func timeoutFlag(command *cobra.Command, byDefault time.Duration) *timeout {
	t := new(timeout(byDefault))
	command.Flags().Var(t, "timeout", "how long to wait; 0 is for ever")
	return t
}

func (t *timeout) String() string { return time.Duration(*t).String() }
func (t *timeout) Type() string   { return "duration" }

func (t *timeout) Set(text string) error {
	d, err := time.ParseDuration(text)
	if *t = timeout(d); err != nil || d < 0 {
		return errors.New("it must be a duration such as 90s or 5m")
	}
	return nil
}

// within runs a command's work. Once the time is up, its failure is errTimeout,
// also if that caught it in the middle of a request.
func (t *timeout) within(ctx context.Context, run func(context.Context) error) error {
	if *t == 0 {
		return run(ctx)
	}
	timedOut := fmt.Errorf("%w after %s", errTimeout, t)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(*t), timedOut)
	defer cancel()
	err := run(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errTimeout) && !errors.Is(err, errTimeout) {
		return timedOut
	}
	return err
}
