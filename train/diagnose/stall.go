package diagnose

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// atLimit is the share of the limit from which sharpness counts as having reached it. A probe's batch is not the step's.
	atLimit = 0.75
	// A run has had time to move after fewestToMove steps, and to settle after fewestToSettle.
	fewestToMove, fewestToSettle = 50, 200
)

// bouncing is a run that neither blows up nor descends, because each step crosses the valley.
func (c *course) bouncing() *Finding {
	half := len(c.loss) / 2
	fall, deviation := c.fall(half)
	nearness, shares := c.nearness(half), c.noiseShares(half, len(c.loss))
	// Noise alone holds an adaptive method's preconditioned sharpness near its limit.
	noisy := c.isAdaptive() && (shares == nil || median(shares) > 0.25)
	stalled := fall-2*deviation < math.Abs(c.final())/20
	if c.lastStep() < fewestToMove || !stalled || nearness < atLimit || noisy || median(c.grad[half:]) < c.grad[0]/4 {
		return nil
	}
	return &Finding{
		Trouble: StabilityLimit, Step: c.step[c.probes[slices.IndexFunc(c.probes, func(p probe) bool { return p.sharpness >= atLimit*p.limit })].row],
		Evidence: fmt.Sprintf("In the run's second half the %s is %.2f times its limit. The loss stays near %.3g while the gradient's norm is %.3g, against %.3g at first.",
			c.sharpnessName(), nearness, c.final(), median(c.grad[half:]), c.grad[0]),
		Advice: "Lower the rate." + c.scalingAdvice(), Change: c.rateChange(c.peak / 4 / max(nearness, 1)),
	}
}

// plateau is a loss that has hardly moved, or has stopped, although the mean gradient points down.
func (c *course) plateau() *Finding {
	n := len(c.loss)
	from, most := 0, 0.1 // the most that the loss may have fallen, as a share
	fall, deviation := c.fall(from)
	level := math.Abs(c.final())
	// The line leaves out a quick fall at the start.
	unmoved := c.lastStep() >= fewestToMove && fall+deviation < most*level && c.loss[0]-c.final() < most*level+2*scatter(c.loss)
	if !unmoved {
		from, most = n/2, 0.01
		if fall, deviation = c.fall(from); c.lastStep() < fewestToSettle || fall+2*deviation > most*level {
			return nil
		}
	}
	signal, isSignal := c.signalShare(from)
	gradient, opening := median(c.grad[n/2:])*math.Sqrt(signal), c.opening()
	// Small batches may hide the mean gradient, but fresh weights that a tiny rate has not moved are at no minimum.
	starved := unmoved && !c.has("init") && c.peakOfSchedule() < c.Usual.Rates[c.text("opt")]/10
	switch {
	case opening == 0 || !isSignal && !starved:
		return nil
	case unmoved && median(c.grad[n/2:]) < opening/2:
		return nil
	case !unmoved && (signal < 0.75 || gradient < opening/4):
		return nil
	}
	f := &Finding{Trouble: Plateau, Step: c.step[from], Evidence: fmt.Sprintf(
		"From step %d to %d the loss fell by %.2g%% ± %.1g%%, to %.3g. The gradient's norm is still %.3g, against %.3g at first",
		c.step[from], c.lastStep(), 100*fall/level, 100*deviation/level, c.final(), median(c.grad[n/2:]), opening)}
	if signal < 1 && isSignal {
		f.Evidence += fmt.Sprintf(", and %.0f%% of its square is noise", 100*(1-signal))
	}
	f.Evidence += "."
	c.hasten(f)
	return f
}

// signalShare is how much of the squared gradient is not noise, in the rows from one on, and whether that is surely any.
func (c *course) signalShare(from int) (share float64, isSignal bool) {
	shares := c.noiseShares(from, len(c.loss))
	if len(shares) < 2 {
		// The norm of pure noise scatters too little to tell, but a loss that still falls has a slope.
		fall, deviation := c.fall(from)
		return 1, fall > 2*deviation
	}
	noise, deviation := stat.MeanStdDev(shares, nil)
	return max(1-noise, 0), 1-noise > max(2*deviation/math.Sqrt(float64(len(shares))), 0.1)
}

// hasten gives a plateau its cure: a higher rate if the curvature allows one, and else a method that adapts to it.
func (c *course) hasten(f *Finding) {
	peak, usual := c.peakOfSchedule(), c.Usual.Rates[c.text("opt")]
	highest := math.Inf(1)
	if len(c.probes) > 0 {
		p := slices.MaxFunc(c.probes, func(a, b probe) int { return int(math.Copysign(1, a.sharpness-b.sharpness)) })
		highest = c.rate[p.row] * p.limit / p.sharpness
		f.Evidence += fmt.Sprintf(" The %s of %.3g would allow rates up to %.2g, and the peak is %.2g.", c.sharpnessName(), p.sharpness, highest, peak)
	}
	adaptive, known := c.Usual.Rates["adamw"]
	if highest < 6*peak && known && !c.isAdaptive() {
		f.Advice = "The problem is badly conditioned: its sharpest direction holds the rate down. Take a method that scales each weight's step." + c.scalingAdvice()
		f.Change = c.rateChange(adaptive)
		f.Change["opt"] = "adamw"
		return
	}
	if usual < 3*peak {
		usual = 10 * peak
	}
	f.Advice, f.Change = "Raise the rate.", c.rateChange(min(usual, max(highest/2, 2*peak)))
}

// noiseFloor is a loss that the gradient's noise holds above the minimum, at a rate that does not decay.
func (c *course) noiseFloor() *Finding {
	n := len(c.loss)
	half, level := n/2, math.Abs(c.final())
	fall, deviation := c.fall(half)
	shares, height := c.noiseShares(half, n), c.floorHeight(half)
	switch {
	case c.lastStep() < fewestToSettle || c.rate[n-1] < c.peak/2 || c.Status != "finished" && c.text("schedule") != "constant":
		return nil
	// A full batch has no noise, whatever the variance of its examples: its loss is smooth, and its gradient falls far below that variance.
	case scatter(c.loss[half:]) < level/1000 || shares != nil && (median(shares) < 0.25 || quantile(0.75, shares) > 3):
		return nil
	case height < level/25 || fall > height/2+2*deviation || fall-2*deviation > level/10:
		return nil
	}
	evidence := fmt.Sprintf("In the run's second half the loss stayed near %.3g (it fell by %.2g ± %.1g) at a rate of %.3g that does not decay.", c.final(), fall, deviation, c.rate[n-1])
	if shares != nil {
		evidence += fmt.Sprintf(" Of the squared gradient, %.0f%% is noise.", 100*min(median(shares), 1))
	}
	evidence += fmt.Sprintf(" At this rate and batch, noise holds the loss up to %.2g above the minimum.", min(height, level))
	return &Finding{
		Trouble: NoiseFloor, Step: c.step[half], Evidence: evidence, Change: Change{"schedule": "cosine", "min-lr": rounded(c.peak / 100)},
		Advice: "Let the rate decay: the floor sinks with it. A larger --batch lowers it too.",
	}
}

// floorHeight is the excess loss at which SGD settles on a quadratic: rate tr(C) / 4, for a
// batch gradient of covariance C, which is all there is of the gradient by then. An adaptive
// method divides each weight's gradient by its deviation, and Cauchy-Schwarz bounds their sum.
// It is 0 where no height is known.
func (c *course) floorHeight(from int) float64 {
	squares := make([]float64, 0, len(c.grad))
	for _, norm := range c.grad[from:] {
		if clip := c.number("clip"); clip > 0 && !c.isAdaptive() {
			squares = append(squares, norm*min(norm, clip))
		} else {
			squares = append(squares, norm*norm)
		}
	}
	rate := c.rate[len(c.rate)-1]
	switch c.text("opt") {
	case "sgd", "momentum", "nesterov":
		return rate / (1 - c.number("momentum")) * mean(squares) / 4
	case "rmsprop", "adam", "amsgrad", "adamw", "muon":
		return rate * math.Sqrt(float64(c.Parameters)*mean(squares)) / 4
	}
	return 0
}
