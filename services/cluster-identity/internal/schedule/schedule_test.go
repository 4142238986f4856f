package schedule

import (
	"math/rand/v2"
	"testing"
	"time"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestDue(t *testing.T) {
	for name, c := range map[string]struct {
		policy              Policy
		lifetime, now, want time.Duration
	}{
		"the shortest token":      {Policy{Fraction: 0.5}, 10 * time.Minute, 0, 5 * time.Minute},
		"a day, as on EKS":        {Policy{Fraction: 0.5}, 24 * time.Hour, 0, 12 * time.Hour},
		"a maximum age":           {Policy{0.5, time.Minute}, time.Hour, 0, time.Minute},
		"one beyond the lifetime": {Policy{0.5, 48 * time.Hour}, time.Hour, 0, 30 * time.Minute},
		"long offline":            {Policy{Fraction: 0.5}, time.Hour, 100 * time.Hour, 30 * time.Minute},
		"a clock set back":        {Policy{Fraction: 0.5}, time.Hour, -time.Hour, -time.Hour},
	} {
		if got := c.policy.Due(start, c.lifetime, start.Add(c.now)).Sub(start); got != c.want {
			t.Errorf("%s: due after %s, want %s", name, got, c.want)
		}
	}
}

// A kubelet takes up to a minute and a half to update a mounted Secret.
func TestEveryAllowedPolicyLeavesTheKubeletItsTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		policy := Policy{0.01 + 0.79*random.Float64(), time.Duration(random.IntN(3)*random.IntN(100000)) * time.Second}
		lifetime := 10*time.Minute + time.Duration(random.Int64N(1<<random.IntN(56)))
		if age := policy.Due(start, lifetime, start).Sub(start); age <= 0 || lifetime-age < 90*time.Second {
			t.Fatalf("%+v renews a token of %s after %s", policy, lifetime, age)
		}
	}
}
