package render

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// call is the parent's first message.
type call struct {
	Request
	InspectOnly, RewriteImages bool
}

// message is from the child: a question, or else its last word.
type message struct {
	Lookup *Query `json:",omitempty"`
	Image  string `json:",omitempty"`

	Result *Result `json:",omitempty"`
	Fault  Fault   `json:",omitempty"`
}

// errChildEnded stands for any failure to talk to the child. The cause could quote a value.
var errChildEnded = errors.New("the rendering process ended without an answer")

func run(ctx context.Context, c call) (Result, error) {
	release, err := children.acquire(ctx, sha256.Sum256(c.Archive))
	if err != nil {
		return Result{}, fmt.Errorf("waiting to render the chart: %w", err)
	}
	defer release()
	child, input, output, err := start(ctx)
	if err != nil {
		return Result{}, fmt.Errorf("starting to render the chart: %w", err)
	}
	result, err := converse(ctx, c, input, json.NewDecoder(output))
	_ = input.Close() // The child ends with its input.
	_ = child.Wait()  // Its exit code matters only if it gave no answer.
	if errors.Is(err, errChildEnded) {
		return Result{}, explain(ctx, child.ProcessState)
	}
	return result, err
}

func start(ctx context.Context) (child *exec.Cmd, input io.WriteCloser, output io.Reader, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, nil, err
	}
	child = exec.CommandContext(ctx, self)
	child.Env = []string{childVariable + "=" + cpuLimit.String(), "TZ=UTC", "GOMAXPROCS=1"}
	if input, err = child.StdinPipe(); err != nil {
		return nil, nil, nil, err
	}
	if output, err = child.StdoutPipe(); err != nil {
		return nil, nil, nil, err
	}
	return child, input, output, startHumbly(child)
}

// converse sends the call, and answers questions until the child has its result.
func converse(ctx context.Context, c call, input io.Writer, output *json.Decoder) (Result, error) {
	for next := any(c); ; {
		encoded, err := json.Marshal(next)
		if err != nil {
			return Result{}, Fault("the values cannot be encoded as JSON")
		}
		var m message
		if _, err := input.Write(append(encoded, '\n')); err != nil || output.Decode(&m) != nil {
			return Result{}, errChildEnded
		}
		switch {
		case m.Result != nil:
			return *m.Result, nil
		case m.Image != "":
			next = c.Image(m.Image)
		case m.Lookup == nil:
			return Result{}, m.Fault
		case c.Lookup == nil:
			next = nil
		default:
			if next, err = c.Lookup(ctx, *m.Lookup); err != nil {
				return Result{}, fmt.Errorf("the chart's lookup of a %s: %w", m.Lookup.Kind, err)
			}
		}
	}
}

// explain blames the chart only for a limit that the child itself found exceeded.
// Those count what the chart used, so neither a deadline nor a busy machine can.
func explain(ctx context.Context, state *os.ProcessState) error {
	switch code := state.ExitCode(); {
	case code == exitTime:
		return Fault(fmt.Sprintf("the chart did not render within the limit of %s of CPU time", cpuLimit))
	case code == exitMemory, code == exitStack:
		return Fault(fmt.Sprintf("the chart nests too deeply, or needs more than the limit of %d MiB: look for a template that calls itself", memoryLimit>>20))
	case ctx.Err() != nil:
		return fmt.Errorf("rendering the chart: %w", ctx.Err())
	}
	return fmt.Errorf("%w: %s", errChildEnded, state)
}
