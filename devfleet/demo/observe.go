package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
)

// patience is how long the demo waits for any one thing.
const patience = 90 * time.Second

func (s *Stage) example(file string) string { return filepath.Join(s.Fleet.Root, "examples", file) }

// applyExamples applies files of examples/, with variables filled in if given.
func (s *Stage) applyExamples(ctx context.Context, c *Cluster, variables *strings.Replacer, files ...string) error {
	for _, file := range files {
		data, err := os.ReadFile(s.example(file))
		if err != nil {
			return err
		}
		documents := string(data)
		if variables != nil {
			documents = variables.Replace(documents)
		}
		if err := c.ApplyYAML(ctx, documents); err != nil {
			return err
		}
	}
	return nil
}

// showHealth waits for the hub's verdict on an add-on, and reports it.
func (s *Stage) showHealth(ctx context.Context, n *Narrator, addon ref.Object, status metav1.ConditionStatus, reason string) error {
	err := until(ctx, func(ctx context.Context) error {
		_, err := s.Hub.CheckCondition(ctx, addon, "Available", status, reason)
		return err
	})
	if err == nil {
		n.Done("%s/%s  Available=%s  %s", addon.Namespace, addon.Name, status, reason)
	}
	return err
}

// awaitCause waits until an add-on that is not available says why.
func (s *Stage) awaitCause(ctx context.Context, addon ref.Object, cause string) error {
	return until(ctx, func(ctx context.Context) error {
		available, err := s.Hub.CheckCondition(ctx, addon, "Available", "False", "")
		if err == nil && !strings.Contains(available.Message, cause) {
			err = fmt.Errorf("%s says %q, and not %q", addon.Name, available.Message, cause)
		}
		return err
	})
}

// await waits until a condition is True.
func (c *Cluster) await(ctx context.Context, object ref.Object, conditionType string) error {
	return until(ctx, func(ctx context.Context) error {
		_, err := c.CheckCondition(ctx, object, conditionType, metav1.ConditionTrue, "")
		return err
	})
}

func (c *Cluster) awaitGone(ctx context.Context, objects ...ref.Object) error {
	for _, object := range objects {
		if err := until(ctx, func(ctx context.Context) error { return c.CheckGone(ctx, object) }); err != nil {
			return err
		}
	}
	return nil
}

func until(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return devfleet.Until(ctx, check)
}
