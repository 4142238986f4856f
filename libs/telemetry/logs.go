package telemetry

import (
	"context"
	"log/slog"

	"k8s.io/klog/v2"
)

// StartLogging makes handler the destination of slog and of klog. Lines logged
// with a reconcile's context name its controller, key and trace.
func StartLogging(handler slog.Handler) {
	logger := slog.New(reconcileHandler{handler})
	slog.SetDefault(logger)
	klog.SetSlogLogger(logger)
}

type reconcileHandler struct{ slog.Handler }

func (h reconcileHandler) Handle(ctx context.Context, record slog.Record) error {
	if r := reconcileFrom(ctx); r != nil {
		record.AddAttrs(slog.String("controller", r.writer.controller), slog.String("key", r.writer.key))
	}
	if id := traceIDFrom(ctx); id.IsValid() {
		record.AddAttrs(slog.String("trace_id", id.String()))
	}
	return h.Handler.Handle(ctx, record)
}

func (h reconcileHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return reconcileHandler{h.Handler.WithAttrs(attrs)}
}

func (h reconcileHandler) WithGroup(name string) slog.Handler {
	return reconcileHandler{h.Handler.WithGroup(name)}
}
