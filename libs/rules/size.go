package rules

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// maxValueSize bounds the bytes or elements of a value that a rule builds. Cost
// does not: it is charged after a call, and is flat where types are dynamic.
const maxValueSize = 16 << 20

// sizeLimit prices a call with too large a result past the cost limit, which
// stops a value that keeps doubling. All other calls keep their default price.
type sizeLimit struct{}

func (sizeLimit) CallCost(_, _ string, _ []ref.Val, result ref.Val) *uint64 {
	if length(result) > maxValueSize {
		return new(uint64(expressionCostLimit + 1))
	}
	return nil
}

// resultSizes estimates the functions whose result can dwarf their arguments,
// so that a single call could exhaust memory.
var resultSizes = map[string]func(args []ref.Val) int{
	"replace": func(args []ref.Val) int {
		text, _ := args[0].(types.String)
		old, _ := args[1].(types.String)
		return strings.Count(string(text), string(old)) * length(args[2])
	},
	"join": func(args []ref.Val) int {
		size := deepSize(args[0], maxValueSize)
		if len(args) > 1 {
			size += length(args[0]) * length(args[1])
		}
		return size
	},
	"format": func(args []ref.Val) int { return deepSize(args[1], maxValueSize) },
}

// withSizeChecks makes those functions refuse a call before they start on it.
func withSizeChecks(env *cel.Env) (*cel.Env, error) {
	var checked []cel.EnvOption
	for name, resultSize := range resultSizes {
		function := env.Functions()[name]
		bindings, err := function.Bindings()
		if err != nil {
			return nil, err
		}
		original := map[string]*functions.Overload{}
		for _, binding := range bindings {
			original[binding.Operator] = binding
		}
		for _, o := range function.OverloadDecls() {
			checked = append(checked, cel.Function(name, cel.MemberOverload(o.ID(), o.ArgTypes(), o.ResultType(),
				cel.FunctionBinding(func(args ...ref.Val) ref.Val {
					if resultSize(args) > maxValueSize {
						return types.WrapErr(fmt.Errorf("the result of %s would be larger than %d bytes", name, maxValueSize))
					}
					return call(original[o.ID()], args)
				}))))
		}
	}
	return env.Extend(checked...)
}

func call(binding *functions.Overload, args []ref.Val) ref.Val {
	switch {
	case binding.Function != nil:
		return binding.Function(args...)
	case len(args) == 1:
		return binding.Unary(args[0])
	default:
		return binding.Binary(args[0], args[1])
	}
}

func length(value ref.Val) int {
	switch value := value.(type) {
	case types.String:
		return len(value)
	case traits.Sizer:
		size, _ := value.Size().(types.Int)
		return int(size)
	default:
		return 0
	}
}

// deepSize adds up all that value holds, and gives up once past limit.
func deepSize(value ref.Val, limit int) int {
	size := 1 + length(value)
	container, ok := value.(traits.Iterable)
	if !ok {
		return size
	}
	for it := container.Iterator(); size <= limit && it.HasNext() == types.True; {
		element := it.Next()
		size += deepSize(element, limit-size)
		if entries, ok := value.(traits.Mapper); ok {
			size += deepSize(entries.Get(element), limit-size)
		}
	}
	return size
}
