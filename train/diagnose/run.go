package diagnose

import (
	"errors"
	"os"

	"thalweg/train/run"
)

// Unfinished is the status of a run that is still training, or was killed.
const Unfinished run.Status = "unfinished"

// Run is all that a diagnosis looks at.
type Run struct {
	Dir    string
	Status run.Status
	// Settings holds config.toml.
	Settings map[string]any
	Rows     []run.Row
	// Parameters is the number of weights, or 0 if it is not known.
	Parameters int
	// Usual holds the model's defaults, if the caller knows them.
	Usual Usual
}

// Usual is how a model is trained by default.
type Usual struct {
	// Rates has the peak rate of each optimizer, which cures a rate that is far too low.
	Rates map[string]float64
	// Batch is never called too large: a smaller one would save examples, but little time.
	Batch int
}

// Read reads a run, which may be training meanwhile.
func Read(folder *run.Folder) (r Run, err error) {
	r = Run{Dir: folder.Dir(), Status: Unfinished}
	if summary, err := folder.Summary(); err == nil {
		r.Status, r.Parameters = summary.Status, summary.Parameters
	} else if !errors.Is(err, os.ErrNotExist) {
		return r, err
	}
	if err := folder.Settings(&r.Settings); err != nil {
		return r, err
	}
	r.Rows, err = folder.Rows()
	return r, err
}

// number is a setting, or 0 if the run has none of that name.
func (r Run) number(flag string) float64 {
	switch value := r.Settings[flag].(type) {
	case int:
		return float64(value)
	case int64:
		return float64(value)
	case float64:
		return value
	}
	return 0
}

func (r Run) text(flag string) string {
	text, _ := r.Settings[flag].(string)
	return text
}

func (r Run) has(flag string) bool { return r.Settings[flag] != nil }

func (r Run) lastStep() int {
	if len(r.Rows) == 0 {
		return 0
	}
	return r.Rows[len(r.Rows)-1].Step
}

// isAdaptive reports whether the optimizer divides the gradient by its usual size.
func (r Run) isAdaptive() bool { return r.has("eps") }

// isGame reports whether the loss may rise by design, against an opponent or a constraint.
func (r Run) isGame() bool { return r.has("saddle") && !r.has("method") || r.has("fair") }

func (r Run) isCustom() bool { return r.text("model") == "custom" || r.text("opt") == "custom" }
