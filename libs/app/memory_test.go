package app

import "testing"

func TestMemoryIsReturnedOnlyAtRestAndAfterGrowth(t *testing.T) {
	const mb = 1 << 20
	for _, tc := range []struct {
		name                  string
		allocated, held, left uint64
		want                  bool
	}{
		{"the first rest", 0, 10 * mb, 0, true},
		{"a rest after work", mb / 8, 30 * mb, 10 * mb, true},
		{"at work", 5 * mb, 30 * mb, 10 * mb, false},
		{"a rest that goes on", mb / 8, 10*mb + mb/2, 10 * mb, false},
		{"a large heap that has hardly grown", mb / 8, 410 * mb, 400 * mb, false},
	} {
		before := usage{allocated: 100 * mb}
		if got := (usage{before.allocated + tc.allocated, tc.held}).worthReturning(before, tc.left); got != tc.want {
			t.Errorf("%s: got %v", tc.name, got)
		}
	}
}
