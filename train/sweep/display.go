package sweep

import (
	"fmt"
	"math"
	"sync"
	"time"

	"thalweg/train/console"
)

// display takes in what the workers report, and shows how the sweep stands.
type display struct {
	mu      sync.Mutex
	folder  *folder
	console *console.Console
	meter   *console.Meter
	printed time.Time
}

func (f *folder) newDisplay(c *console.Console) *display {
	done, total := f.progress()
	if done > 0 {
		c.Printf("Continuing, with %d of %s done.", done, counted(total, "run"))
	}
	return &display{folder: f, console: c, meter: c.Meter("run", total)}
}

// progress counts a run once for each round that it is in.
func (f *folder) progress() (done, total int) {
	for round, records := range f.records {
		done, total = done+len(records), total+f.runsIn(round)
	}
	return done, total
}

func (d *display) stepped(step, until int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.meter.Due() && step > 0 {
		done, _ := d.folder.progress()
		d.meter.Show(done, fmt.Sprintf("step %d/%d", step, until))
	}
}

func (d *display) ended(r record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f := d.folder
	f.records[r.Round][r.runKey] = r
	// Runs that take milliseconds would flood the screen.
	if time.Since(d.printed) > 200*time.Millisecond || r.Status == Failed {
		result := r.Reason
		if value := f.value(r); !math.IsNaN(value) {
			result = fmt.Sprintf("%s %.5g at step %d", f.metric(), value, r.Steps)
		}
		d.console.Printf("%s  %s  %s", r.runKey, describe(f.valuesAt(r.Point), f.columns()), result)
		d.printed = time.Now()
	}
	if done, _ := f.progress(); d.meter.Due() {
		d.meter.Show(done, "")
	}
}
