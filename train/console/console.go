package console

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Console prints lines above at most one progress bar. It is safe for concurrent use.
type Console struct {
	mu  sync.Mutex
	w   io.Writer
	bar *progressbar.ProgressBar // nil unless one is showing
}

// New returns a console that prints to w, or nowhere if w is nil.
func New(w io.Writer) *Console {
	if w == nil {
		w = io.Discard
	}
	return &Console{w: w}
}

// columns is the width of the terminal, or 0 if there is none that can redraw a line.
func (c *Console) columns() int {
	f, ok := c.w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return 0
	}
	return width
}

// Printf prints one line.
func (c *Console) Printf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear() // A bar that cannot be drawn is no reason to stop.
	}
	fmt.Fprintln(c.w, Safe(fmt.Sprintf(format, args...)))
}

// Logger returns a logger that prints each message from the info level up as a line.
func (c *Console) Logger() *slog.Logger { return slog.New(handler{console: c}) }

type handler struct {
	console *Console
	attrs   string
}

func (handler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h handler) Handle(_ context.Context, r slog.Record) error {
	var line strings.Builder
	if r.Level >= slog.LevelWarn {
		line.WriteString("warning: ")
	}
	line.WriteString(r.Message + h.attrs)
	for attr := range r.Attrs {
		line.WriteString("  " + attr.String())
	}
	h.console.Printf("%s", line.String())
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.attrs += "  " + attr.String()
	}
	return h
}

func (h handler) WithGroup(string) slog.Handler { return h }
