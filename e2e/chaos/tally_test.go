package chaos_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// tally counts faults. One that waits for the nth write misses if there are fewer.
type tally struct {
	mu               sync.Mutex
	injected, struck map[string]int
}

// add returns struck.
func (t *tally) add(fault string, struck bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.injected == nil {
		t.injected, t.struck = map[string]int{}, map[string]int{}
	}
	if t.injected[fault]++; struck {
		t.struck[fault]++
	}
	return struck
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, fault := range slices.Sorted(maps.Keys(t.injected)) {
		fmt.Fprintf(&text, "%-28s %d of %d\n", fault, t.struck[fault], t.injected[fault])
	}
	return text.String()
}
