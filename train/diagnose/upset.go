package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// sure is how many standard errors a rise must be. A run has thousands of places at which to look for one.
const sure = 6

// setback is a rise of the loss that batches cannot explain.
type setback struct {
	// It begins within width rows after row.
	row, width int
	from, to   float64
}

// upset names the first thing that drove the loss up, or is nil.
func (c *course) upset() *Finding {
	s := c.setback()
	if spikes := c.spiking(s); spikes != nil || s == nil {
		return spikes
	}
	evidence := fmt.Sprintf("The loss rose from %.3g to %.3g after step %d, at a rate of %.3g", s.from, s.to, c.step[s.row], c.rate[s.row])
	if c.diverged {
		evidence += fmt.Sprintf(", and the run diverged at step %d", c.lastStep())
	}
	p, beyond := c.beyondLimit(s.row)
	// A run that came back and went on at the same rate was only too sharp for it at first.
	recovered := !c.diverged && c.final() < c.loss[0] && (c.isAdaptive() || c.nearness(len(c.loss)/2) < atLimit)
	if c.isUnwarmed(s.row) && (recovered || !beyond) {
		return c.earlyBlowUp(s.row, evidence)
	}

	// Without a measurement, a third of the rate that did the harm is the usual next try.
	safe := c.rate[s.row] / 3
	if beyond {
		limit := c.limitAt(p, c.rate[s.row])
		evidence += fmt.Sprintf(". The %s at step %d was %.3g, and the limit at that rate is %.3g.", c.sharpnessName(), c.step[p.row], p.sharpness, limit)
		if !c.isAdaptive() { // whose preconditioner would move with the rate
			safe = min(safe, c.rate[s.row]*limit/p.sharpness/2)
		}
	} else {
		evidence += ". No probe caught the sharpness above its limit, so this rests on the loss alone."
	}
	return &Finding{
		Trouble: StabilityLimit, Step: c.step[s.row], Evidence: evidence, Change: c.rateChange(safe),
		Advice: "Lower the rate." + c.scalingAdvice(),
	}
}

// setback finds the first rise that gives back half of all progress so far, and
// at least a twentieth of the first loss. It is nil if there is none. Every divergence has one.
func (c *course) setback() *setback {
	n, noise := len(c.loss), scatter(c.loss)
	first := setback{row: n}
	// Single batches are trusted in the first rows only, where the loss is not yet heavy-tailed.
	// A brief rise must pass the first loss: one that is undone soon is how a rate at its limit works.
	for _, scale := range []struct {
		width, until int
		above        float64
	}{{1, min(n, fewestRows), c.loss[0] + 2*noise}, {max(n/100, 5), n, c.loss[0] + noise}, {max(n/20, 10), n, math.Inf(-1)}} {
		best, bestRow := c.loss[0], 0
		for i, stride := 1, max(scale.width/2, 1); i+scale.width <= scale.until && bestRow < first.row; i += stride {
			window := c.loss[i : i+scale.width]
			level := min(mean(window), median(window))
			// The first loss is that of one batch.
			chance := sure * noise / math.Sqrt(float64(scale.width))
			if bestRow == 0 {
				chance = max(chance, sure*noise/2)
			}
			// Clipping holds back a few odd batches in a row, whose own loss is high all the same.
			if c.number("clip") > 0 && scale.width > 1 {
				level = min(level, median(c.loss[i:min(i+max(scale.width, fewestRows), n)]))
			}
			rise := level - best
			if level > scale.above && rise > max((c.loss[0]-best)/2, math.Abs(c.loss[0])/20, chance) && (scale.width > 1 || c.isViolent(i, rise, noise)) {
				if i-1 < first.row {
					first = setback{i - 1, max(scale.width, 2), best, slices.Max(c.loss[i:min(i+scale.width+fewestRows, n)])}
				}
				break
			}
			if level = mean(window); level < best {
				best, bestRow = level, i
			}
		}
	}
	if first.row == n && c.diverged {
		// It was too quick to measure a scatter, so go back to where the growth began.
		for first.row = max(n-2, 0); first.row > 0 && (c.grad[first.row-1] < c.grad[first.row] || c.loss[first.row] > 2*c.loss[0]); {
			first.row--
		}
		first.width, first.from, first.to = n-first.row, c.loss[first.row], metric(c.Rows[len(c.Rows)-1], "loss")
	}
	if first.row == n {
		return nil
	}
	return &first
}

// isViolent tells an instability from one odd batch, and from the small overshoot
// of many a first step: the next batch shows it too, and the loss or the gradient multiplies.
func (c *course) isViolent(row int, rise, noise float64) bool {
	if next := min(row+1, len(c.loss)-1); c.loss[next]-(c.loss[row]-rise) < max(math.Abs(c.loss[0])/50, 2*noise) {
		return false
	}
	return rise > math.Abs(c.loss[0])/2 || c.grad[row] > 2.5*slices.Max(c.grad[:min(row, 2)])
}

// beyondLimit is the last probe up to a row, or else the next, if it is above the limit at that row's rate.
func (c *course) beyondLimit(row int) (p probe, beyond bool) {
	next, _ := slices.BinarySearchFunc(c.probes, row+1, func(p probe, row int) int { return p.row - row })
	for _, p := range c.probes[max(next-1, 0):min(next+1, len(c.probes))] {
		if p.row <= row+fewestRows && p.sharpness > c.limitAt(p, c.rate[row]) {
			return p, true
		}
	}
	return p, false
}

// isUnwarmed reports whether a row is among the first of a run that has no warmup to speak of.
func (c *course) isUnwarmed(row int) bool {
	return c.step[row] <= fewestRows && c.number("warmup") <= max(3, c.number("steps")/100)
}

func (c *course) earlyBlowUp(row int, evidence string) *Finding {
	warmup := "20%"
	if steps := int(c.number("steps")); steps > 0 {
		warmup = strconv.Itoa(max(steps/10, min(steps/2, 100), 1))
	}
	return &Finding{
		Trouble: EarlyBlowUp, Step: c.step[row], Change: Change{"warmup": warmup},
		Evidence: fmt.Sprintf("%s, with %.0f steps of warmup. The gradient's norm went from %.3g to %.3g.",
			evidence, c.number("warmup"), c.grad[0], slices.Max(c.grad[:min(row+fewestRows, len(c.grad))])),
		Advice: "Warm the rate up. If the loss then rises during the warmup, the peak itself is too high." + c.scalingAdvice(),
	}
}

func (c *course) sharpnessName() string {
	if c.isAdaptive() {
		return "preconditioned sharpness"
	}
	return "sharpness"
}

// scalingAdvice is for a first loss that no model of scaled inputs has.
func (c *course) scalingAdvice() string {
	if !c.has("vocab") && c.Settings["standardize"] != true && c.grad[0] > 100 {
		return " The first gradient is huge: if a table's columns differ in scale, give --standardize."
	}
	return ""
}
