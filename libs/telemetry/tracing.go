package telemetry

import (
	"context"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/klog/v2"

	"pennant.dev/pennant/libs/version"
)

// flushTimeout is the longest that a dead collector can delay shutdown.
const flushTimeout = time.Second

// sender is what makes spans and sends them. It is nil while tracing is off.
type sender struct {
	trace.Tracer
	flush func(context.Context) error
}

var tracer atomic.Pointer[sender]

func tracing() bool { return tracer.Load() != nil }

// StartTracing turns tracing on if the standard OTEL_* variables name an
// endpoint. The returned function sends the spans that are left. No setting is
// a reason for a service not to run, so the error is always nil.
func StartTracing(ctx context.Context, service, instance string) (stop func(), err error) {
	vetSettings()
	if os.Getenv("OTEL_TRACES_EXPORTER") == "none" || os.Getenv("OTEL_SDK_DISABLED") == "true" || !hasEndpoint() {
		return func() {}, nil
	}
	otel.SetLogger(klog.Background())
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("cannot export traces", "error", err) }))
	identity, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", service),
		attribute.String("service.version", version.Version),
		attribute.String("service.instance.id", instance),
	), resource.WithFromEnv(), resource.WithTelemetrySDK())
	if err != nil {
		slog.Warn("ignoring a part of a tracing setting", "variable", "OTEL_RESOURCE_ATTRIBUTES", "error", err)
	}
	exporter, err := exporterFor(ctx, otlpSetting("PROTOCOL"))
	if err != nil {
		slog.Warn("tracing is off, as the OTEL_EXPORTER_OTLP_* settings give no exporter", "error", err)
		return func() {}, nil
	}
	sampler := samplerFor(os.Getenv("OTEL_TRACES_SAMPLER"), os.Getenv("OTEL_TRACES_SAMPLER_ARG"))

	// The batcher drops spans when its queue is full, so a reconcile never waits.
	provider := install(sdktrace.WithBatcher(exporter), sdktrace.WithResource(identity), sdktrace.WithSampler(sampler))
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			slog.Warn("the last spans were not exported", "error", err)
		}
	}, nil
}

func install(options ...sdktrace.TracerProviderOption) *sdktrace.TracerProvider {
	provider := sdktrace.NewTracerProvider(append(options, sdktrace.WithIDGenerator(idGenerator{}))...)
	tracer.Store(&sender{provider.Tracer("pennant.dev/pennant"), provider.ForceFlush})
	return provider
}

func exporterFor(ctx context.Context, protocol string) (sdktrace.SpanExporter, error) {
	if protocol == "grpc" {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

// samplerFor treats each parent-based sampler as its root sampler. A derived
// parent carries no decision, so every service decides from the trace ID.
func samplerFor(name, argument string) sdktrace.Sampler {
	switch strings.TrimPrefix(name, "parentbased_") {
	case "always_off":
		return sdktrace.NeverSample()
	case "traceidratio":
		if ratio, err := strconv.ParseFloat(argument, 64); err == nil {
			return sdktrace.TraceIDRatioBased(ratio)
		}
	}
	return sdktrace.AlwaysSample()
}
