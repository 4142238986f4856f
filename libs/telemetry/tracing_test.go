package telemetry

import (
	"strings"
	"testing"
)

func TestOTELVariables(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 "
	for env, want := range map[string]string{
		"":                                      "off",
		endpoint:                                "on",
		endpoint + "OTEL_SDK_DISABLED=true":     "off",
		endpoint + "OTEL_TRACES_EXPORTER=none":  "off",
		endpoint + "OTEL_TRACES_SAMPLER=jaeger": `OTEL_TRACES_SAMPLER is "jaeger"`,

		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:1 OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc": "on",

		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/json":                                    "use grpc or http/protobuf",
		endpoint + "OTEL_TRACES_SAMPLER=parentbased_traceidratio OTEL_TRACES_SAMPLER_ARG=0.1": "on",
		endpoint + "OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=10":              "use a ratio from 0 to 1",
		endpoint + "OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=NaN":             "use a ratio from 0 to 1",
	} {
		t.Run(env, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
			for setting := range strings.FieldsSeq(env) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			got := "off"
			stop, err := StartTracing(t.Context(), "service", "instance")
			if err != nil {
				got = err.Error()
			} else if tracing() {
				got = "on"
				stop()
				tracer.Store(nil)
			}
			if !strings.HasSuffix(got, want) && !strings.HasPrefix(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
