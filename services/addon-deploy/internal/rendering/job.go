package rendering

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

var renders = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "pennant_addon_renders_total", Help: "Times that an add-on was rendered for a cluster.",
}, []string{"addon", "result"})

// Job is an add-on to render for one cluster.
type Job struct {
	// Fingerprint is equal for two jobs that render alike.
	Fingerprint string
	Source      source.Source
	Input       source.Input
	Options     works.Options
	// Ignored are added to the settings that the source ignores.
	Ignored []string
	// Deleting lets the hooks that were kept stand in for a rendering that fails.
	Deleting bool
	// Unusable, if set, says why the source cannot even be asked.
	Unusable *status.Halt
}

func (j Job) key() types.NamespacedName {
	return types.NamespacedName{Namespace: j.Input.AddOn.Namespace, Name: j.Input.AddOn.Name}
}

// run always returns a rendering. With an error, that is a failure that may pass.
func (j Job) run(ctx context.Context, kept *HookStore) (*decide.Rendering, error) {
	rendering := &decide.Rendering{Fingerprint: j.Fingerprint, Halt: j.Unusable, Whole: true}
	var err error
	if j.Unusable == nil {
		rendering.Rendered, rendering.Halt, err = j.render(ctx, kept)
	}
	if err == nil && rendering.Halt != nil && j.Deleting {
		rendering.Rendered, err = kept.restore(ctx, j)
	}
	if rendering.Retried = err != nil; err != nil {
		return rendering, fmt.Errorf("rendering %s: %w", j.key(), err)
	}
	return rendering, nil
}

// render returns what was rendered or a halt, and with a halt that may pass, the error.
func (j Job) render(ctx context.Context, kept *HookStore) (*status.Rendered, *status.Halt, error) {
	failed := func(result string, reason status.HaltReason, err error) *status.Halt {
		renders.WithLabelValues(j.Input.AddOn.Name, result).Inc()
		return &status.Halt{Reason: reason, Message: err.Error()}
	}
	out, err := j.Source.Render(ctx, j.Input)
	switch {
	case errors.Is(err, source.ErrPending):
		return nil, failed("pending", status.SourcePending, err), nil
	case source.IsPermanent(err):
		return nil, failed("error", status.RenderFailed, err), nil
	case err != nil:
		return nil, failed("error", status.RenderFailed, err), err
	}
	bundle, err := works.NewBundle(j.Input, out, j.Options)
	if err != nil {
		return nil, failed("error", status.BuildFailed, err), nil
	}
	unkept, err := kept.keep(ctx, j, out)
	if err != nil {
		return nil, failed("error", status.RenderFailed, err), err
	}
	renders.WithLabelValues(j.Input.AddOn.Name, "success").Inc()
	return &status.Rendered{
		Bundle: bundle, Namespace: out.Namespace, Registration: out.Registration,
		Warnings: slices.Concat(out.Warnings, unkept), Ignored: slices.Concat(out.Ignored, j.Ignored),
	}, nil, nil
}
