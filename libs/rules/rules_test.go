package rules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/objectwatch"
)

func evaluator(t *testing.T) *Evaluator {
	t.Helper()
	e, err := NewEvaluator()
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func decode(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func celRule(expressions ...string) workv1.ConditionRule {
	return workv1.ConditionRule{Condition: "Ready", Type: workv1.CelConditionExpressionsType, CelExpressions: expressions}
}

func withMessage(rule workv1.ConditionRule, message, expression string) workv1.ConditionRule {
	rule.Message, rule.MessageExpression = message, expression
	return rule
}

func describe(results []Result) string {
	var lines []string
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("%s %s: %s", r.Status, strings.TrimPrefix(r.Reason, "ConditionRule"), r.Message))
	}
	return strings.Join(lines, "\n")
}

func TestRulesGiveConditions(t *testing.T) {
	e := evaluator(t)
	object := decode(t, `{"spec": {"size": 3, "a.b": "x", "list": [1, 2]}, "status": {"phase": "Up", "conditions": []}}`)
	for _, tc := range []struct {
		rule workv1.ConditionRule
		want string
	}{
		{celRule(), "True Evaluated: Manifest is Ready"},
		{celRule("object.spec.size == 3", `object.spec["a.b"] == "x"`), "True Evaluated: Manifest is Ready"},
		{celRule("true", "false", "not even parsed"), "False Evaluated: Manifest is not Ready"},
		{celRule("has(object.status.missing) || hasConditions(object.status) || hasConditions(1)"), "False Evaluated: Manifest is not Ready"},
		{celRule(`hasConditions({"conditions": [1]})`, `object.?spec.?gone.orValue(7) == 7`, `"spec" in object`), "True Evaluated: Manifest is Ready"},
		{celRule(
			`"A".lowerAscii() == "a"`, "object.spec.list.sum() == 3", `"a1".find("[0-9]") == "1"`, `url("https://a/b").getHost() == "a"`,
			`quantity("1Ki").asInteger() == 1024`, `cidr("10.0.0.0/8").containsIP(ip("10.0.0.1"))`,
			`!format.dns1123Label().validate("a").hasValue()`, `semver("1.2.3").minor() == 2`,
		), "True Evaluated: Manifest is Ready"},
		{celRule(
			`object.status.phase.replace("p", "s") == "Us"`, `"aa".replace("a", "b", 1) == "ba"`,
			`["a", "b"].join() == "ab"`, `["a", "b"].join("-") == "a-b"`, `"%s %d".format([object.status.phase, 1]) == "Up 1"`,
		), "True Evaluated: Manifest is Ready"},
		{celRule("object.spec.gone == 1"), "False ExpressionError: no such key: gone"},
		{celRule("object.spec.size.deeper"), "False ExpressionError: no such key: deeper"},
		{celRule("object.spec.size"), "False ExpressionError: expected bool result, got int64"},
		{celRule("result"), "False ExpressionError: ERROR: <input>:1:1: undeclared reference to 'result' (in container '')\n | result\n | ^"},
		{workv1.ConditionRule{Type: "Lua"}, "Unknown Invalid: unrecognized condition rule type Lua"},

		{withMessage(celRule(), "fixed", ""), "True Evaluated: fixed"},
		{withMessage(celRule(), "fixed", `""`), "True Evaluated: fixed"},
		{withMessage(celRule("false"), "fixed", `object.status.phase + " " + string(result)`), "False Evaluated: Up false"},
		{withMessage(celRule(), "fixed", "1"), "True Evaluated: expected message expression to have a string result, got int64"},
		{withMessage(celRule(), "fixed", "object.gone"), "True Evaluated: no such key: gone"},
		{withMessage(celRule(), "fixed", "nope"), "True Evaluated: ERROR: <input>:1:1: undeclared reference to 'nope' (in container '')"},
	} {
		rules := []workv1.ConditionRule{tc.rule}
		for form, input := range map[string]map[string]any{"whole": object, "trimmed": e.Fields(rules).Select(object)} {
			if got := describe(e.Evaluate(t.Context(), rules, input)); got != tc.want {
				t.Errorf("%+v on the %s object:\n got %s\nwant %s", tc.rule, form, got, tc.want)
			}
		}
	}
}

func TestWellKnownCompletion(t *testing.T) {
	e := evaluator(t)
	job, pod := schema.GroupVersionKind{Group: "batch", Version: "v1", Kind: "Job"}, schema.GroupVersionKind{Version: "v1", Kind: "Pod"}
	complete := workv1.ConditionRule{Condition: "Complete", Type: workv1.WellKnownConditionsType, Message: "never shown"}
	for _, tc := range []struct {
		kind         schema.GroupVersionKind
		rule         workv1.ConditionRule
		status, want string
	}{
		{job, complete, `{}`, "False Evaluated: Job is not finished"},
		{job, complete, `{"conditions": [{"type": "Complete", "status": "False"}, {"type": "Suspended", "status": "True"}]}`, "False Evaluated: Job is not finished"},
		{job, complete, `{"conditions": [{"type": "Complete", "status": "True"}]}`, "True Evaluated: Job is finished"},
		{job, complete, `{"conditions": [{"type": "Failed", "status": "True"}]}`, "True Evaluated: Job is finished"},
		{job, withMessage(complete, "", `"mine"`), `{}`, "False Evaluated: mine"},
		{pod, complete, `{"phase": "Running"}`, "False Evaluated: Pod is in phase Running"},
		{pod, complete, `{"phase": "Succeeded"}`, "True Evaluated: Pod is in phase Succeeded"},
		{pod, complete, `{"phase": "Failed"}`, "True Evaluated: Pod is in phase Failed"},
		{pod, workv1.ConditionRule{Condition: "Ready", Type: workv1.WellKnownConditionsType}, `{}`, ""},
		{schema.GroupVersionKind{Version: "v1", Kind: "Service"}, complete, `{}`, ""},
	} {
		rules := Resolve(tc.kind, []workv1.ConditionRule{tc.rule})
		if got := describe(e.Evaluate(t.Context(), rules, decode(t, `{"status": `+tc.status+`}`))); got != tc.want {
			t.Errorf("%s with status %s:\n got %s\nwant %s", tc.kind.Kind, tc.status, got, tc.want)
		}
	}
}

func TestCostIsLimited(t *testing.T) {
	// contains costs a hundredth of the product of its operands' lengths.
	object := map[string]any{"dear": strings.Repeat("a", 9_000), "ruinous": strings.Repeat("a", 20_000)}
	dear, ruinous := "object.dear.contains(object.dear)", "object.ruinous.contains(object.ruinous)"
	const cancelled = "operation cancelled: actual cost limit exceeded"

	got := describe(evaluator(t).Evaluate(t.Context(), []workv1.ConditionRule{
		celRule(ruinous),
		withMessage(celRule(), "", "string("+ruinous+")"),
		celRule(dear, dear),
		celRule(dear),
		celRule("true"),
	}, object))
	want := strings.Join([]string{
		"False ExpressionError: " + cancelled,
		"True Evaluated: " + cancelled,
		"True Evaluated: Manifest is Ready",
		"False ExpressionError: CEL evaluation budget exceeded",
		"False ExpressionError: CEL evaluation budget exceeded",
	}, "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestValuesCannotExhaustMemory(t *testing.T) {
	e := evaluator(t)
	object := map[string]any{"text": strings.Repeat("a", 1<<20), "list": make([]any, 1000)}
	const copies = "object.list.map(x, object.text)"
	for source, want := range map[string]string{
		`object.text.replace("a", object.text)`:                "the result of replace would be larger than 16777216 bytes",
		copies + ".join()":                                     "the result of join would be larger than 16777216 bytes",
		`object.list.map(x, "").join(object.text)`:             "the result of join would be larger than 16777216 bytes",
		`"%s".format([{"key": ` + copies + `}])`:               "the result of format would be larger than 16777216 bytes",
		"[object.text]" + strings.Repeat(".map(s, s + s)", 20): "operation cancelled: actual cost limit exceeded",
	} {
		got := describe(e.Evaluate(t.Context(), []workv1.ConditionRule{celRule(source + ".size() > 0")}, object))
		if got != "False ExpressionError: "+want {
			t.Errorf("%s:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestSlowRulesEndWithTheirContext(t *testing.T) {
	e := evaluator(t)
	// This takes minutes, at a cost far under the limit.
	object := map[string]any{"list": slices.Repeat([]any{int64(1)}, 100_000)}
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, errors.New("out of time"))
	defer cancel()
	got := describe(e.Evaluate(ctx, []workv1.ConditionRule{celRule("object.list.all(x, object.list.sum() > 0)"), celRule("true")}, object))
	if want := "False ExpressionError: out of time\nFalse ExpressionError: out of time"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestOnlyFieldsThatARuleNamesAreKept(t *testing.T) {
	e := evaluator(t)
	for source, want := range map[string]objectwatch.Fields{
		"true":                                   nil,
		"does not compile":                       nil,
		`object.type == "Opaque"`:                {{"type"}},
		"has(object.data.key)":                   {{"data", "key"}},
		`object.?data[?"tls.crt"].hasValue()`:    {{"data", "tls.crt"}},
		"object.status.conditions[0].ok":         {{"status", "conditions"}},
		"object.data[object.metadata.name] == 1": {{"data"}, {"metadata", "name"}},
		"[object].all(o, o.data == 1)":           {{}},
	} {
		got := e.Fields([]workv1.ConditionRule{celRule(source)})
		if diff := cmp.Diff(want, got, cmpopts.SortSlices(slices.Compare[objectwatch.Path])); diff != "" {
			t.Errorf("%s (-want +got):\n%s", source, diff)
		}
	}
}
