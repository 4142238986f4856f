package leader

import (
	"testing"
	"time"
)

func TestAHangIsNoticedInTimeForAFailover(t *testing.T) {
	const promised, statusWrite = 15 * time.Second, 2 * time.Second
	if worst := period + 2*callTimeout + retryPause; worst+statusWrite > promised {
		t.Errorf("a hang can go unnoticed for %s, and a failover is promised within %s", worst, promised)
	}
}
