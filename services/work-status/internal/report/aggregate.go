package report

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
)

// aggregate derives the work's conditions from those of its manifests.
func (p *pass) aggregate(status *workv1.ManifestWorkStatus) {
	contributors := map[string][]metav1.Condition{}
	for _, entry := range status.ResourceStatus.Manifests {
		for _, c := range entry.Conditions {
			if fromRule(c) {
				contributors[c.Type] = append(contributors[c.Type], c)
			}
		}
	}
	results := []metav1.Condition{conditions.For(p.generation, workAvailability(status.ResourceStatus.Manifests))}
	for _, ofOneType := range contributors {
		results = append(results, conditions.For(p.generation, combine(ofOneType)))
	}
	if p.judgedReason != "" {
		results = append(results, conditions.For(p.generation, conditions.True(readiness.JudgedCondition, p.judgedReason, "")))
	}
	if p.LatchComplete {
		p.latchComplete(status.Conditions, results)
	}
	slices.SortFunc(results, byType)
	p.setRuleConditions(&status.Conditions, results)
}

func byType(a, b metav1.Condition) int { return strings.Compare(a.Type, b.Type) }

func workAvailability(entries []workv1.ManifestCondition) metav1.Condition {
	count := map[metav1.ConditionStatus]int{}
	for _, entry := range entries {
		count[conditions.Get(entry.Conditions, workv1.ManifestAvailable).Status]++
	}
	switch {
	case count[metav1.ConditionFalse] > 0:
		return conditions.False(workv1.WorkAvailable, "ResourcesNotAvailable",
			fmt.Sprintf("%d of %d resources are not available", count[metav1.ConditionFalse], len(entries)))
	case count[metav1.ConditionUnknown] > 0:
		return conditions.Unknown(workv1.WorkAvailable, "ResourcesStatusUnknown",
			fmt.Sprintf("%d of %d resources have unknown status", count[metav1.ConditionUnknown], len(entries)))
	case count[metav1.ConditionTrue] == 0:
		// The trailing space is on the wire.
		return conditions.Unknown(workv1.WorkAvailable, "ResourcesStatusUnknown", "cannot get any available resource ")
	default:
		return conditions.True(workv1.WorkAvailable, "ResourcesAvailable", "All resources are available")
	}
}

// combine gives the least settled status of the contributors, which share a type.
func combine(contributors []metav1.Condition) metav1.Condition {
	c := metav1.Condition{
		Type:    contributors[0].Type,
		Reason:  "ConditionRulesAggregated",
		Message: fmt.Sprintf("Aggregated from %d manifest conditions", len(contributors)),
	}
	if len(contributors) == 1 && contributors[0].Message != "" {
		c.Message = contributors[0].Message
	}
	precedence := []metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown, metav1.ConditionTrue}
	if c.Type == workv1.WorkProgressing {
		slices.Reverse(precedence)
	}
	c.Status = slices.MinFunc(contributors, func(a, b metav1.Condition) int {
		return slices.Index(precedence, a.Status) - slices.Index(precedence, b.Status)
	}).Status
	return c
}
