package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/rules"
	"pennant.dev/pennant/services/work-status/internal/controller"
	"pennant.dev/pennant/services/work-status/internal/feedback"
	"pennant.dev/pennant/services/work-status/internal/report"
)

const rawFeedbackFlag = "raw-feedback"

type flags struct {
	set          *pflag.FlagSet
	raw          bool
	rawLength    int
	pollInterval time.Duration
}

func (f *flags) bind(set *pflag.FlagSet) {
	f.set = set
	set.BoolVar(&f.raw, rawFeedbackFlag, false,
		"Report floats, maps, lists and several matches as JSON (default: true standalone, false beside OCM)")
	set.IntVar(&f.rawLength, "max-raw-feedback-length", feedback.MaxRawLength, "The longest such value, in bytes")
	set.DurationVar(&f.pollInterval, "poll-interval", objectwatch.DefaultPollInterval, "Time between reads of objects that cannot be watched")
}

func (f *flags) validate(app.Mode) error {
	if f.rawLength < 1 || f.rawLength > feedback.MaxRawLength {
		return fmt.Errorf("--max-raw-feedback-length must be from 1 to %d, which is all that a ManifestWork can hold", feedback.MaxRawLength)
	}
	if f.pollInterval < time.Second {
		return errors.New("--poll-interval must be at least 1s")
	}
	return nil
}

// options is the one place that knows what each mode means.
func (f *flags) options(mode app.Mode) (controller.Options, error) {
	evaluator, err := rules.NewEvaluator()
	if err != nil {
		return controller.Options{}, err
	}
	alone := mode == app.Standalone
	raw := alone
	if f.set.Changed(rawFeedbackFlag) {
		raw = f.raw
	}
	return controller.Options{
		Reporter: report.Reporter{
			Feedback:      feedback.Reader{Raw: raw, RawLength: f.rawLength, StatefulSets: alone, AnyOrder: !alone},
			Rules:         evaluator,
			LatchComplete: alone,
			AwaitApplied:  alone,
			HonorExecutor: alone,
			DeferOnErrors: !alone,
			JudgeAddOns:   alone,
		},
		PollInterval:      f.pollInterval,
		ConfirmOverwrites: !alone,
	}, nil
}
