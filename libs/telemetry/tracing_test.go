package telemetry

import (
	"log/slog"
	"os"
	"strings"
	"testing"
)

func TestOTELVariables(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 "
	for env, want := range map[string]struct {
		on      bool
		warning string
	}{
		"":                                     {},
		endpoint:                               {on: true},
		endpoint + "OTEL_SDK_DISABLED=TRUE":    {},
		endpoint + "OTEL_TRACES_EXPORTER=None": {},

		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:1 OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=GRPC": {on: true},
		endpoint + "OTEL_TRACES_SAMPLER=parentbased_traceidratio OTEL_TRACES_SAMPLER_ARG=0.1":           {on: true},

		endpoint + "OTEL_SDK_DISABLED=yes":                                        {true, "OTEL_SDK_DISABLED"},
		endpoint + "OTEL_TRACES_EXPORTER=zipkin":                                  {true, "OTEL_TRACES_EXPORTER"},
		endpoint + "OTEL_TRACES_SAMPLER=jaeger_remote":                            {true, "OTEL_TRACES_SAMPLER value=jaeger_remote"},
		endpoint + "OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=10":  {true, "a ratio from 0 to 1"},
		endpoint + "OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=NaN": {true, "a ratio from 0 to 1"},
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/json":                        {true, "http/protobuf, grpc"},
		endpoint + "OTEL_EXPORTER_OTLP_COMPRESSION=zstd":                          {true, "gzip, none"},
		endpoint + "OTEL_RESOURCE_ATTRIBUTES=a=b,junk":                            {true, "OTEL_RESOURCE_ATTRIBUTES"},
		endpoint + "OTEL_BSP_MAX_QUEUE_SIZE=-1":                                   {true, "OTEL_BSP_MAX_QUEUE_SIZE"},
		endpoint + "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=99999999999":                   {true, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE"},
		endpoint + "OTEL_BSP_SCHEDULE_DELAY=5s":                                   {true, "OTEL_BSP_SCHEDULE_DELAY"},
		"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:1":                                 {false, "not a URL"},
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://me:hunter2@127.0.0.1:port":            {false, "not a URL"},
	} {
		t.Run(env, func(t *testing.T) {
			for _, inherited := range os.Environ() {
				if name, _, _ := strings.Cut(inherited, "="); strings.HasPrefix(name, "OTEL_") {
					t.Setenv(name, "")
				}
			}
			for setting := range strings.FieldsSeq(env) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			var log strings.Builder
			defer slog.SetDefault(slog.Default())
			slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))

			stop, err := StartTracing(t.Context(), "service", "instance")
			if err != nil {
				t.Fatal(err)
			}
			stop()
			if on := tracer.Swap(nil) != nil; on != want.on {
				t.Errorf("tracing is on: %t", on)
			}
			if got := log.String(); strings.Contains(got, "level=WARN") != (want.warning != "") || !strings.Contains(got, want.warning) || strings.Contains(got, "hunter2") {
				t.Errorf("the log is %q, want a warning of %q", got, want.warning)
			}
		})
	}
}
