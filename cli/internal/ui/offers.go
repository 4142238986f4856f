package ui

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/pause"
	"pennant.dev/pennant/cli/internal/retry"
	"pennant.dev/pennant/cli/internal/rollout"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/waves"
)

var (
	definitions = schema.GroupVersion(addonv1alpha1.GroupVersion).WithResource("clustermanagementaddons")
	addOns      = schema.GroupVersion(addonv1alpha1.GroupVersion).WithResource("managedclusteraddons")
	works       = schema.GroupVersion(workv1.GroupVersion).WithResource("manifestworks")
)

// pauseOffer pauses an add-on, or resumes one that is paused: on one cluster, or on all.
func (s *Server) pauseOffer(scope fleet.Scope, isPaused bool) *offer {
	where := cmp.Or(scope.Cluster, "every cluster")
	verb, done, detail := "Pause", "paused", "No change reaches it until you resume it. What is deployed keeps running, and its health is still reported."
	if isPaused {
		verb, done, detail = "Resume", "resumed", "The changes that have piled up while it was paused go on their way."
	}
	o := &offer{
		key: strings.ToLower(verb), needs: []right{{"patch", definitions, "", scope.AddOn}},
		Label: verb, Question: fmt.Sprintf("%s %s on %s?", verb, scope.AddOn, where), Detail: detail,
		Command: "kubectl pennant " + strings.ToLower(verb) + " " + strings.TrimPrefix(scope.Cluster+"/"+scope.AddOn, "/"),
		run: func(ctx context.Context) (outcome, error) {
			result, err := pause.Set(ctx, s.hub, scope, !isPaused)
			return outcome{Text: fmt.Sprintf("%s is %s on %s.", scope.AddOn, done, where), Notes: result.Warnings}, err
		},
	}
	if scope.Cluster != "" {
		o.Label, o.needs = verb+" here", []right{{"patch", addOns, scope.Cluster, scope.AddOn}}
	}
	return o
}

// hookOffer runs a chart's failed hook again on one cluster.
func (s *Server) hookOffer(scope fleet.Scope, onHub bool) *offer {
	need := right{"patch", addOns, scope.Cluster, scope.AddOn}
	if onHub {
		need = right{"delete", works, scope.Cluster, ""}
	}
	return &offer{
		key: "hook", needs: []right{need}, Label: "Retry the hook", Style: "primary",
		Question: fmt.Sprintf("Run the failed hook of %s again on %s?", scope.AddOn, scope.Cluster),
		Detail:   "Jobs that have succeeded do not run again.",
		Command:  "kubectl pennant retry " + scope.Cluster + "/" + scope.AddOn,
		run: func(ctx context.Context) (outcome, error) {
			result, err := retry.Hooks(ctx, s.hub, scope)
			return outcome{Failed: len(result.Clusters) == 0, Text: result.String()}, err
		},
	}
}

// approveOffer opens the wave that a rollout waits at.
func (s *Server) approveOffer(r *hub.Rollout) *offer {
	status := r.Status
	return &offer{
		key:   fmt.Sprintf("approve-%s-%d-%d", status.Wave, status.Revision, status.Attempt),
		needs: []right{{"patch", v1alpha1.AddOnApprovals, "", r.Name}},
		Label: "Approve " + status.Wave, Style: "primary",
		Question: fmt.Sprintf("Let revision %d (%s) of %s into wave %s?", status.Revision, status.Version, r.Name, status.Wave),
		Detail:   "The approval is for this wave and this revision alone. A retry needs a new one.",
		Command:  fmt.Sprintf("kubectl pennant rollout approve %s --wave %s --revision %d", r.Name, status.Wave, status.Revision),
		run: func(ctx context.Context) (outcome, error) {
			steered, err := rollout.Approve(ctx, s.hub.Waves, r.Name, status.Wave, status.Revision)
			return outcome{Text: steered.Approved()}, err
		},
	}
}

// requestOffer undoes or retries a rollout.
func (s *Server) requestOffer(r *hub.Rollout, request waves.Request) *offer {
	say := rollout.Steered.Retried
	o := &offer{
		key: "retry", needs: []right{{"patch", v1alpha1.AddOnRollouts, "", r.Name}}, Label: "Retry",
		Question: fmt.Sprintf("Roll revision %d (%s) of %s out again?", r.Status.Revision, r.Status.Version, r.Name),
		Detail:   "It starts from the first wave, with fresh clocks. Waves that need approval need it again.",
		Command:  "kubectl pennant rollout retry " + r.Name,
	}
	if to := request.ToRevision; request.Action == waves.Undo {
		say, o.key, o.Label, o.Style = rollout.Steered.Undone, fmt.Sprint("undo-", to), fmt.Sprint("Undo to revision ", to), "danger"
		o.Question = fmt.Sprintf("Return %s to revision %d?", r.Name, to)
		o.Detail = "Every cluster that has a later one goes back at once, with no waves and no approval. " +
			"That does not take back new CRDs, stored data, or what hooks and pods did, such as a migration."
		o.Command = fmt.Sprintf("kubectl pennant rollout undo %s --to-revision %d", r.Name, to)
	}
	o.key += fmt.Sprint("-", request.Attempt)
	o.run = func(ctx context.Context) (outcome, error) {
		steered, err := rollout.Request(ctx, s.hub.Waves, r.Name, request)
		result := outcome{Text: say(steered)}
		if steered.Irreversible != "" {
			result.Notes = []string{steered.Irreversible}
		}
		return result, err
	}
	return o
}
