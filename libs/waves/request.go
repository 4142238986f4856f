package waves

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

// maxAttempt is the most that an AddOnApproval takes too.
const maxAttempt = 1_000_000_000

// Action is what a [Request] asks for.
type Action string

// The actions.
const (
	Undo  Action = "Undo"
	Retry Action = "Retry"
)

// Request is the value of [api.RolloutRequestAnnotation]. It counts only during the
// attempt that it names, and meeting it begins the next. So it is met once, and never
// against a revision that whoever asked has not seen.
type Request struct {
	Action  Action `json:"action"`
	Attempt int64  `json:"attempt"`
	// ToRevision is where an undo goes.
	ToRevision int64 `json:"toRevision,omitempty"`
}

// RequestOn returns the request on a rollout, or the zero value if there is none.
func RequestOn(rollout *v1alpha1.AddOnRollout) (request Request, err error) {
	value, ok := rollout.Annotations[api.RolloutRequestAnnotation]
	if ok && (json.Unmarshal([]byte(value), &request) != nil || request.Attempt < 1 || request.Attempt > maxAttempt || request.Action != Undo && request.Action != Retry) {
		return Request{}, fmt.Errorf(`the annotation %s is not JSON such as {"action":"Retry","attempt":3}`, api.RolloutRequestAnnotation)
	}
	return request, nil
}

func (r Request) String() string {
	value, _ := json.Marshal(r) // Strings and numbers always encode.
	return string(value)
}

// Check says why the request cannot be met, or returns nil.
func (r Request) Check(ledger *v1alpha1.Ledger) error {
	switch {
	case ledger.Stage == v1alpha1.StageAdopting:
		return errors.New("no rollout has begun yet")
	case r.Action == Retry && ledger.Stage == v1alpha1.StageComplete:
		return fmt.Errorf("revision %d has passed every wave, so there is nothing to retry", ledger.Target)
	case r.Action == Retry:
		return nil
	case r.ToRevision == ledger.Good && ledger.Good > 0 && atRest(ledger):
		return fmt.Errorf("the fleet is on revision %d already", r.ToRevision)
	case len(Proven(ledger)) == 0:
		return errors.New("no revision has passed every wave, so there is none to return to")
	case !slices.Contains(Proven(ledger), r.ToRevision):
		return fmt.Errorf("an undo skips the waves, so it goes only to a kept revision that has passed them all: %d is not among %v", r.ToRevision, Proven(ledger))
	}
	return nil
}

func atRest(ledger *v1alpha1.Ledger) bool {
	return ledger.Stage == v1alpha1.StageComplete || ledger.Stage == v1alpha1.StageUndone
}

// Proven returns, in rising order, the revisions that have passed every wave and have
// not been undone since.
func Proven(ledger *v1alpha1.Ledger) (revisions []int64) {
	for _, attempt := range ledger.History {
		revisions = slices.DeleteFunc(revisions, func(n int64) bool { return n == attempt.Revision })
		if attempt.Result == v1alpha1.StageComplete {
			revisions = append(revisions, attempt.Revision)
		}
	}
	slices.Sort(revisions)
	return revisions
}

// Previous returns where an undo goes by default, or 0: the good revision in
// mid-rollout, and otherwise the last proven one before it that differs from it.
// digests has the digest of each revision. For a reader who may see none, all count as different.
func Previous(ledger *v1alpha1.Ledger, digests map[int64]string) int64 {
	if !atRest(ledger) {
		return ledger.Good
	}
	for _, number := range slices.Backward(Proven(ledger)) {
		if digest, kept := digests[number]; number < ledger.Good && (len(digests) == 0 || kept && digest != digests[ledger.Good]) {
			return number
		}
	}
	return 0
}
