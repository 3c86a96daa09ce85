// Package text reads documents from plain text and JSON Lines, and divides them
// between training and validation, in memory that does not grow with the text.
package text

import (
	"bytes"
	"unicode"
)

// A Sink receives documents piece by piece; last marks the end of a document.
//
// Documents are trimmed of outer white space and never empty, though a last
// piece may be. Within a document, pieces meet where white space follows
// anything else, so each can be tokenized alone. A piece is valid only during
// the call.
type Sink func(piece []byte, last bool) error

// A Source sends all of its documents to a sink, the same ones at every call.
type Source func(Sink) error

// trimming returns a sink that trims documents for next, and drops empty ones.
func trimming(next Sink) Sink {
	started := false
	return func(piece []byte, last bool) error {
		if !started {
			// Files that were joined with cat keep their byte-order marks.
			piece = bytes.TrimLeftFunc(piece, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		}
		if last {
			piece = bytes.TrimRightFunc(piece, unicode.IsSpace)
		}
		if len(piece) == 0 && !started {
			return nil
		}
		started = !last
		return next(piece, last)
	}
}
