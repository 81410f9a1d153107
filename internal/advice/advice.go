// Package advice attaches the next step to an error.
package advice

import "errors"

type advised struct {
	error
	hint string
}

func (a advised) Unwrap() error { return a.error }

// With returns err with a hint, which is printed on a line of its own.
func With(err error, hint string) error { return advised{err, hint} }

// Hint returns the outermost hint in err, or "".
func Hint(err error) string {
	found, _ := errors.AsType[advised](err)
	return found.hint
}
