package chart

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// ValuesGrace is how long an optional Secret or ConfigMap of values may be missing
// before an add-on that runs with it is rendered without. "kubectl replace --force"
// and GitOps tools delete an object and create it again.
const ValuesGrace = 5 * time.Minute

// awaitValues returns what to record of the job's optional values, and an error while
// the job has to wait for one of them. A preview shows how the wait would end.
func (s *Source) awaitValues(j *job, recorded map[string]time.Time) (map[string]time.Time, error) {
	next, awaited := trackOptional(recorded, j.values.optional, time.Now().UTC().Truncate(time.Second))
	if awaited == "" || s.previews() {
		return next, nil
	}
	until := next[awaited].Add(ValuesGrace)
	s.renderAt(j, until)
	return next, waiting(fmt.Sprintf("the optional values in %s have gone from namespace %s. Nothing changes unless they are still missing at %s: "+
		"to do without them now, take them out of spec.valuesFrom", awaited, s.hub.Namespace, until.Format(time.RFC3339)))
}

// trackOptional keeps the objects that exist and those that went, with the time at
// which they were first missed. awaited is one whose grace has not run out, or "".
// Those whose grace has are forgotten only once nothing is awaited.
func trackOptional(recorded map[string]time.Time, exists map[string]bool, now time.Time) (next map[string]time.Time, awaited string) {
	next = map[string]time.Time{}
	for _, object := range slices.Sorted(maps.Keys(exists)) {
		since, used := recorded[object]
		switch {
		case exists[object]:
			next[object] = time.Time{}
		case used:
			if since.IsZero() {
				since = now
			}
			if next[object] = since; now.Before(since.Add(ValuesGrace)) {
				awaited = object
			}
		}
	}
	if awaited == "" {
		maps.DeleteFunc(next, func(object string, _ time.Time) bool { return !exists[object] })
	}
	return next, awaited
}
