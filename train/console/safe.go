package console

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// drives reports whether a terminal acts on r instead of showing it.
func drives(r rune) bool {
	reorders := r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
	return reorders || unicode.IsControl(r) && r != '\n' && r != '\t'
}

func visible(r rune) rune {
	const controlPictures = 0x2400
	switch {
	case !drives(r):
		return r
	case r < ' ':
		return controlPictures + r
	}
	return unicode.ReplacementChar
}

// Safe replaces control characters, other than newline and tab, and bytes that
// are not UTF-8 by visible symbols.
func Safe(text string) string { return strings.Map(visible, text) }

// SafeWriter is [Safe] for a stream, in which a character may be split between
// writes. Closing it flushes what is left, and leaves w open.
func SafeWriter(w io.Writer) io.WriteCloser { return transform.NewWriter(w, runes.Map(visible)) }

// WriteJSON prints v without loss, escaping also those control characters that
// JSON allows bare.
func WriteJSON(w io.Writer, v any) error {
	text, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, r := range string(text) {
		if drives(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	_, err = fmt.Fprintln(w, out.String())
	return err
}
