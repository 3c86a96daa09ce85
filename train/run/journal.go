package run

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"thalweg/internal/tfevents"
)

// Log appends the row of a step to metrics.jsonl and to TensorBoard's events.
// Each step comes once, in rising order. It allocates nothing.
func (w *Writer) Log(step int, metrics ...Metric) error {
	j := w.journal
	if j == nil {
		return errNotBegun
	}
	if step < j.nextRow {
		return fmt.Errorf("cannot log step %d: the run is at step %d", step, j.nextRow)
	}
	if err := checkNames(metrics); err != nil {
		return err
	}
	j.nextRow, j.latest = step+1, step
	now := time.Now()
	j.scratch = appendRow(j.scratch[:0], step, metrics)
	if _, err := j.rows.Write(j.scratch); err != nil {
		return err
	}
	j.scratch = j.scratch[:0]
	for _, m := range metrics {
		j.scratch = tfevents.AppendScalar(j.scratch, now, step, m.Name, m.Value)
	}
	if _, err := j.events.Write(j.scratch); err != nil {
		return err
	}
	if now.Sub(j.flushed) < flushInterval {
		return nil
	}
	return j.flush()
}

// LogText shows text, such as a sample, in TensorBoard. It may come before or
// after the row of its step, but not after a later one.
func (w *Writer) LogText(step int, tag, text string) error {
	j := w.journal
	if j == nil {
		return errNotBegun
	}
	if step < j.latest {
		return fmt.Errorf("cannot log text for step %d: the run is at step %d", step, j.latest)
	}
	j.nextRow, j.latest = max(j.nextRow, step), step
	if _, err := j.events.Write(tfevents.AppendText(nil, time.Now(), step, tag, text)); err != nil {
		return err
	}
	return j.flush()
}

// Rows that come faster than this share a system call.
const flushInterval = 50 * time.Millisecond

// journal is the two logs. Steps never fall in either, so a resume only has to
// cut off their tails.
type journal struct {
	rows, events    logFile
	scratch         []byte
	nextRow, latest int // the least steps that a row and a text may have
	flushed         time.Time
}

// logFile refuses every write after a failed one, as bufio.Writer does, so that
// nothing ever follows half a record.
type logFile struct {
	*bufio.Writer
	file file
}

func openLog(d disk, path string) (logFile, error) {
	f, err := d.Append(path)
	return logFile{bufio.NewWriterSize(f, 64<<10), f}, err
}

// TensorBoard reads event files in the order of their names.
const eventsName = "events.out.tfevents.%010d.thalweg"

// openJournal drops step and all later ones from the logs, and opens them.
func openJournal(d disk, f *Folder, step int) (*journal, error) {
	if err := cut(d, f.path(MetricsFile), func(r io.Reader) (int64, error) { return rowsBefore(r, step) }); err != nil {
		return nil, err
	}
	// A running TensorBoard never reads a file twice, so each start has its own.
	stamps, err := numbered(f.dir, eventsName)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	next := int(now.Unix())
	for _, stamp := range stamps {
		next = max(next, stamp+1)
		err := cut(d, f.path(fmt.Sprintf(eventsName, stamp)), func(r io.Reader) (int64, error) { return tfevents.LengthBefore(r, step) })
		if err != nil {
			return nil, err
		}
	}
	j := &journal{nextRow: step, latest: step}
	if j.rows, err = openLog(d, f.path(MetricsFile)); err != nil {
		return nil, err
	}
	if j.events, err = openLog(d, f.path(fmt.Sprintf(eventsName, next))); err != nil {
		return nil, errors.Join(err, j.rows.file.Close())
	}
	if _, err := j.events.Write(tfevents.AppendStart(nil, now, step)); err != nil {
		return nil, errors.Join(err, j.close())
	}
	return j, nil
}

func (j *journal) flush() error {
	j.flushed = time.Now()
	return errors.Join(j.rows.Flush(), j.events.Flush())
}

func (j *journal) sync() error {
	return errors.Join(j.flush(), j.rows.file.Sync(), j.events.file.Sync())
}

func (j *journal) close() error {
	return errors.Join(j.flush(), syncAndClose(j.rows.file), syncAndClose(j.events.file))
}
