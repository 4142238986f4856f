package chaos_test

import (
	"strings"
	"testing"
)

func TestWhatCountsAsHarm(t *testing.T) {
	var (
		web, hook     = "Deployment a/web", "Job a/hook"
		start, gone   = event{web, starts, "2"}, event{object: web, what: isDeleted}
		runs, ends    = event{hook, starts, "1"}, event{object: hook, what: succeeds}
		redeploy      = plot{allowed: []event{gone, start}}
		hookedUpgrade = plot{allowed: []event{start}, needed: []event{runs}, order: []precedence{{ruleWaves, ends, start}}}
	)
	for name, c := range map[string]struct {
		plot   plot
		events []event
		rule   string
	}{
		"all that is allowed":    {redeploy, []event{gone, start, {web, turnsReady, "2"}}, ""},
		"a part of it":           {redeploy, []event{start}, ""},
		"in another order":       {redeploy, []event{start, gone}, ruleWorkloads},
		"twice":                  {redeploy, []event{start, start}, ruleWorkloads},
		"another version":        {redeploy, []event{{web, starts, "1"}}, ruleWorkloads},
		"after its hook":         {hookedUpgrade, []event{runs, ends, start}, ""},
		"too early":              {hookedUpgrade, []event{runs, start, ends}, ruleWaves},
		"a hook again":           {hookedUpgrade, []event{runs, ends, runs}, ruleHooks},
		"a hook that is stopped": {hookedUpgrade, []event{runs, {object: hook, what: isCutShort}}, ruleHooks},
		"a new password":         {plot{}, []event{{object: "Secret a/password", what: starts}}, rulePassword},
		"a foreign object":       {plot{}, []event{{object: "ConfigMap a/theirs", what: isTouched}}, ruleForeign},
	} {
		if err := c.plot.harm(c.events); (err == nil) != (c.rule == "") || err != nil && !strings.HasPrefix(err.Error(), c.rule) {
			t.Errorf("%s: got %v, want the rule %q", name, err, c.rule)
		}
	}
}
