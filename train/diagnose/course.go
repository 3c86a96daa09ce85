package diagnose

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"thalweg/train/run"
)

// course is a run's metrics as columns, with an element for each row that has a loss and a gradient.
type course struct {
	Run
	diverged                   bool
	step                       []int
	loss, rate, grad, variance []float64 // variance is NaN where it was not measured
	peak                       float64   // the highest rate
	probes                     []probe
}

// probe is a sharpness that has a limit.
type probe struct {
	row              int
	sharpness, limit float64
}

func newCourse(r Run) *course {
	c := &course{Run: r, diverged: r.Status == run.Diverged}
	bounded := "sharpness"
	if r.isAdaptive() {
		bounded = "preconditioned_sharpness"
	}
	for _, row := range r.Rows {
		loss, rate, grad := metric(row, "loss"), metric(row, "lr"), metric(row, "grad_norm")
		if !finite(loss) || !finite(rate) || !finite(grad) {
			continue
		}
		if p := (probe{len(c.loss), metric(row, bounded), metric(row, "stability_limit")}); p.sharpness > 0 && p.limit > 0 {
			c.probes = append(c.probes, p)
		}
		c.step, c.loss, c.rate = append(c.step, row.Step), append(c.loss, loss), append(c.rate, rate)
		c.grad, c.variance = append(c.grad, grad), append(c.variance, metric(row, "grad_variance"))
		c.peak = max(c.peak, rate)
	}
	return c
}

func metric(row run.Row, name string) float64 {
	if value, ok := row.Metrics[name]; ok {
		return value
	}
	return math.NaN()
}

// limitAt is a probe's limit at another rate.
func (c *course) limitAt(p probe, rate float64) float64 { return p.limit * c.rate[p.row] / rate }

// nearness is the median of sharpness over limit in the probes from a row on, or 0 without one.
func (c *course) nearness(from int) float64 {
	var ratios []float64
	for _, p := range c.probes {
		if p.row >= from {
			ratios = append(ratios, p.sharpness/p.limit)
		}
	}
	return median(ratios)
}

// noiseShares holds, for each measurement in some rows, how much of the squared gradient is sampling noise.
func (c *course) noiseShares(from, to int) (shares []float64) {
	for i := from; i < to; i++ {
		if share := c.variance[i] / c.number("batch") / (c.grad[i] * c.grad[i]); finite(share) {
			shares = append(shares, share)
		}
	}
	return shares
}

// fall is how far the loss fell over the rows from one on, by a straight line, and its standard error.
func (c *course) fall(from int) (fall, deviation float64) {
	loss := c.loss[from:]
	along := make([]float64, len(loss))
	for i := range along {
		along[i] = float64(c.step[from+i]-c.step[from]) / float64(max(c.step[len(c.step)-1]-c.step[from], 1))
	}
	_, slope := stat.LinearRegression(along, loss, nil, false)
	return -slope, scatter(loss) * math.Sqrt(12/float64(len(loss)))
}

// opening is the gradient's norm in the first steps.
func (c *course) opening() float64 { return median(c.grad[:min(len(c.grad), 5)]) }

// final is the mean loss of the last tenth of the rows.
func (c *course) final() float64 { return mean(c.loss[len(c.loss)-max(len(c.loss)/10, 1):]) }

// rateChange scales the schedule so that it peaks at a given rate.
func (c *course) rateChange(peak float64) Change {
	factor := 1.0 // from the peak to --lr, which differ under --scale-lr
	if scaled := c.peakOfSchedule(); scaled > 0 {
		factor = c.number("lr") / scaled
	}
	change := Change{"lr": rounded(peak * factor)}
	if c.has("min-lr") {
		change["min-lr"] = rounded(peak / 10)
	}
	return change
}

// peakOfSchedule is the rate after the warmup, which a run may not have lived to see.
func (c *course) peakOfSchedule() float64 {
	last := len(c.step) - 1
	return max(c.peak, c.rate[last]*c.number("warmup")/float64(c.step[last]+1))
}

// scatter is the deviation of values around their trend. It comes from
// neighbours' differences, and from their ninth decile, so that neither the
// trend nor a few outliers count, while the heavy tail of a small batch does.
func scatter(values []float64) float64 {
	const ninthDecile = 1.645 * math.Sqrt2 // of |a - b|, for standard normal a and b
	var differences []float64
	for i := 1; i < len(values); i++ {
		differences = append(differences, math.Abs(values[i]-values[i-1]))
	}
	return quantile(0.9, differences) / ninthDecile
}

// quantile is 0 for no values.
func quantile(p float64, values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

func median(values []float64) float64 { return quantile(0.5, values) }
func mean(values []float64) float64   { return stat.Mean(values, nil) }
func finite(x float64) bool           { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// before is up to n values before the i-th.
func before(values []float64, i, n int) []float64 { return values[max(i-n, 0):i] }
