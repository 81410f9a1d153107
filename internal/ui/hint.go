package ui

import "errors"

type hintedError struct {
	error
	hint string
}

func (a hintedError) Unwrap() error { return a.error }

// WithHint returns err with a hint, which is printed on a line of its own.
func WithHint(err error, hint string) error { return hintedError{err, hint} }

// Hint returns the outermost hint in err, or "".
func Hint(err error) string {
	found, _ := errors.AsType[hintedError](err)
	return found.hint
}
