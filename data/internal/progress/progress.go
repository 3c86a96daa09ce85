// Package progress shows how far long work has come: as a bar on a terminal,
// and as a plain line now and then anywhere else.
package progress

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const lineEvery = 5 * time.Second

// Long is the number of bytes from which work on a disk takes a noticeable time.
const Long = 32 << 20

// A Meter follows work on a known number of bytes.
type Meter struct {
	out      io.Writer
	label    string
	total    int64
	bar      *progressbar.ProgressBar // nil without a terminal
	lastLine time.Time
}

// Start shows that the work has begun.
func Start(out io.Writer, label string, total int64) *Meter {
	label = Printable(label)
	m := &Meter{out: out, label: label, total: max(total, 1), lastLine: time.Now()}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		m.bar = progressbar.NewOptions64(m.total,
			progressbar.OptionSetWriter(out),
			progressbar.OptionSetDescription(label),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionClearOnFinish())
	} else {
		_, _ = fmt.Fprintf(out, "%s (%s)\n", label, Bytes(total))
	}
	return m
}

// StartIfLong is Start for work on a disk, which on a few megabytes is over
// before a bar could be read.
func StartIfLong(out io.Writer, label string, total int64) *Meter {
	if total < Long {
		out = io.Discard
	}
	return Start(out, label, total)
}

// Set records how many bytes are done.
func (m *Meter) Set(done int64) {
	done = min(done, m.total)
	if m.bar != nil {
		_ = m.bar.Set64(done)
	} else if time.Since(m.lastLine) >= lineEvery {
		m.lastLine = time.Now()
		_, _ = fmt.Fprintf(m.out, "%s: %d%% of %s\n", m.label, 100*done/m.total, Bytes(m.total))
	}
}

// Stop clears the bar, whether or not the work succeeded.
func (m *Meter) Stop() {
	if m.bar != nil {
		_ = m.bar.Finish()
	}
}

// Printable escapes the characters that a terminal would obey and not show, as in "\x1b".
func Printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Bytes writes a size as people read it, such as "2.2 GB".
func Bytes(n int64) string { return humanize.Bytes(uint64(n)) }
