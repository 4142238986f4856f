// Package files reads Kubernetes objects from files as people save them, and
// gives each the form in which the hub would store it.
package files

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// maxBytes is ten times what the hub stores of one object.
const maxBytes = 16 << 20

// Object is an object and the file that it came from.
type Object struct {
	*unstructured.Unstructured
	File string
}

func (o Object) String() string {
	return fmt.Sprintf("%s %q in %s", o.GetKind(), strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/"), o.File)
}

// Read reads files, the YAML and JSON files in folders, and for "-" stdin.
func Read(paths []string, stdin io.Reader) ([]Object, error) {
	var all []Object
	for _, path := range paths {
		before := len(all)
		for _, name := range expand(path) {
			objects, err := readFile(name, stdin)
			if err != nil {
				return nil, err
			}
			all = append(all, objects...)
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s holds no objects", path)
		}
	}
	return all, nil
}

func expand(path string) (names []string) {
	entries, err := os.ReadDir(path)
	if err != nil || path == "-" {
		return []string{path}
	}
	for _, entry := range entries {
		hidden := strings.HasPrefix(entry.Name(), ".") // Such as the "._" files of macOS.
		if !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			names = append(names, filepath.Join(path, entry.Name()))
		}
	}
	return names
}

func readFile(name string, stdin io.Reader) ([]Object, error) {
	from := stdin
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	parsed, err := parse(from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	objects := make([]Object, len(parsed))
	for i, object := range parsed {
		objects[i] = Object{object, name}
	}
	return objects, nil
}

func parse(from io.Reader) ([]*unstructured.Unstructured, error) {
	// Windows tools write a byte order mark, and PowerShell's ">" writes UTF-16.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxBytes:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxBytes>>20)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("it is not UTF-8 text: save it as UTF-8")
	}
	// Files that were concatenated have marks in the middle too.
	text = []byte(strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n").Replace(string(text)))

	documents, isJSON := splitJSON(text)
	if !isJSON {
		if documents, err = splitYAML(text); err != nil {
			return nil, err
		}
	}
	var objects []*unstructured.Unstructured
	for i, document := range documents {
		var value any
		if err = utiljson.Unmarshal(document, &value); err == nil {
			objects, err = collect(objects, value)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return objects, nil
}

func splitJSON(text []byte) (documents [][]byte, ok bool) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		if err := decoder.Decode(&document); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		documents = append(documents, document)
	}
}

// splitYAML converts with kubectl's own libraries, so that each value means what
// it would there. A stricter parser goes first, because it counts lines from the
// top of the file, and does not let a repeated key hide the one before it.
func splitYAML(text []byte) (documents [][]byte, err error) {
	for strict := yamlv3.NewDecoder(bytes.NewReader(text)); err == nil; {
		err = strict.Decode(new(any))
	}
	if repeated, is := errors.AsType[*yamlv3.TypeError](err); is {
		return nil, fmt.Errorf(`%s: is a "---" missing between two objects?`, repeated.Errors[0])
	} else if strings.Contains(err.Error(), "invalid map key") {
		return nil, errors.New("a value that starts with a {{VARIABLE}} must be in quotes")
	} else if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w%s", err, likelyCause(text))
	}
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// likelyCause names a slip that the parser's own message does not, or returns "".
func likelyCause(text []byte) string {
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		for _, slip := range []struct {
			found bool
			what  string
		}{
			{strings.HasPrefix(line, "```"), "is a Markdown fence: remove it"},
			{strings.HasPrefix(strings.TrimSpace(line), "//"), `is a comment, and one starts with "#"`},
			{strings.HasPrefix(strings.TrimLeft(line, " "), "\t"), "is indented with a tab: use spaces"},
			{strings.Contains(line, "\u00a0"), "has a no-break space: use a plain one"},
		} {
			if slip.found {
				return fmt.Sprintf(" (line %d %s)", number, slip.what)
			}
		}
	}
	return ""
}

// collect adds the object in a document, or those in a list.
func collect(objects []*unstructured.Unstructured, value any) (_ []*unstructured.Unstructured, err error) {
	switch value := value.(type) {
	case nil:
		return objects, nil
	case []any:
		for _, item := range value {
			if objects, err = collect(objects, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	case map[string]any:
		object := &unstructured.Unstructured{Object: value}
		if strings.HasSuffix(object.GetKind(), "List") && object.IsList() {
			return collect(objects, value["items"])
		}
		if object.GetAPIVersion() != "" && object.GetKind() != "" {
			return append(objects, object), nil
		}
	}
	return nil, errors.New("it is not a Kubernetes object, which has an apiVersion and a kind")
}
