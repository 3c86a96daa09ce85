package diagnose

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"thalweg/train/console"
	"thalweg/train/run"
)

// Trouble names something that goes wrong in training.
type Trouble string

// The troubles.
const (
	StabilityLimit Trouble = "stability-limit"
	EarlyBlowUp    Trouble = "early-blow-up"
	GradientSpikes Trouble = "gradient-spikes"
	Plateau        Trouble = "plateau"
	NoiseFloor     Trouble = "noise-floor"
	Overfitting    Trouble = "overfitting"
	CriticalBatch  Trouble = "critical-batch"
)

// Title is the trouble in words.
func (t Trouble) Title() string {
	return map[Trouble]string{
		StabilityLimit: "A step beyond the stability limit",
		EarlyBlowUp:    "An early blow-up",
		GradientSpikes: "Gradient spikes",
		Plateau:        "A plateau with a gradient that is not small",
		NoiseFloor:     "A noise floor",
		Overfitting:    "Overfitting",
		CriticalBatch:  "A batch past the critical size",
	}[t]
}

// Finding is a trouble that a run shows.
type Finding struct {
	Trouble Trouble `json:"trouble"`
	// Step is where it first shows.
	Step     int    `json:"step"`
	Evidence string `json:"evidence"`
	// Advice says what the cure does, and what else may help.
	Advice string `json:"advice"`
	// Cure is the command that repeats the run with Change.
	Cure   string `json:"cure"`
	Change Change `json:"change"`
	// Verdict is nil unless the cure was tried.
	Verdict *Verdict `json:"verify,omitempty"`
}

// Change gives training flags, named without their dashes, new values as the command line spells them.
type Change map[string]string

func (c Change) String() string {
	var words []string
	for _, flag := range slices.Sorted(maps.Keys(c)) {
		words = append(words, "--"+flag, c[flag])
	}
	return strings.Join(words, " ")
}

// rounded spells a number to two digits, which is all that a cure can claim.
func rounded(x float64) string {
	short, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", x), 64) // It parses whatever is printed.
	return strconv.FormatFloat(short, 'g', -1, 64)
}

// Diagnosis is what was found in a run.
type Diagnosis struct {
	Run string `json:"run"`
	// Status is the summary's, or "unfinished" for a run that has none.
	Status run.Status `json:"status"`
	Steps  int        `json:"steps"`
	// Findings is empty for a healthy run. It holds the gravest trouble alone, whose cure may uncover the next.
	Findings []Finding `json:"findings"`
	// Unchecked says what the run's metrics were too few to tell.
	Unchecked []string `json:"unchecked"`
}

// fewestRows is the shortest record in which a trend can be told from scatter.
const fewestRows = 20

// Diagnose applies every rule.
func (r Run) Diagnose() Diagnosis {
	d := Diagnosis{Run: r.Dir, Status: r.Status, Steps: r.lastStep(), Findings: []Finding{}, Unchecked: []string{}}
	c := newCourse(r)
	switch {
	case len(c.loss) == 0 || c.diverged && d.Steps == 0:
		d.Unchecked = append(d.Unchecked, "Everything: the run has no sound step. If it diverged at once, the fault is in the data or the initial weights.")
	case r.isGame() && !c.diverged:
		d.Unchecked = append(d.Unchecked, "All but divergence: this run's method does not simply lower its loss.")
	case len(c.loss) < fewestRows && !c.diverged:
		d.Unchecked = append(d.Unchecked, fmt.Sprintf("All but divergence: %d rows of metrics show no trend, and it takes %d.", len(c.loss), fewestRows))
	default:
		if f := c.finding(); f != nil {
			f.Cure = r.command(f.Change)
			d.Findings = append(d.Findings, *f)
		}
		d.Unchecked = append(d.Unchecked, c.unchecked()...)
	}
	return d
}

// finding is the gravest trouble, or nil. Each would distort the evidence for those after it.
func (c *course) finding() *Finding {
	for _, rule := range []func() *Finding{c.upset, c.overfitting, c.bouncing, c.plateau, c.noiseFloor, c.criticalBatch} {
		if f := rule(); f != nil {
			return f
		}
	}
	return nil
}

func (c *course) unchecked() (notes []string) {
	if c.diverged {
		return nil
	}
	if steps, _ := c.validation(); len(steps) < 2 {
		notes = append(notes, "Overfitting: it takes two validations on the same held-out data (--val, --eval-every).")
	}
	if len(c.noiseShares(0, len(c.loss))) == 0 {
		notes = append(notes, "The batch size: the gradient's noise was not measured (--noise-every).")
	}
	return notes
}

// command repeats the run with a change. Only a Go program can repeat a run of its own model or rule.
func (r Run) command(change Change) string {
	if r.isCustom() {
		return change.String()
	}
	return fmt.Sprintf("train --config %s %s", console.ShellWord(filepath.Join(r.Dir, run.ConfigFile)), change)
}

// String is the diagnosis for a terminal.
func (d Diagnosis) String() string {
	var parts []string
	for _, f := range d.Findings {
		text := fmt.Sprintf("%s, from step %d.\n  Evidence: %s\n  Cure: %s\n\n    %s", f.Trouble.Title(), f.Step, f.Evidence, f.Advice, f.Cure)
		if f.Verdict != nil {
			text += "\n\n  " + f.Verdict.String()
		}
		parts = append(parts, text)
	}
	if parts == nil {
		parts = append(parts, fmt.Sprintf("No trouble found in %s (%s at step %d).", d.Run, d.Status, d.Steps))
	}
	if len(d.Unchecked) > 0 {
		parts = append(parts, "Not checked:\n  "+strings.Join(d.Unchecked, "\n  "))
	}
	return strings.Join(parts, "\n\n")
}
