package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"thalweg/train/run"
)

// Verdict says what a cure did.
type Verdict struct {
	Helped bool `json:"helped"`
	// Run is the replay's folder, and From the step at which it left the original.
	Run    string     `json:"run"`
	From   int        `json:"from"`
	Status run.Status `json:"status"`
	Steps  int        `json:"steps"`
	// Measure says what Before and After are. That of a diverged run is NaN.
	Measure string    `json:"measure"`
	Before  run.Float `json:"before"`
	After   run.Float `json:"after"`
	// Remaining is what a diagnosis of the replay finds.
	Remaining []Trouble `json:"remaining"`
}

// Judge compares a run with its replay under the finding's cure. The cure has
// helped if the replay ends at a lower loss, which a diverged run never does.
// A replay that began at a checkpoint takes its earlier rows from the original.
func (f Finding) Judge(original, replay Run) Verdict {
	v := Verdict{Run: replay.Dir, Status: replay.Status, Steps: replay.lastStep(), Remaining: []Trouble{}}
	if len(replay.Rows) > 0 {
		v.From = replay.Rows[0].Step
	}
	shared, _ := slices.BinarySearchFunc(original.Rows, v.From, func(row run.Row, step int) int { return row.Step - step })
	replay.Rows = slices.Concat(original.Rows[:shared], replay.Rows)
	for _, remaining := range replay.Diagnose().Findings {
		v.Remaining = append(v.Remaining, remaining.Trouble)
	}

	var was, is float64
	v.Measure, was, is = f.compare(newCourse(original), newCourse(replay))
	if original.Status == run.Diverged {
		was = math.NaN()
	}
	if replay.Status == run.Diverged {
		is = math.NaN()
	}
	v.Before, v.After, v.Helped = run.Float(was), run.Float(is), finite(is) && !(was <= is)
	return v
}

func (f Finding) compare(original, replay *course) (measure string, was, is float64) {
	if len(original.loss) == 0 || len(replay.loss) == 0 {
		return "training loss", math.NaN(), math.NaN()
	}
	if f.Trouble == CriticalBatch {
		examples := float64(replay.lastStep()) * replay.number("batch")
		row, _ := slices.BinarySearch(original.step, int(math.Ceil(examples/original.number("batch"))))
		return "training loss after as many examples", original.loss[min(row, len(original.loss)-1)], replay.final()
	}
	was, is = metric(original.Rows[len(original.Rows)-1], "val_loss"), metric(replay.Rows[len(replay.Rows)-1], "val_loss")
	if finite(is) && (finite(was) || original.diverged) {
		return "validation loss", was, is
	}
	return "training loss of the last tenth", original.final(), replay.final()
}

func (v Verdict) String() string {
	spell := func(x run.Float) string {
		if math.IsNaN(float64(x)) {
			return "diverged"
		}
		return fmt.Sprintf("%.4g", x)
	}
	text := "It did not help"
	if v.Helped {
		text = "It helped"
	}
	text += fmt.Sprintf(". The %s: %s without, %s with it. Steps %d to %d were replayed in %s.", v.Measure, spell(v.Before), spell(v.After), v.From, v.Steps, v.Run)
	for _, trouble := range v.Remaining {
		text += fmt.Sprintf(" The replay shows %s.", strings.ToLower(trouble.Title()))
	}
	return text
}
