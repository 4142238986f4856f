package demo

import (
	"context"
	"fmt"
	"strings"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
)

func haltAndUndo(ctx context.Context, s *Stage, n *Narrator) error {
	canary, other := s.Clusters[0], s.Clusters[1]
	rollout := ref.To("pennant.dev/v1alpha1", "AddOnRollout", "", "hello")

	n.Do("label %s as the canary, and apply examples/rollout to the hub", canary.Name)
	if err := s.Hub.Patch(ctx, ref.Cluster(canary.Name), "metadata: {labels: {ring: canary}}"); err != nil {
		return err
	}
	if err := s.applyExamples(ctx, s.Hub, nil, "rollout/rollout.yaml"); err != nil {
		return err
	}
	if err := s.Hub.await(ctx, rollout, "Ready"); err != nil {
		return err
	}
	before, err := other.Get(ctx, helloDeployment)
	if err != nil {
		return err
	}

	n.Do("mistype the image in the template, and give its pod 2 s to start")
	const podLabels = "\n              metadata:\n"
	typo := strings.NewReplacer("busybox:1.37", "busybox:1.73", "replicas: 1", "replicas: 1\n            progressDeadlineSeconds: 2",
		podLabels, podLabels+fmt.Sprintf("                annotations: {%s: %s}\n", simulator.FaultAnnotation, simulator.ImagePull))
	if err := s.applyExamples(ctx, s.Hub, typo, "hello/addon.yaml"); err != nil {
		return err
	}
	if err := s.showPennant(ctx, n, unhealthy, "rollout", "status", "hello"); err != nil {
		return err
	}
	if err := s.Hub.await(ctx, rollout, "Halted"); err != nil {
		return err
	}
	if after, err := other.Get(ctx, helloDeployment); err != nil {
		return err
	} else if after.GetGeneration() != before.GetGeneration() {
		return fmt.Errorf("the Deployment on %s has been changed", other.Name)
	}
	n.Done("the canary is back on the good revision, and %s was never touched", other.Name)

	n.Do("correct it")
	if err := s.applyExamples(ctx, s.Hub, strings.NewReplacer("busybox:1.37", "busybox:1.37.0"), "hello/addon.yaml"); err != nil {
		return err
	}
	if _, err := s.pennant(ctx, healthy, "rollout", "status", "hello"); err != nil {
		return err
	}
	return s.showPennant(ctx, n, healthy, "rollout", "history", "hello")
}
