package informer

import (
	"fmt"
	"log/slog"
	"slices"
)

// Err is nil while the part follows the server.
func (p *Part[T]) Err() error {
	p.cache.mu.Lock()
	defer p.cache.mu.Unlock()
	return p.err
}

func (c *Cache[T]) failure(err error) error {
	return fmt.Errorf("watching %s: %w", c.options.Name, err)
}

func (p *Part[T]) fail(err error) { p.setHealth(p.cache.failure(err)) }

func (p *Part[T]) setHealth(err error) {
	var old error
	p.cache.changeHealth(func() { old, p.err, p.counts = p.err, err, p.counts || err == nil })
	switch {
	case alike(old, err):
	case err != nil:
		slog.Warn("watch failed, retrying", "error", err)
	default:
		p.onCurrent()
	}
}

// changeHealth edits the parts under the lock, and then tells the handlers if Err has changed.
func (c *Cache[T]) changeHealth(edit func()) {
	c.mu.Lock()
	edit()
	old, err, handlers := c.err, c.firstErr(), c.onHealth
	c.err = err
	c.mu.Unlock()
	if alike(old, err) {
		return
	}
	for _, handle := range handlers {
		handle(err)
	}
}

func (c *Cache[T]) firstErr() error {
	for _, part := range *c.parts.Load() {
		if part.counts && part.err != nil {
			return part.err
		}
	}
	return nil
}

func (c *Cache[T]) noteAttempts() {
	if !slices.ContainsFunc(*c.parts.Load(), func(part *Part[T]) bool { return part.attempted != c.attempt }) {
		closeOnce(c.attempt)
	}
}

func alike(a, b error) bool {
	return a == nil && b == nil || a != nil && b != nil && a.Error() == b.Error()
}

// closeOnce is for a channel that no two goroutines close at the same time.
func closeOnce(done chan struct{}) {
	select {
	case <-done:
	default:
		close(done)
	}
}
