package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// handover reads the spec's hand-over from the hub.
func (r release) handover(ctx context.Context) (secret *corev1.Secret, h helmrelease.Handover, err error) {
	if secret, err = r.hub.Kube.CoreV1().Secrets(r.Spec.HubNamespace).Get(ctx, r.Spec.Handover.Secret, metav1.GetOptions{}); err == nil {
		h, err = helmrelease.ReadHandover(secret)
	}
	if err == nil && h.ID != r.Spec.Handover.ID {
		err = errors.New("it is that of another move")
	}
	if err != nil {
		err = fmt.Errorf("reading the hand-over from Secret %s/%s on the hub: %w", r.Spec.HubNamespace, r.Spec.Handover.Secret, err)
	}
	return secret, h, err
}

// offer returns what the hub passes on for a release's first revision here, or nil.
func (r release) offer(ctx context.Context) (*helmrelease.Handover, error) {
	if r.Spec.Handover == nil || r.state.Latest.Exists() {
		return nil, nil
	}
	offer := &helmrelease.Handover{}
	return offer, r.askHub(ctx, func(ctx context.Context) (err error) {
		_, *offer, err = r.handover(ctx)
		return err
	})
}

// answer tells the hub, once, that our part of the hand-over is done.
func (r release) answer(ctx context.Context, reply helmrelease.Handover) error {
	if err := r.askHub(ctx, func(ctx context.Context) error {
		secret, _, err := r.handover(ctx)
		if err != nil {
			return err
		}
		reply.ID, reply.Done = r.Spec.Handover.ID, true
		reply.Write(secret)
		if _, err = r.hub.Kube.CoreV1().Secrets(secret.Namespace).Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("answering the hand-over in Secret %s/%s on the hub: %w", secret.Namespace, secret.Name, err)
		}
		return nil
	}); err != nil {
		return err
	}
	r.state.Handover = r.Spec.Handover.ID
	return r.save(ctx)
}

// confirmHandover lets the works drop the objects, once they are all the release's.
func (r release) confirmHandover(ctx context.Context) error {
	if r.Spec.Handover == nil || r.Spec.Handover.ID == r.state.Handover || r.state.Latest.Stage <= state.Applying {
		return nil
	}
	return r.answer(ctx, helmrelease.Handover{})
}

// handToHub lets go of the objects, and then tells the hub how they were rendered. The
// revision stays stored until the ChartRelease goes, in case the move is called off.
func (r release) handToHub(ctx context.Context) (standing, error) {
	waiting := underWay(v1alpha1.ReasonHandingOver, "the release is moving to the hub")
	if r.state.Handover == r.Spec.Handover.ID {
		return waiting, nil
	}
	if busy, err := r.hookAtWork(ctx); busy || err != nil {
		return waiting.by(time.Now().Add(hookPoll)), err
	}
	if now, err := r.removeObjects(ctx, true); err != nil || now.progress != "" {
		return now, err
	}
	if err := r.vacateHooks(ctx); err != nil {
		return waiting, err
	}
	reply, err := r.describe(ctx)
	if err != nil {
		return waiting, err
	}
	return waiting, r.answer(ctx, reply)
}

// describe returns what the hub needs to render the running revision alike, or a later
// one with the same passwords.
func (r release) describe(ctx context.Context) (h helmrelease.Handover, err error) {
	running := r.state.Running()
	if !running.Exists() {
		return h, nil
	}
	record, err := r.store.Record(ctx, running.ID)
	if err != nil {
		return h, err
	}
	h = helmrelease.Handover{Revision: running.Number, Upgrade: running.Upgrade}
	if running.Stage == state.Deployed {
		h.Inputs, h.Generated = running.Inputs, record.Origin.Generated
	}
	survey, err := r.cluster.Survey(ctx)
	if err != nil {
		return h, err
	}
	standing := map[render.Query]map[string]any{}
	for _, q := range record.Origin.Asked {
		if standing[q], err = survey.Lookup(ctx, q); err != nil {
			return h, err
		}
		unstructured.RemoveNestedField(standing[q], "metadata", "managedFields")
	}
	h.Standing = h.Standing.Remember(standing)
	return h, nil
}
