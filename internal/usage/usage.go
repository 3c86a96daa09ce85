// Package usage marks the errors that a user can mend by changing a flag or an
// input, so that the command can tell them from failures of its own.
package usage

import (
	"errors"
	"fmt"
)

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Errorf is fmt.Errorf for a bad flag or bad input.
func Errorf(format string, args ...any) error { return marked{fmt.Errorf(format, args...)} }

// Is reports whether err, or an error that it wraps, came from Errorf.
func Is(err error) bool { return errors.As(err, new(marked)) }
