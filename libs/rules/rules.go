// Package rules evaluates a work's condition rules, well-known and CEL, against
// an object. Reasons and messages are part of OCM's wire behaviour.
package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/objectwatch"
)

// Result is the condition that one rule gives.
type Result struct {
	metav1.Condition
	// LibraryText is true if the message is an error's, whose wording differs
	// between versions of CEL.
	LibraryText bool
}

// Evaluator evaluates rules. It is safe for concurrent use.
type Evaluator struct {
	conditions, messages compiler
}

// NewEvaluator sets up the CEL environments.
func NewEvaluator() (*Evaluator, error) {
	conditions, err := newCompiler()
	if err != nil {
		return nil, err
	}
	messages, err := newCompiler(cel.Variable(resultVariable, cel.BoolType))
	if err != nil {
		return nil, err
	}
	return &Evaluator{conditions: conditions, messages: messages}, nil
}

// Fields returns the parts of an object that resolved rules can read.
func (e *Evaluator) Fields(rules []workv1.ConditionRule) objectwatch.Fields {
	var fields objectwatch.Fields
	for _, rule := range rules {
		for _, source := range rule.CelExpressions {
			fields = append(fields, e.conditions.compile(source).reads...)
		}
		if rule.MessageExpression != "" {
			fields = append(fields, e.messages.compile(rule.MessageExpression).reads...)
		}
	}
	return fields
}

// Evaluate returns one result for each resolved rule. They share one budget.
// Once ctx ends, the expressions that are left fail with its cause.
func (e *Evaluator) Evaluate(ctx context.Context, rules []workv1.ConditionRule, object map[string]any) []Result {
	b := &budget{left: manifestCostLimit}
	results := make([]Result, len(rules))
	for i, rule := range rules {
		results[i] = e.evaluate(ctx, rule, object, b)
	}
	return results
}

func (e *Evaluator) evaluate(ctx context.Context, rule workv1.ConditionRule, object map[string]any, b *budget) Result {
	result := func(status metav1.ConditionStatus, reason, message string, libraryText bool) Result {
		return Result{metav1.Condition{Type: rule.Condition, Status: status, Reason: reason, Message: message}, libraryText}
	}
	if rule.Type != workv1.CelConditionExpressionsType {
		return result(metav1.ConditionUnknown, workv1.ConditionRuleInvalid, fmt.Sprintf("unrecognized condition rule type %s", rule.Type), false)
	}
	holds, err := e.holds(ctx, rule, object, b)
	if errors.As(err, &setupError{}) {
		return result(metav1.ConditionUnknown, workv1.ConditionRuleInternalError, err.Error(), true)
	}
	if err != nil {
		return result(metav1.ConditionFalse, workv1.ConditionRuleExpressionError, err.Error(), true)
	}

	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	message, err := e.message(ctx, rule, object, holds, b)
	if err != nil {
		message, _, _ = strings.Cut(err.Error(), "\n | ")
	}
	return result(status, workv1.ConditionRuleEvaluated, message, err != nil)
}

func (e *Evaluator) holds(ctx context.Context, rule workv1.ConditionRule, object map[string]any, b *budget) (bool, error) {
	for _, source := range rule.CelExpressions {
		value, err := e.conditions.compile(source).eval(ctx, map[string]any{objectVariable: object}, b)
		if err != nil {
			return false, err
		}
		holds, ok := value.(bool)
		if !ok {
			return false, fmt.Errorf("expected bool result, got %T", value)
		}
		if !holds {
			return false, nil
		}
	}
	return true, nil
}

func (e *Evaluator) message(ctx context.Context, rule workv1.ConditionRule, object map[string]any, holds bool, b *budget) (string, error) {
	if rule.MessageExpression != "" {
		value, err := e.messages.compile(rule.MessageExpression).eval(ctx, map[string]any{objectVariable: object, resultVariable: holds}, b)
		if err != nil {
			return "", err
		}
		message, ok := value.(string)
		if !ok {
			return "", fmt.Errorf("expected message expression to have a string result, got %T", value)
		}
		if message != "" {
			return message, nil
		}
	}
	switch {
	case rule.Message != "":
		return rule.Message, nil
	case holds:
		return "Manifest is " + rule.Condition, nil
	default:
		return "Manifest is not " + rule.Condition, nil
	}
}

// completion holds the well-known rules for Complete, the only condition that has any.
var completion = map[schema.GroupVersionKind]struct{ expression, message string }{
	{Group: "batch", Version: "v1", Kind: "Job"}: {
		expression: `hasConditions(object.status) && object.status.conditions.exists(c, c.type in ["Complete", "Failed"] && c.status == "True")`,
		message:    `result ? "Job is finished" : "Job is not finished"`,
	},
	{Version: "v1", Kind: "Pod"}: {
		expression: `object.status.phase in ["Succeeded", "Failed"]`,
		message:    `"Pod is in phase " + object.status.phase`,
	},
}

// Resolve spells out the well-known rules for a kind in CEL, and leaves out
// those that mean nothing for it.
func Resolve(kind schema.GroupVersionKind, rules []workv1.ConditionRule) []workv1.ConditionRule {
	var resolved []workv1.ConditionRule
	for _, rule := range rules {
		if rule.Type == workv1.WellKnownConditionsType {
			known, ok := completion[kind]
			if !ok || rule.Condition != workv1.ManifestComplete {
				continue
			}
			rule.Type, rule.CelExpressions = workv1.CelConditionExpressionsType, []string{known.expression}
			rule.MessageExpression = cmp.Or(rule.MessageExpression, known.message)
		}
		resolved = append(resolved, rule)
	}
	return resolved
}
