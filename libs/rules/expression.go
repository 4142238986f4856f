package rules

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"k8s.io/apiserver/pkg/cel/library"
	"k8s.io/utils/lru"

	"pennant.dev/pennant/libs/objectwatch"
)

const (
	expressionCostLimit = 1_000_000
	manifestCostLimit   = 10_000_000

	// Works share few distinct expressions, and compiling is the slow part.
	cachedExpressions = 1024

	objectVariable = "object"
	resultVariable = "result"
)

var errBudgetSpent = errors.New("CEL evaluation budget exceeded")

// setupError is a failure that is not the expression's fault.
type setupError struct{ error }

// compiler compiles expressions in one environment, and remembers them.
type compiler struct {
	env   *cel.Env
	cache *lru.Cache
}

// newCompiler offers exactly stock OCM's libraries, so that a rule means the
// same to either agent.
func newCompiler(extra ...cel.EnvOption) (compiler, error) {
	env, err := cel.NewEnv(append([]cel.EnvOption{
		cel.Variable(objectVariable, cel.DynType),
		cel.OptionalTypes(),
		ext.Strings(),
		library.Lists(library.ListsVersion(0)),
		library.Regex(),
		library.URLs(),
		library.Quantity(),
		library.IP(),
		library.CIDR(),
		library.Format(),
		library.SemverLib(library.SemverVersion(1)),
		cel.Function("hasConditions",
			cel.Overload("hasConditions_dyn", []*cel.Type{cel.DynType}, cel.BoolType, cel.UnaryBinding(hasConditions))),
	}, extra...)...)
	if err == nil {
		env, err = withSizeChecks(env)
	}
	if err != nil {
		return compiler{}, fmt.Errorf("setting up CEL: %w", err)
	}
	return compiler{env: env, cache: lru.New(cachedExpressions)}, nil
}

func hasConditions(value ref.Val) ref.Val {
	status, ok := value.(traits.Mapper)
	if !ok {
		return types.False
	}
	conditions, _ := status.Find(types.String("conditions"))
	list, ok := conditions.(traits.Lister)
	return types.Bool(ok && list.Size() != types.IntZero)
}

// expression is a compiled expression, or the reason why there is none.
type expression struct {
	program cel.Program
	reads   objectwatch.Fields
	err     error
}

func (c compiler) compile(source string) *expression {
	if cached, ok := c.cache.Get(source); ok {
		return cached.(*expression)
	}
	e := &expression{}
	checked, issues := c.env.Compile(source)
	if e.err = issues.Err(); e.err == nil {
		e.reads = fieldsRead(checked.NativeRep())
		program, err := c.env.Program(checked,
			cel.CostLimit(expressionCostLimit), cel.CostTracking(sizeLimit{}), cel.InterruptCheckFrequency(10))
		if e.program = program; err != nil {
			e.err = setupError{err}
		}
	}
	c.cache.Add(source, e)
	return e
}

// budget is the cost that one manifest's expressions may still run up.
type budget struct{ left int64 }

func (e *expression) eval(ctx context.Context, variables map[string]any, b *budget) (any, error) {
	if e.err != nil {
		return nil, e.err
	}
	if b.left < 0 {
		return nil, errBudgetSpent
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	value, details, err := e.program.ContextEval(ctx, variables)
	if cost := details.ActualCost(); cost != nil {
		b.left -= int64(min(*cost, manifestCostLimit+1))
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case b.left < 0:
		return nil, errBudgetSpent
	default:
		return value.Value(), nil
	}
}

// fieldsRead follows each use of the object for as long as it is selected from
// by constant names. All that the expression can see lies below those fields.
func fieldsRead(tree *ast.AST) objectwatch.Fields {
	var fields objectwatch.Fields
	for _, expr := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		if name := expr.AsIdent(); name != objectVariable && name != "."+objectVariable {
			continue
		}
		path := objectwatch.Path{}
		for parent, ok := expr.Parent(); ok; parent, ok = expr.Parent() {
			key, selected := selection(parent, expr)
			if !selected {
				break
			}
			path, expr = append(path, key), parent
		}
		fields = append(fields, path)
	}
	return fields
}

var selectors = []string{operators.Index, operators.OptIndex, operators.OptSelect}

// selection returns the constant key by which parent selects from operand.
func selection(parent, operand ast.Expr) (string, bool) {
	if parent.Kind() == ast.SelectKind {
		return parent.AsSelect().FieldName(), true
	}
	call := parent.AsCall()
	if !slices.Contains(selectors, call.FunctionName()) || call.Args()[0].ID() != operand.ID() {
		return "", false
	}
	key, ok := call.Args()[1].AsLiteral().(types.String)
	return string(key), ok
}
