package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/waves"
)

const (
	fieldManager = "kubectl-pennant"
	requestPoll  = 100 * time.Millisecond
)

// Steered is the output of "approve", "undo" and "retry". Its JSON is a public interface.
type Steered struct {
	AddOn    string `json:"addon"`
	Revision int64  `json:"revision"`
	Version  string `json:"version"`
	// Wave is the one that was approved.
	Wave string `json:"wave,omitempty"`
	// Irreversible says what an undo has not taken back.
	Irreversible string `json:"irreversible,omitempty"`
}

// Approved puts an approval into words.
func (s Steered) Approved() string {
	return fmt.Sprintf("Wave %s of %s is approved for revision %d (%s).", s.Wave, s.AddOn, s.Revision, s.Version)
}

// Undone puts an undo into words.
func (s Steered) Undone() string {
	return fmt.Sprintf("%s is returning to revision %d (%s).", s.AddOn, s.Revision, s.Version)
}

// Retried puts a retry into words.
func (s Steered) Retried() string {
	return fmt.Sprintf("Revision %d (%s) of %s is being rolled out again, from the first wave.", s.Revision, s.Version, s.AddOn)
}

func find(ctx context.Context, clients waves.Clients, addon string) (*v1alpha1.AddOnRollout, error) {
	rollout, err := clients.Rollouts.Get(ctx, addon, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf(`%s has no AddOnRollout, so its changes go to every cluster at once and no revisions are kept`, addon)
	}
	return rollout, err
}

// Approve opens a wave for the revision that is being rolled out, which must be the given
// one unless that is 0. Without a name, the wave is the one that awaits approval.
func Approve(ctx context.Context, clients waves.Clients, addon, wave string, revision int64) (Steered, error) {
	rollout, err := find(ctx, clients, addon)
	if err != nil {
		return Steered{}, err
	}
	status := rollout.Status
	if wave == "" && status.Phase != v1alpha1.PhaseAwaitingApproval {
		return Steered{}, fmt.Errorf("no wave of %s awaits approval, as its rollout is %s: to approve one ahead of time, name it with --wave", addon, status.Phase)
	}
	wave = cmp.Or(wave, status.Wave)
	i := slices.IndexFunc(rollout.Spec.Waves, func(w v1alpha1.Wave) bool { return w.Name == wave })
	over := status.Phase == v1alpha1.PhaseComplete || status.Phase == v1alpha1.PhaseUndoing || status.Phase == v1alpha1.PhaseUndone ||
		conditions.Get(status.Conditions, v1alpha1.RolloutHalted).Reason == v1alpha1.ReasonTooManyFailures
	switch {
	case revision != 0 && revision != status.Revision:
		return Steered{}, fmt.Errorf("the newest revision of %s is %d (%s), and not %d", addon, status.Revision, status.Version, revision)
	case i < 0 || rollout.Spec.Waves[i].Approval != v1alpha1.ApprovalManual:
		return Steered{}, fmt.Errorf("%s has no wave %q that needs approval", addon, wave)
	case over || status.Revision == 0:
		return Steered{}, fmt.Errorf("no revision of %s is being rolled out, as its rollout is %s", addon, status.Phase)
	}

	approval := v1alpha1.AddOnApproval{
		ObjectMeta: metav1.ObjectMeta{Name: addon},
		Spec:       v1alpha1.AddOnApprovalSpec{Revision: status.Revision, Attempt: status.Attempt, Waves: []string{wave}},
	}
	approval.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("AddOnApproval"))
	if last, err := clients.Approvals.Get(ctx, addon, metav1.GetOptions{}); err == nil {
		if approval.ResourceVersion = last.ResourceVersion; last.Spec.Attempt == status.Attempt && last.Spec.Revision == status.Revision {
			approval.Spec.Waves = slices.Compact(slices.Sorted(slices.Values(append(last.Spec.Waves, wave))))
		}
	} else if !apierrors.IsNotFound(err) {
		return Steered{}, err
	}
	// An apply is authorized by name even when it creates, so a role can be for one add-on.
	body, _ := json.Marshal(approval) // API types always encode.
	_, err = clients.Approvals.Patch(ctx, addon, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)})
	return Steered{AddOn: addon, Revision: status.Revision, Version: status.Version, Wave: wave}, err
}

// Request asks for an undo or a retry, and waits until addon-rollout has begun it. An undo
// to revision 0 goes to the last good one. A request that names an attempt is for no other.
func Request(ctx context.Context, clients waves.Clients, addon string, request waves.Request) (Steered, error) {
	rollout, err := find(ctx, clients, addon)
	if err != nil {
		return Steered{}, err
	}
	if rollout.Status.Phase == v1alpha1.PhaseRefused {
		return Steered{}, errors.New(conditions.Get(rollout.Status.Conditions, v1alpha1.RolloutHalted).Message)
	}
	r, err := readPast(ctx, clients, addon)
	if err != nil {
		return Steered{}, err
	}
	if request.Attempt = cmp.Or(request.Attempt, r.ledger.Attempt); request.Attempt != r.ledger.Attempt {
		return Steered{}, fmt.Errorf("the rollout of %s has moved on meanwhile, so nothing was asked for", addon)
	}
	if request.Action == waves.Undo && request.ToRevision == 0 {
		if request.ToRevision, err = r.previous(); err != nil {
			return Steered{}, err
		}
	}
	if err := request.Check(r.ledger); err != nil {
		return Steered{}, err
	}
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]string{api.RolloutRequestAnnotation: request.String()}}})
	if _, err := clients.Rollouts.Patch(ctx, addon, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		return Steered{}, err
	}

	var status v1alpha1.AddOnRolloutStatus
	if err := wait.PollUntilContextCancel(ctx, requestPoll, true, func(ctx context.Context) (bool, error) {
		rollout, err := find(ctx, clients, addon)
		if err == nil {
			status = rollout.Status
		}
		return status.Attempt > request.Attempt, err
	}); err != nil {
		return Steered{}, err
	}
	switch {
	case status.Revision != r.ledger.Target:
		return Steered{}, fmt.Errorf(`revision %d has been recorded meanwhile: "kubectl pennant rollout history %s" shows what happened`, status.Revision, addon)
	case request.Action == waves.Undo:
		return Steered{AddOn: addon, Revision: status.GoodRevision, Version: status.GoodVersion, Irreversible: status.Irreversible}, nil
	}
	return Steered{AddOn: addon, Revision: status.Revision, Version: status.Version}, nil
}

// previous never goes a second step back unasked: the first may have been addon-rollout's own.
func (r past) previous() (int64, error) {
	digests := map[int64]string{}
	for number, revision := range r.revisions {
		digests[number] = revision.Spec.Digest
	}
	previous := waves.Previous(r.ledger, digests)
	switch {
	case r.ledger.Stage == v1alpha1.StageUndone:
		return 0, fmt.Errorf("revision %d is undone already, and the fleet has revision %d: to go further back, use --to-revision", r.ledger.Target, r.ledger.Good)
	case previous == 0:
		return 0, errors.New("no earlier revision that has passed every wave is found: name one with --to-revision")
	}
	return previous, nil
}
