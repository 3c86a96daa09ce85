package diagnose

import (
	"fmt"
	"math"
	"strconv"
)

// pastCritical is how many noise scales make a batch too large. By then four in five of its examples are wasted.
const pastCritical = 4

// criticalBatch is a batch far above the noise scale while the run made its progress.
// Near a minimum the mean gradient vanishes and any batch is small, so the rest of the run says nothing.
func (c *course) criticalBatch() *Finding {
	batch, n := c.number("batch"), len(c.loss)
	end, nearly := 1, c.final()+(c.loss[0]-c.final())/10
	for end < n && mean(before(c.loss, end, 5)) > nearly {
		end++
	}
	shares := c.noiseShares(0, end)
	if len(shares) < 2 || batch <= float64(c.Usual.Batch) {
		return nil
	}
	share := median(shares)
	scale := batch * share / (1 - share)
	if share >= 1 || batch < pastCritical*scale {
		return nil
	}
	// At a batch of B, a run takes 1 + scale/B times the fewest steps, and 1 + B/scale times the fewest examples.
	better := min(math.Exp2(math.Round(math.Log2(max(scale, float64(c.Usual.Batch), 1)))), math.Floor(batch/2))
	if better < 1 {
		return nil
	}
	return &Finding{
		Trouble: CriticalBatch, Change: Change{"batch": strconv.Itoa(int(better))},
		Evidence: fmt.Sprintf("The batch is %.0f, and the noise scale is %.3g: the median of %d measurements up to step %d, by which nine tenths of the progress was made.",
			batch, scale, len(shares), c.step[end-1]),
		Advice: fmt.Sprintf("Take a smaller batch. This one should reach the same loss in %.2g times the steps, on %.0f%% of the examples.",
			(1+scale/better)/(1+scale/batch), 100*(better+scale)/(batch+scale)),
	}
}
