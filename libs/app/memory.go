package app

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A service is at rest if it allocates less than restingBytes in restPeriod. Renewing
	// Leases and rereading credentials take a fraction of that.
	restPeriod   = 2 * time.Second
	restingBytes = 512 << 10
	// leastSlack is the smallest growth that is worth a collection.
	leastSlack = 1 << 20
)

// usage is in bytes: all that was ever allocated, and what the runtime has of the system now.
type usage struct{ allocated, held uint64 }

func readUsage() usage {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return usage{allocated: samples[0].Value.Uint64(), held: samples[1].Value.Uint64() - samples[2].Value.Uint64()}
}

// worthReturning compares with the usage one period ago, and with what the last return left.
func (u usage) worthReturning(before usage, left uint64) bool {
	return u.allocated-before.allocated < restingBytes && u.held > left+max(leastSlack, left/16)
}

// returnMemory gives the system back what a service at rest does not use. The runtime keeps
// room for twice the live heap, which saves CPU under load, and agents are at rest for days.
func returnMemory(ctx context.Context) {
	var left uint64
	for before := readUsage(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(restPeriod):
		}
		now := readUsage()
		if left = min(left, now.held); now.worthReturning(before, left) {
			runtime.GC() // It takes two collections to empty the pools, which hold the largest buffers.
			debug.FreeOSMemory()
			left = readUsage().held
		}
		before = now
	}
}
