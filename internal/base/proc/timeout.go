package proc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"locktrial/internal/ui"
)

// ErrHung is in the error for a call that was given up.
var ErrHung = errors.New("the mount did not answer")

// WithTimeout stops waiting for a call after the limit. The call's goroutine may stay blocked.
func WithTimeout[T any](ctx context.Context, limit time.Duration, call func() (T, error)) (none T, err error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := call()
		done <- outcome{value, err}
	}()
	select {
	case got := <-done:
		return got.value, got.err
	case <-time.After(limit):
		return none, fmt.Errorf("%w within %s", ErrHung, ui.Duration(limit))
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
