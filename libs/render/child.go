package render

import (
	"encoding/json"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Limits on one call.
const (
	memoryLimit = 256 << 20
	stackLimit  = 8 << 20 // Enough for Helm to report an include that never ends.
	outputLimit = 32 << 20
)

// cpuLimit is a variable for the tests' sake.
var cpuLimit = 20 * time.Second

// childVariable makes a process a child, and holds its limit on CPU time.
const childVariable = "PENNANT_RENDER_CHART"

// The child's exit codes.
const (
	exitOrphaned = 1
	exitStack    = 2 // Go's own.
	exitMemory   = 3
	exitTime     = 4
)

func init() {
	limit, err := time.ParseDuration(os.Getenv(childVariable))
	if err != nil {
		return
	}
	debug.SetMaxStack(stackLimit)
	debug.SetMemoryLimit(memoryLimit / 4 * 3)
	go enforceLimits(limit)
	p := listen()
	var c call
	if json.Unmarshal(<-p.heard, &c) != nil {
		os.Exit(exitOrphaned)
	}
	if result, err := c.serve(p); err != nil {
		p.say(message{Fault: Fault(err.Error())})
	} else {
		p.say(message{Result: &result})
	}
	os.Exit(0)
}

func enforceLimits(cpu time.Duration) {
	use := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(use); use[0].Value.Uint64()+use[1].Value.Uint64() > memoryLimit {
			os.Exit(exitMemory)
		}
		if cpuTime() > cpu {
			os.Exit(exitTime)
		}
	}
}

// parent is the child's view of the process that started it.
type parent struct{ heard chan json.RawMessage }

// listen ends the child when its input ends, as it does if the parent is killed.
func listen() parent {
	p := parent{heard: make(chan json.RawMessage)}
	go func() {
		for input := json.NewDecoder(os.Stdin); ; {
			var raw json.RawMessage
			if input.Decode(&raw) != nil {
				os.Exit(exitOrphaned)
			}
			p.heard <- raw
		}
	}()
	return p
}

func (parent) say(m message) {
	if json.NewEncoder(os.Stdout).Encode(m) != nil {
		os.Exit(exitOrphaned)
	}
}

// lookup decodes whole numbers as integers, as Helm's client does.
func (p parent) lookup(q Query) (found map[string]any, err error) {
	p.say(message{Lookup: &q})
	if err = utiljson.Unmarshal(<-p.heard, &found); found == nil {
		found = map[string]any{}
	}
	return found, err
}

func (p parent) image(name string) string {
	p.say(message{Image: name})
	must(json.Unmarshal(<-p.heard, &name))
	return name
}
