package report

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

const (
	// rulesAccepted is present, and False, only while a rule is refused.
	rulesAccepted = api.Group + "/ConditionRulesAccepted"
	// ruleReasonPrefix marks the conditions that come and go with rules.
	ruleReasonPrefix = "ConditionRule"
)

// ruleConditions returns a condition for every rule, even if it cannot be
// evaluated: one that was missing would let the other manifests speak for the work.
func (p *pass) ruleConditions(ctx context.Context, current []metav1.Condition, t Target, o Observation) []metav1.Condition {
	var results []metav1.Condition
	evaluated := o.Exists && !t.withheld && !t.unapplied
	if evaluated {
		for _, result := range p.Rules.Evaluate(ctx, t.rules, o.Content) {
			c := conditions.For(p.generation, result.Condition)
			if result.LibraryText {
				c = p.keepWording(current, c)
			}
			results = append(results, c)
		}
	} else {
		for _, rule := range t.rules {
			results = append(results, p.notEvaluated(current, rule.Condition, t, o))
		}
		p.completeAtDeletion(ctx, results, t, o)
	}
	// A finished Job that is cleaned up stays finished, latch or not.
	if p.LatchComplete || !evaluated {
		p.latchComplete(current, results)
	}
	if len(t.refused) > 0 {
		refused := conditions.False(rulesAccepted, workv1.ConditionRuleInvalid, "Skipped condition rules: "+strings.Join(t.refused, "; "))
		results = append(results, conditions.For(p.generation, refused))
	}
	return results
}

func (p *pass) notEvaluated(current []metav1.Condition, conditionType string, t Target, o Observation) metav1.Condition {
	message := absentMessage
	switch {
	case t.withheld:
		message = withheldMessage
	case o.Exists:
		message = "Resource is not applied at this generation"
	case o.Err != nil:
		if old := conditions.Get(current, conditionType); fromRule(old) && old.ObservedGeneration == p.generation {
			return old
		}
		message = "Resource could not be fetched"
	}
	return conditions.For(p.generation, conditions.Unknown(conditionType, "ConditionRuleNotEvaluated", message))
}

// completeAtDeletion notices a Job that finished and was cleaned up between two
// reports. Otherwise it would be run again.
func (p *pass) completeAtDeletion(ctx context.Context, results []metav1.Condition, t Target, o Observation) {
	complete := meta.FindStatusCondition(results, workv1.ManifestComplete)
	if !p.LatchComplete || complete == nil || len(o.Final) == 0 || t.withheld || t.unapplied {
		return
	}
	for _, result := range p.Rules.Evaluate(ctx, t.rules, o.Final) {
		if c := result.Condition; c.Type == workv1.ManifestComplete && c.Status == metav1.ConditionTrue {
			*complete = conditions.For(p.generation, c)
		}
	}
}

// latchComplete puts a current Complete=True in place of a result that would undo it.
func (p *pass) latchComplete(current, results []metav1.Condition) {
	old, next := conditions.Get(current, workv1.ManifestComplete), meta.FindStatusCondition(results, workv1.ManifestComplete)
	if fromRule(old) && old.Status == metav1.ConditionTrue && next != nil && next.Status != metav1.ConditionTrue {
		*next = conditions.For(p.generation, old)
	}
}

// setRuleConditions makes results the only conditions from rules in the list.
func (p *pass) setRuleConditions(list *[]metav1.Condition, results []metav1.Condition) {
	for _, result := range results {
		p.set(list, result)
	}
	*list = slices.DeleteFunc(*list, func(c metav1.Condition) bool {
		return fromRule(c) && meta.FindStatusCondition(results, c.Type) == nil
	})
}

// fromRule is true of the conditions that exist only while a rule gives them.
// A stock agent lets a rule overwrite Applied, which must never be removed.
func fromRule(c metav1.Condition) bool {
	return strings.HasPrefix(c.Reason, ruleReasonPrefix) &&
		c.Type != workv1.ManifestAvailable && c.Type != workv1.ManifestApplied && c.Type != feedbackSynced
}
