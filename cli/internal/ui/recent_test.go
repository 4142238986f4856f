package ui

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestRecent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, reads, refused := recent[int]{maxAge: 5 * time.Second}, 0, errors.New("refused")
		for _, step := range []struct {
			name, version string
			after, takes  time.Duration
			fails         error
			want          string
		}{
			{name: "a slow read does not hold the page up", takes: 2 * time.Second, want: "0 " + errPending.Error()},
			{name: "its answer is kept", after: 2 * time.Second, want: "1 <nil>"},
			{name: "another version is read at once", version: "b", want: "2 <nil>"},
			{name: "and so is an old answer", version: "b", after: 6 * time.Second, want: "3 <nil>"},
			{name: "a slow read leaves the last answer", version: "c", takes: 1500 * time.Millisecond, want: "3 <nil>"},
			{name: "a read for an earlier version is not taken for ours", version: "d", want: "5 <nil>"},
			{name: "an outage leaves the last answer", version: "e", fails: context.DeadlineExceeded, want: "5 context deadline exceeded"},
			{name: "a refusal does not", version: "f", fails: refused, want: "0 refused"},
		} {
			time.Sleep(step.after)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			value, err := r.get(ctx, "key", step.version, func(context.Context) (int, error) {
				time.Sleep(step.takes)
				if reads++; step.fails != nil {
					return 0, step.fails
				}
				return reads, nil
			})
			cancel()
			if got := fmt.Sprint(value, err); got != step.want {
				t.Errorf("%s: got %q, want %q", step.name, got, step.want)
			}
		}
	})
}
