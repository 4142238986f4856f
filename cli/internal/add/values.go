package add

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"pennant.dev/pennant/services/addon-deploy/chart"
)

// maxValues is what a ConfigMap holds.
const maxValues = 1 << 20

// Values are given as to Helm. Each field overrides those before it.
type Values struct {
	// Files may include "-" for Stdin.
	Files                   []string
	Stdin                   io.Reader
	SetJSON, Set, SetString []string
}

func (v Values) merge() (map[string]any, error) {
	merged := map[string]any{}
	for _, name := range v.Files {
		values, err := v.read(name)
		if err != nil {
			return nil, fmt.Errorf("reading the values in %s: %w", name, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	for _, flag := range []struct {
		name  string
		given []string
		parse func(string, map[string]any) error
	}{{"--set-json", v.SetJSON, parseJSON}, {"--set", v.Set, strvals.ParseInto}, {"--set-string", v.SetString, strvals.ParseIntoString}} {
		for _, text := range flag.given {
			if err := flag.parse(text, merged); err != nil {
				return nil, fmt.Errorf("%s: %w", flag.name, err)
			}
		}
	}
	return merged, nil
}

// parseJSON takes a whole object, or pairs of a key and JSON.
func parseJSON(text string, into map[string]any) error {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return strvals.ParseJSON(text, into)
	}
	var object map[string]any
	err := json.Unmarshal([]byte(text), &object)
	maps.Copy(into, loader.MergeMaps(into, object))
	return err
}

// Warnings tell of numbers that a chart would print otherwise than under "helm --set". Stored
// values are read as a values file is, in which every number is a float.
func (v Values) Warnings() (warnings []string) {
	for _, text := range v.Set {
		set, _ := strvals.Parse(text) // A bad one is refused when it is merged.
		for _, leaf := range leaves(set) {
			if n, whole := leaf.(int64); whole && fmt.Sprint(float64(n)) != fmt.Sprint(n) {
				warnings = append(warnings, fmt.Sprintf("A chart that prints the number %d as it is gets %v. If it is a tag or an ID, use --set-string.", n, float64(n)))
			}
		}
	}
	slices.Sort(warnings)
	return warnings
}

func (v Values) read(name string) (map[string]any, error) {
	from := v.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	text, err := io.ReadAll(io.LimitReader(from, maxValues+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxValues {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxValues>>20)
	}
	return chart.ParseValues(text)
}

// leaves returns all that is neither a map nor a list in a value.
func leaves(value any) (found []any) {
	switch value := value.(type) {
	case map[string]any:
		return leaves(slices.Collect(maps.Values(value)))
	case []any:
		for _, element := range value {
			found = append(found, leaves(element)...)
		}
		return found
	}
	return []any{value}
}
