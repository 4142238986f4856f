package fetch

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"sigs.k8s.io/yaml"
)

// maxParsedSize bounds the part of an index that is parsed as YAML, which takes some
// thirty times as much memory.
const maxParsedSize = 8 << 20

type index struct {
	Entries map[string][]entry `json:"entries"`
}

// entry leaves out the digest, which is often stale, and which Helm does not check.
type entry struct {
	Version string   `json:"version"`
	URLs    []string `json:"urls"`
}

func find(listing []byte, chart, version string) (entry, error) {
	var parsed index
	listing = bytes.TrimPrefix(listing, []byte("\ufeff"))
	if json.Unmarshal(listing, &parsed) != nil {
		if len(listing) > maxParsedSize/8 {
			listing = narrow(listing, chart)
		}
		if len(listing) > maxParsedSize {
			return entry{}, tooLarge("the chart's part of index.yaml", maxParsedSize)
		}
		if yaml.Unmarshal(listing, &parsed) != nil {
			parsed.Entries = nil
		}
	}
	switch {
	case parsed.Entries == nil:
		return entry{}, errors.New("index.yaml is not the index of a chart repository")
	case len(parsed.Entries[chart]) == 0:
		return entry{}, errors.New("the repository has no such chart")
	}
	for _, e := range parsed.Entries[chart] {
		if strings.TrimPrefix(e.Version, "v") == strings.TrimPrefix(version, "v") && len(e.URLs) > 0 {
			return e, nil
		}
	}
	return entry{}, errors.New("the repository has no such version: give an exact one, not a range")
}

// narrow cuts an index down to one chart, if its entries are in YAML's block style.
func narrow(listing []byte, chart string) []byte {
	var narrowed []byte
	inEntries, inChart, depth := false, false, 0
	for line := range bytes.Lines(listing) {
		text := bytes.TrimSpace(line)
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		switch {
		case len(text) == 0 || text[0] == '#':
		case indent == 0:
			inEntries, inChart = string(text) == "entries:", false
		case inEntries && (depth == 0 || indent == depth && text[0] != '-'):
			name, _, _ := bytes.Cut(text, []byte(":"))
			inChart, depth = string(bytes.Trim(name, `"'`)) == chart, indent
		}
		if inChart {
			narrowed = append(narrowed, line...)
		}
	}
	switch {
	case depth == 0:
		return listing
	case narrowed == nil:
		return []byte("entries: {}")
	}
	return append([]byte("entries:\n"), narrowed...)
}
