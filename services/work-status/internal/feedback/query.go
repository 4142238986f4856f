package feedback

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"pennant.dev/pennant/libs/objectwatch"
)

// JSONPath has no cost limit of its own, and each descent or union multiplies
// the work of all that follows it.
const (
	maxPathLength = 1024
	maxDescents   = 2
	maxBranches   = 64
)

// query is a JSONPath that is known to parse and to be affordable.
type query struct {
	name, path string
	// steps is nil for a template of several parts, as "a}{b" gives.
	steps []jsonpath.Node
	// reads is the field that holds all that the path can match.
	reads objectwatch.Path
	// walksMaps is true if the library's order of matches may be random.
	walksMaps bool
}

func parse(name, path string) (query, error) {
	if len(path) > maxPathLength {
		return query{}, fmt.Errorf("the path is longer than %d bytes", maxPathLength)
	}
	parser, err := jsonpath.Parse(name, "{"+path+"}")
	if err != nil {
		return query{}, err
	}
	cost := shape{branches: 1}
	cost.add(parser.Root)
	if cost.descents > maxDescents {
		return query{}, fmt.Errorf("the path has more than %d recursive descents", maxDescents)
	}
	if cost.branches > maxBranches {
		return query{}, fmt.Errorf("the path's unions have more than %d combinations", maxBranches)
	}

	q := query{name: name, path: path, reads: objectwatch.Path{}, walksMaps: cost.descents+cost.wildcards > 0}
	if action, ok := parser.Root.Nodes[0].(*jsonpath.ListNode); ok && len(parser.Root.Nodes) == 1 {
		q.steps = action.Nodes
	}
	for _, step := range q.steps {
		field, ok := step.(*jsonpath.FieldNode)
		if !ok {
			break
		}
		q.reads = append(q.reads, field.Value)
	}
	return q, nil
}

// shape counts the steps of a path that fan out.
type shape struct{ descents, wildcards, branches int }

func (s *shape) add(node jsonpath.Node) {
	switch node := node.(type) {
	case *jsonpath.RecursiveNode:
		s.descents++
	case *jsonpath.WildcardNode:
		s.wildcards++
	case *jsonpath.ListNode:
		for _, child := range node.Nodes {
			s.add(child)
		}
	case *jsonpath.FilterNode:
		s.add(node.Left)
		s.add(node.Right)
	case *jsonpath.UnionNode:
		s.branches = min(s.branches*len(node.Nodes), maxBranches+1)
		for _, child := range node.Nodes {
			s.add(child)
		}
	}
}

// find returns the first group of matches, and how many groups there are.
// Maps are walked in the order of their keys.
func (q query) find(object any) (matches []any, groups int, err error) {
	if !q.walksMaps {
		return q.run(object)
	}
	head, expand, tail, ok := q.split()
	if !ok {
		// The walk is inside a union, filter or range. Any fixed order will do.
		matches, groups, err = q.run(object)
		slices.SortStableFunc(matches, func(a, b any) int { return strings.Compare(encode(a), encode(b)) })
		return matches, groups, err
	}
	parents, _, err := head.find(object)
	if err != nil {
		return nil, 0, err
	}
	for _, parent := range parents {
		for _, child := range expand(parent) {
			found, _, err := tail.find(child)
			if err != nil {
				return nil, 0, err
			}
			matches = append(matches, found...)
		}
	}
	return matches, 1, nil
}

// split cuts the path at its last ".*" or "..". The library exposes no
// positions, so a cut is right if its parts parse to the steps of the whole.
func (q query) split() (head query, expand func(any) []any, tail query, ok bool) {
	for i := len(q.path) - 2; i >= 0; i-- {
		var step jsonpath.NodeType
		rest := q.path[i+2:]
		switch q.path[i : i+2] {
		case ".*":
			step, expand = jsonpath.NodeWildcard, children
		case "..":
			step, expand = jsonpath.NodeRecursive, containers
			if rest != "" && !strings.ContainsAny(rest[:1], ".[ ") {
				rest = "." + rest
			}
		default:
			continue
		}
		head, headErr := parse(q.name, q.path[:i])
		tail, tailErr := parse(q.name, rest)
		at := len(head.steps)
		if headErr == nil && tailErr == nil && at+1+len(tail.steps) == len(q.steps) && q.steps[at].Type() == step {
			return head, expand, tail, true
		}
	}
	return query{}, nil, query{}, false
}

// run leaves the whole path to the library, whose parsed form is good for one use.
func (q query) run(object any) (matches []any, groups int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			matches, groups, err = nil, 0, fmt.Errorf("the path cannot be evaluated: %v", cause)
		}
	}()
	path := jsonpath.New(q.name).AllowMissingKeys(true)
	if err := path.Parse("{" + q.path + "}"); err != nil {
		return nil, 0, err
	}
	// Behind a pointer, a null is a value to the library and not a fault.
	results, err := path.FindResults(&object)
	if err != nil || len(results) == 0 {
		return nil, 0, err
	}
	for _, result := range results[0] {
		match := result.Interface()
		if match == any(&object) {
			match = object
		}
		matches = append(matches, match)
	}
	return matches, len(results), nil
}

// children is what ".*" matches.
func children(value any) []any {
	var found []any
	switch value := value.(type) {
	case []any:
		return value
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, value[key])
		}
	case string:
		for _, b := range []byte(value) {
			found = append(found, b)
		}
	}
	return found
}

// containers is what ".." matches: all that has children, parents first.
func containers(value any) []any {
	if text, ok := value.(string); ok && text != "" {
		return []any{value}
	}
	inner := children(value)
	if len(inner) == 0 {
		return nil
	}
	found := []any{value}
	for _, child := range inner {
		found = append(found, containers(child)...)
	}
	return found
}
