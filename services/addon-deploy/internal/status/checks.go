package status

import (
	"errors"
	"slices"
	"strings"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

var errNoResult = errors.New("no probe result")

// probed gives the word of a source's own probes, which name the object themselves.
func probed(probes []source.Probe, object works.Object) readiness.Named {
	switch err := checkProbes(probes, object); {
	case errors.Is(err, errNoResult):
		return readiness.Named{Report: readiness.Report{Health: readiness.Unknown}}
	case err != nil:
		cause := readiness.Cause{Reason: readiness.ReasonRuleNotMet, Message: err.Error()}
		return readiness.Named{Report: readiness.Report{Health: readiness.Unavailable, HealthCause: cause}}
	}
	return readiness.Named{Report: readiness.Ready}
}

// checkProbes says why an object is not healthy. One that is not probed always is.
func checkProbes(probes []source.Probe, object works.Object) error {
	feedback := slices.DeleteFunc(slices.Clone(object.Feedback), func(value workv1.FeedbackValue) bool {
		return strings.HasPrefix(value.Name, works.RolloutPrefix) // No probe asked for it.
	})
	for _, probe := range probes {
		switch {
		case !manifestconfig.Selects(probe.Objects, object.Identifier):
		case len(feedback) == 0:
			return errNoResult
		case probe.Check != nil:
			if err := probe.Check(object.Identifier, feedback); err != nil {
				return err
			}
		}
	}
	return nil
}
