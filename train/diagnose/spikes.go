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

// spike is a sudden gradient that was applied at several times the usual size.
type spike struct {
	row int
	// These are norms. The peak may come a row later.
	peak, applied, usual float64
}

// spikes lists those that clipping did not hold.
func (c *course) spikes() (found []spike) {
	const calm = 5 // rows
	typical, opening := median(c.grad), c.opening()
	for i := calm; i < len(c.grad); i++ {
		next, recent := c.grad[min(i+1, len(c.grad)-1)], slices.Max(before(c.grad, i, calm))
		s := spike{row: i, peak: max(c.grad[i], next)}
		s.applied = s.peak
		if clip := c.number("clip"); clip > 0 {
			s.applied = min(s.applied, clip)
		}
		if s.applied < opening || !(c.grad[i] > 3*recent) {
			continue
		}
		s.usual = max(quantile(0.75, before(c.grad, i, spikeHistory)), min(typical, opening))
		// An instability grows for several steps, and a spike comes out of nothing. Unless it is vast, it also passes.
		passes := slices.Min(c.grad[i:min(i+spikeAftermath, len(c.grad))]) < 3*s.usual || c.grad[i] > 10*recent
		// While the rate rises to heights that it has not had, it is the first suspect.
		rising := float64(c.step[i]) < c.number("warmup") && (c.grad[i] < 10*s.usual || next > c.grad[i])
		if s.applied > spikeFactor*s.usual && recent < 3*s.usual && passes && !rising {
			found = append(found, s)
		}
	}
	return found
}

// spiking blames spikes if one comes just before the setback, or has raised the
// loss before it, or, without a setback, if three dwarf all ordinary gradients of the run.
func (c *course) spiking(back *setback) *Finding {
	spikes := c.spikes()
	for _, s := range spikes {
		if back != nil && s.row > back.row+back.width {
			return nil
		}
		// Far past the limit, an instability needs no time to grow.
		if p, beyond := c.beyondLimit(s.row); back != nil && beyond && !c.isAdaptive() && p.sharpness > 2*c.limitAt(p, c.rate[s.row]) {
			return nil
		}
		// Spikes interrupt learning. A run that has had time to learn, and has not, was unstable before.
		if back != nil && s.row >= spikeHistory && median(before(c.loss, s.row, spikeHistory)) > 0.92*c.loss[0] {
			return nil
		}
		if was, is, harmed := c.harm(s.row); harmed {
			return c.spikeFinding(s, len(spikes), fmt.Sprintf(" The loss of the next batches was %.3g, up from %.3g.", is, was))
		}
		if back != nil && back.row < s.row+spikeHistory {
			return c.spikeFinding(s, len(spikes), fmt.Sprintf(" The loss rose from %.3g to %.3g.", back.from, back.to))
		}
	}
	ordinary := max(c.opening(), quantile(0.9, c.grad))
	vast := slices.DeleteFunc(slices.Clone(spikes), func(s spike) bool { return s.applied < spikeFactor*ordinary })
	if len(vast) < 3 {
		return nil
	}
	return c.spikeFinding(vast[0], len(spikes), "")
}

// harm compares the loss before a row with that of the batches after it.
func (c *course) harm(row int) (was, is float64, harmed bool) {
	earlier, later := before(c.loss, row, spikeHistory), c.loss[row+1:min(row+1+spikeAftermath, len(c.loss))]
	was = mean(earlier)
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

func (c *course) spikeFinding(s spike, count int, harm string) *Finding {
	evidence := fmt.Sprintf("At step %d the gradient's norm jumped to %.3g, %.0f times the usual %.3g, and ", c.step[s.row], s.peak, s.peak/s.usual, s.usual)
	if clip := c.number("clip"); clip > 0 {
		evidence += fmt.Sprintf("--clip %g is too high to hold that.", clip)
	} else {
		evidence += "nothing clips it."
	}
	evidence += harm
	if count > 1 {
		evidence += fmt.Sprintf(" The run has %d such spikes.", count)
	}
	if c.diverged {
		evidence += fmt.Sprintf(" It diverged at step %d.", c.lastStep())
	}
	return &Finding{
		Trouble: GradientSpikes, Step: c.step[s.row], Evidence: evidence, Change: Change{"clip": rounded(1.5 * s.usual)},
		Advice: "Clip the gradient just above its usual norm. Spikes often come from a few bad examples, which are worth finding.",
	}
}
