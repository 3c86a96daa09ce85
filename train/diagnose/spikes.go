package diagnose

import (
	"fmt"
	"math"
	"slices"
)

const (
	// A spike is spikeFactor times the upper quartile of the spikeHistory gradients before it.
	spikeFactor, spikeHistory = 5, 30
	// spikeAftermath is the rows after a spike in which its harm shows.
	spikeAftermath = 10
)

// spikes describes the sudden gradients that were applied unclipped.
type spikes struct {
	count int
	// first is the row of the first that did harm, or else of the first.
	first int
	usual float64 // the gradient's norm before that
	// The loss before and after it, if it did harm.
	harmed      bool
	lossWas, is float64
}

// spikes is nil unless one has raised the loss, or three have dwarfed even the run's first gradients.
func (c *course) spikes() *spikes {
	var s spikes
	typical, opening, huge := median(c.grad), median(c.grad[:min(len(c.grad), spikeAftermath)]), 0
	for i := spikeAftermath; i < len(c.grad); i++ {
		applied := c.grad[i]
		if clip := c.number("clip"); clip > 0 {
			applied = min(applied, clip)
		}
		// An instability grows for several steps, and a spike comes out of nothing.
		jump := c.grad[i] / slices.Max(before(c.grad, i, 5))
		growing := i+1 < len(c.grad) && c.grad[i+1] > c.grad[i]
		if !(jump > 3) || growing && jump < 10 || applied < opening {
			continue
		}
		usual := max(quantile(0.75, before(c.grad, i, spikeHistory)), min(typical, opening))
		if applied < spikeFactor*usual {
			continue
		}
		if s.count++; applied > 2*spikeFactor*max(usual, opening) {
			huge++
		}
		if was, is, harmed := c.harm(i); s.count == 1 || harmed && !s.harmed {
			s.first, s.usual, s.harmed, s.lossWas, s.is = i, usual, harmed, was, is
		}
	}
	if !s.harmed && huge < 3 {
		return nil
	}
	return &s
}

// harm compares the loss before a row with that of the batches after it.
func (c *course) harm(row int) (was, is float64, harmed bool) {
	earlier, later := before(c.loss, row, spikeHistory), c.loss[row+1:min(row+1+spikeAftermath, len(c.loss))]
	was = mean(earlier)
	if c.diverged && len(later) < spikeAftermath {
		return was, metric(c.Rows[len(c.Rows)-1], "loss"), true
	}
	noise := max(scatter(earlier), scatter(before(c.loss, row, 10*spikeHistory)))
	for _, n := range []int{3, spikeAftermath} {
		if n <= len(later) {
			is = median(later[:n])
			if is-was > max(sure*noise/math.Sqrt(float64(n)), math.Abs(was)/20, math.Abs(c.loss[0])/50) {
				return was, is, true
			}
		}
	}
	return was, is, false
}

func (c *course) spikeFinding(s *spikes) *Finding {
	evidence := fmt.Sprintf("At step %d the gradient's norm jumped to %.3g, %.0f times the usual %.3g, and ", c.step[s.first], c.grad[s.first], c.grad[s.first]/s.usual, s.usual)
	if clip := c.number("clip"); clip > 0 {
		evidence += fmt.Sprintf("--clip %g is too high to hold that.", clip)
	} else {
		evidence += "nothing clips it."
	}
	if s.harmed {
		evidence += fmt.Sprintf(" The loss of the next batches was %.3g, up from %.3g.", s.is, s.lossWas)
	}
	if s.count > 1 {
		evidence += fmt.Sprintf(" The run has %d such spikes.", s.count)
	}
	if c.diverged {
		evidence += fmt.Sprintf(" It diverged at step %d.", c.lastStep())
	}
	return &Finding{
		Trouble: GradientSpikes, Step: c.step[s.first], Evidence: evidence, Change: Change{"clip": rounded(1.5 * s.usual)},
		Advice: "Clip the gradient just above its usual norm. Spikes often come from a few bad examples, which are worth finding.",
	}
}
