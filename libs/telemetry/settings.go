package telemetry

import (
	"cmp"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

// maxSetting bounds the sizes and the milliseconds that the SDK allocates or waits for.
const maxSetting = 10_000_000

// setting is what an OTEL_* variable may hold.
type setting struct {
	takes string
	valid func(string) bool
}

func oneOf(values ...string) setting {
	return setting{strings.Join(values, ", "), func(value string) bool { return slices.Contains(values, value) }}
}

func number(least int) setting {
	return setting{"a whole number from " + strconv.Itoa(least) + " to " + strconv.Itoa(maxSetting), func(value string) bool {
		n, err := strconv.Atoi(value)
		return err == nil && n >= least && n <= maxSetting
	}}
}

func settings() map[string]setting {
	known := map[string]setting{
		"OTEL_SDK_DISABLED":    oneOf("true", "false"),
		"OTEL_TRACES_EXPORTER": oneOf("otlp", "none"),
		"OTEL_TRACES_SAMPLER": oneOf("always_on", "always_off", "traceidratio",
			"parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio"),
		"OTEL_TRACES_SAMPLER_ARG": {"a ratio from 0 to 1", func(value string) bool {
			ratio, err := strconv.ParseFloat(value, 64)
			return err == nil && ratio >= 0 && ratio <= 1
		}},
		"OTEL_BSP_SCHEDULE_DELAY":        number(1),
		"OTEL_BSP_EXPORT_TIMEOUT":        number(0),
		"OTEL_BSP_MAX_QUEUE_SIZE":        number(1),
		"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": number(1),
	}
	for _, prefix := range []string{"OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_TRACES_"} {
		known[prefix+"PROTOCOL"] = oneOf("http/protobuf", "grpc")
		known[prefix+"COMPRESSION"] = oneOf("gzip", "none")
		known[prefix+"INSECURE"] = oneOf("true", "false")
		known[prefix+"TIMEOUT"] = number(0)
	}
	return known
}

// vetSettings warns of each value that we do not know, and unsets it, as the
// specification asks. The SDK reads the environment itself, and panics on some.
func vetSettings() {
	known := settings()
	for _, name := range slices.Sorted(maps.Keys(known)) {
		given := os.Getenv(name)
		switch value := strings.ToLower(strings.TrimSpace(given)); {
		case given == "":
		case known[name].valid(value):
			_ = os.Setenv(name, value) // Neither can fail for these names.
		default:
			slog.Warn("ignoring a tracing setting", "variable", name, "value", given, "takes", known[name].takes)
			_ = os.Unsetenv(name)
		}
	}
}

// hasEndpoint is false for an endpoint that is no URL, for which the exporter would
// take a default. The warning leaves the value out, as it may hold a password.
func hasEndpoint() bool {
	endpoint := strings.TrimSpace(otlpSetting("ENDPOINT"))
	if endpoint == "" {
		return false
	}
	if address, err := url.Parse(endpoint); err != nil || address.Scheme == "" || address.Opaque != "" || address.Host+address.Path == "" {
		slog.Warn("tracing is off, as the OTLP endpoint is not a URL", "variable", "OTEL_EXPORTER_OTLP_ENDPOINT", "takes", "a URL such as http://collector:4318")
		return false
	}
	return true
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}
