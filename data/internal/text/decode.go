package text

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A SyntaxError is a line that cannot be read.
type SyntaxError struct {
	Line   int64
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Reason) }

// Decode returns the text of r as valid UTF-8 whose lines end in "\n".
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), new(cleaner)))
}

// A cleaner turns CRLF and CR into LF, and stops at what is not text.
type cleaner struct {
	lines   int64
	afterCR bool
}

func (c *cleaner) Reset() { *c = cleaner{} }

func (c *cleaner) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) > len(dst) {
		src, atEOF, err = src[:len(dst)], false, transform.ErrShortDst
	}
	read = textPrefix(src)
	for rest := src[:read]; len(rest) > 0; {
		if c.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, c.afterCR = bytes.Cut(rest, []byte("\r"))
		written += copy(dst[written:], line)
		if c.afterCR {
			dst[written] = '\n'
			written++
		}
	}
	c.lines += int64(bytes.Count(dst[:written], []byte("\n")))

	switch rest := src[read:]; {
	case len(rest) == 0:
	case rest[0] == 0:
		err = &SyntaxError{c.lines + 1, "a zero byte: this is not UTF-8 text; move the file away, or save it as UTF-8"}
	case atEOF || utf8.FullRune(rest):
		err = &SyntaxError{c.lines + 1, fmt.Sprintf("the byte 0x%02X is not UTF-8 text; move the file away, or save it as UTF-8", rest[0])}
	case err == nil:
		err = transform.ErrShortSrc
	}
	return written, read, err
}

// textPrefix returns how much of b is whole UTF-8 characters other than NUL.
func textPrefix(b []byte) int {
	b, _, _ = bytes.Cut(b, []byte{0})
	n := runeStart(b, len(b)-1)
	if !utf8.Valid(b[:n]) {
		n = 0
	}
	for n < len(b) {
		r, width := utf8.DecodeRune(b[n:])
		if r == utf8.RuneError && width == 1 {
			break
		}
		n += width
	}
	return n
}

// runeStart returns the start of the character that holds b[i].
func runeStart(b []byte, i int) int {
	for i > 0 && !utf8.RuneStart(b[i]) {
		i--
	}
	return max(i, 0)
}

// A fullReader fills every buffer, so that a bufio.Scanner does not look
// through a long token again after each small read.
type fullReader struct{ io.Reader }

func (f fullReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = f.Reader.Read(p[n:])
		n += more
	}
	return n, err
}
