package console

import (
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
)

// How often a meter shows itself.
const (
	barInterval  = 200 * time.Millisecond
	lineInterval = 5 * time.Second
)

// Meter shows the progress of one job: as a bar on a terminal, and otherwise as
// a plain line every few seconds.
type Meter struct {
	console        *Console
	unit           string
	total, first   int // first is the count at which timing began
	started, shown time.Time
	interval       time.Duration
	bar            *progressbar.ProgressBar
	barWidth       int
}

// Meter prepares to show a job of total units, such as steps. It prints nothing yet.
func (c *Console) Meter(unit string, total int) *Meter {
	m := &Meter{console: c, unit: unit, total: total, interval: lineInterval}
	if c.columns() > 0 && total > 0 {
		m.interval = barInterval
	}
	return m
}

// Due reports whether it is time to call Show. It allocates nothing, so that a
// loop pays for formatting only a few times a second.
func (m *Meter) Due() bool { return time.Since(m.shown) >= m.interval }

// Show reports that done units are done, with a short status and the time left.
func (m *Meter) Show(done int, status string) {
	m.shown = time.Now()
	if m.started.IsZero() {
		m.started, m.first = m.shown, done
	}
	line := fmt.Sprintf("%s %d/%d", m.unit, done, m.total)
	if status != "" {
		line += "  " + status
	}
	if done > m.first && done < m.total {
		left := m.shown.Sub(m.started).Seconds() * float64(m.total-done) / float64(done-m.first)
		line += fmt.Sprintf("  %v left", time.Duration(left+0.5)*time.Second)
	}
	if m.interval == lineInterval {
		m.console.Printf("%s", line)
		return
	}
	m.draw(done, Safe(line))
}

func (m *Meter) draw(done int, line string) {
	const lineWidth, frame = 76, 10 // the frame is the percentage and the bar's ends
	c := m.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.bar == nil {
		m.barWidth = min(max(c.columns()-lineWidth-frame, 4), 30)
		// The bar is one unit longer than the job, since a full one refuses to redraw.
		m.bar = progressbar.NewOptions(m.total+1, progressbar.OptionSetWriter(c.w),
			progressbar.OptionSetWidth(m.barWidth), progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
	}
	if c.bar != nil && c.bar != m.bar {
		_ = c.bar.Clear()
	}
	c.bar = m.bar
	_ = m.bar.Set(done)
	// A line that wraps cannot be redrawn.
	m.bar.Describe(fmt.Sprintf("%.*s", max(c.columns()-m.barWidth-frame, 0), line))
}

// Close takes the bar off the screen.
func (m *Meter) Close() {
	c := m.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.bar != nil && c.bar == m.bar {
		_ = m.bar.Clear()
		c.bar = nil
	}
}
