package assess

import (
	"strings"
	"testing"

	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
)

func TestAHugeRuleIsRefusedBeforeAnythingIsRead(t *testing.T) {
	s := Subject{Object: fixtures.MakeConfigMap("n", "a").Annotation(readiness.RuleAnnotation, strings.Repeat("!", maxRule)+"true").Unstructured().Object}
	if got := new(Assessor[string]).evaluate(t.Context(), "owner", s, ruleOf(s)); got.Holds || !strings.Contains(got.Message, "the limit is 4096") {
		t.Errorf("got %+v", got)
	}
}
