// Package engine renders a chart with Helm's own engine, in a child process.
//
// A chart is a program. Go can neither stop a template that loops nor survive one
// that recurses without end, and Helm logs values. So each call runs this same
// executable again, with a limit on its time and memory and no log. Any program
// that imports the package can be that child.
package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

// Limits on one call.
const (
	timeLimit   = 20 * time.Second
	memoryLimit = 256 << 20
	stackLimit  = 8 << 20 // Enough for Helm to report an include that never ends.
	outputLimit = 32 << 20
)

const (
	childVariable = "PENNANT_RENDER_CHART"
	exitMemory    = 3
)

// slots bounds the children, and so their memory.
var slots = make(chan struct{}, 2)

// Request is everything that a rendering depends on.
type Request struct {
	Archive []byte
	Release Release
	// KubeVersion and APIVersions, with Kubernetes' own, make .Capabilities.
	KubeVersion string
	APIVersions []string
	// Values are the user's, which the chart's schema judges. Final are what the
	// templates get: the same, with the built-in ones.
	Values, Final map[string]any
	// Mirrors rewrite the images in global.imageOverrides.
	Mirrors []addonv1alpha1.ImageMirror
	// Generated is from an earlier [Result], and is given to the templates again.
	Generated Generated
	// Confidential says that values come from a Secret, so that an error may quote
	// nothing but the chart.
	Confidential bool
}

// Release is .Release.
type Release struct {
	Name, Namespace string
	Revision        int
	Upgrade         bool
}

// Result is a rendered chart.
type Result struct {
	Metadata
	// CRDs are from crds/, and Objects, in Helm's order, from templates/.
	CRDs, Objects []*unstructured.Unstructured
	// Generated is what the templates drew, in this call or an earlier one.
	Generated Generated
}

// Metadata is from Chart.yaml.
type Metadata struct{ Name, Version string }

// Fault is an error in the chart or its values. Trying again will not help.
type Fault string

func (f Fault) Error() string { return string(f) }

type call struct {
	Request
	InspectOnly bool
}

type reply struct {
	Result
	Fault Fault
}

// Inspect checks that an archive is a chart that can be installed.
func Inspect(ctx context.Context, archive []byte) (Metadata, error) {
	result, err := run(ctx, call{Request: Request{Archive: archive}, InspectOnly: true})
	return result.Metadata, err
}

// Render renders a chart.
func Render(ctx context.Context, request Request) (Result, error) {
	return run(ctx, call{Request: request})
}

func run(ctx context.Context, c call) (Result, error) {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return Result{}, fmt.Errorf("waiting to render the chart: %w", ctx.Err())
	}
	self, err := os.Executable()
	if err != nil {
		return Result{}, fmt.Errorf("starting to render the chart: %w", err)
	}
	input, err := json.Marshal(c)
	if err != nil {
		return Result{}, Fault("the values cannot be encoded as JSON")
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	child := exec.CommandContext(ctx, self)
	child.Env = []string{childVariable + "=1", "TZ=UTC"}
	var output bytes.Buffer
	child.Stdin, child.Stdout = bytes.NewReader(input), &output
	if err := child.Run(); err != nil {
		return Result{}, explain(ctx, child.ProcessState, err)
	}
	var r reply
	if err := json.Unmarshal(output.Bytes(), &r); err != nil {
		return Result{}, errors.New("the rendered chart cannot be read") // The cause would quote it.
	}
	if r.Fault != "" {
		return Result{}, r.Fault
	}
	return r.Result, nil
}

// explain tells a chart that is at fault from a machine that is busy.
func explain(ctx context.Context, state *os.ProcessState, err error) error {
	switch {
	case state == nil:
	case ctx.Err() != nil && state.UserTime() > timeLimit/4:
		return Fault(fmt.Sprintf("the chart did not render within the limit of %s", timeLimit))
	case ctx.Err() != nil:
		err = ctx.Err()
	case state.ExitCode() == exitMemory, state.ExitCode() == 2: // Go's own, if the stack is full.
		return Fault(fmt.Sprintf("the chart nests too deeply, or needs more than the limit of %d MiB: look for a template that calls itself", memoryLimit>>20))
	}
	return fmt.Errorf("rendering the chart: %w", err)
}

func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	debug.SetMaxStack(stackLimit)
	debug.SetMemoryLimit(memoryLimit / 4 * 3)
	go enforceLimits()
	var c call
	if json.NewDecoder(os.Stdin).Decode(&c) != nil {
		os.Exit(1)
	}
	result, err := c.serve()
	r := reply{Result: result}
	if err != nil {
		r = reply{Fault: Fault(err.Error())}
	}
	if json.NewEncoder(os.Stdout).Encode(r) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// enforceLimits also ends a child whose parent was killed.
func enforceLimits() {
	use := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for start := time.Now(); time.Since(start) < 2*timeLimit; time.Sleep(10 * time.Millisecond) {
		if metrics.Read(use); use[0].Value.Uint64()+use[1].Value.Uint64() > memoryLimit {
			os.Exit(exitMemory)
		}
	}
	os.Exit(1)
}
