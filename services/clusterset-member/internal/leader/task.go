package leader

import "context"

// Task is a Connection or a Withdrawal. The tasks of one announce run one
// after another, so that their requests cannot cross.
type Task interface {
	// Stop asks the task to end, and does not wait. It changes nothing on the leader.
	Stop()
	wait()
}

type task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func (t *task) start(ctx context.Context, previous Task, run func(context.Context)) {
	ctx, t.cancel = context.WithCancel(ctx)
	t.done = make(chan struct{})
	if previous != nil {
		previous.Stop()
	}
	go func() {
		defer close(t.done)
		defer t.cancel()
		if previous != nil {
			previous.wait()
		}
		run(ctx)
	}()
}

// Stop implements Task.
func (t *task) Stop() { t.cancel() }

func (t *task) wait() { <-t.done }
