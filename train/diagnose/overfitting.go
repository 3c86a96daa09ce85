package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"thalweg/train/run"
)

// validation lists the validations that compare: the last one of a language model reads more text than the others.
func (c *course) validation() (rows []run.Row, losses []float64) {
	for _, row := range c.Rows {
		if loss := metric(row, "val_loss"); finite(loss) && (rows == nil || row.Metrics["val_tokens"] == rows[0].Metrics["val_tokens"]) {
			rows, losses = append(rows, row), append(losses, loss)
		}
	}
	return rows, losses
}

// overfitting is a validation loss that has turned up while the training loss went on down.
func (c *course) overfitting() *Finding {
	rows, losses := c.validation()
	if len(rows) < 2 {
		return nil
	}
	last, at := len(rows)-1, floats.MinIdx(losses)
	best, step := losses[at], rows[at].Step
	evidence := fmt.Sprintf("The validation loss was %.3g at step %d", best, step)
	// Untrained weights do the same on any data, so their loss stands for a validation before the first.
	if untrained := c.loss[0] + 2*scatter(c.loss[:fewestRows]); untrained < best {
		best, step = untrained, c.step[max(slices.IndexFunc(c.loss, func(loss float64) bool { return loss < c.loss[0]/2 }), 1)]
		evidence = fmt.Sprintf("The untrained loss was %.3g, the validation loss was never below it", c.loss[0])
	}
	// A classifier that only grows too sure of itself, and makes no more mistakes, may give back more.
	share := 0.05
	if accuracy := metric(rows[at], "val_accuracy"); metric(rows[last], "val_accuracy") > accuracy-0.02 {
		share = 0.15
	}
	margin := max(share*(c.loss[0]-best), math.Abs(best)/20)
	row, _ := slices.BinarySearch(c.step, step)
	around := c.loss[max(row-len(c.loss)/20, 0):min(row+len(c.loss)/20+1, len(c.loss))]
	then, now := mean(around), c.final()
	fell := then-now > max(math.Abs(then)/10, 3*scatter(around)/math.Sqrt(float64(len(around))))
	if losses[last]-best < margin || losses[last-1]-best < margin/2 || !fell || now > best {
		return nil
	}
	return &Finding{
		Trouble: Overfitting, Step: step, Change: Change{"steps": strconv.Itoa(step)},
		Evidence: fmt.Sprintf("%s, and is %.3g at step %d. From step %d on, the training loss fell from %.3g to %.3g.", evidence, losses[last], rows[last].Step, step, then, now),
		Advice:   "Stop earlier. To gain from a longer run, give it more data, or more --weight-decay, --dropout or --augment.",
	}
}
