package schedules

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"thalweg/internal/plot"
	"thalweg/labs/internal/study"
	"thalweg/labs/lab"
	"thalweg/train/run"
	"thalweg/train/sweep"
)

// floor is the loss that a constant rate settles at.
type floor struct {
	Rate run.Float `json:"lr"`
	Loss run.Float `json:"val_loss"`
}

// findFloors trains on from the best run's weights: at constant rates, and with
// a decay from the highest of them. A small batch makes the noise large beside
// what is still being learnt.
func findFloors(ctx context.Context, s *study.Study, from study.Tuning) error {
	const validations = 10
	rates := []float64{from.Rate / 4, from.Rate / 2, from.Rate, 2 * from.Rate}
	var list []sweep.Values
	for _, rate := range rates {
		list = append(list, sweep.Values{"name": "rate " + plot.Number(rate, 3), "schedule": "constant", "lr": rate})
	}
	highest := len(rates) - 1
	list = append(list, sweep.Values{"name": plot.Number(rates[highest], 3) + ", decayed to 0", "lr": rates[highest], "min-lr": 0})
	start, steps := from.Best.Runs[0], max(from.Steps()/2, validations)
	common := study.With(from.Best.Settings, sweep.Values{
		"init": start.Dir, "batch": max(int(s.Number(from.Best, "batch"))/4, 1), "steps": steps, "eval-every": study.Every(steps, validations),
	})
	// Another seed gives other batches than the weights have just seen.
	trials, err := s.Follow(ctx, "floor", []int{start.Seed + 1}, common, list)
	if err != nil {
		return err
	}
	curves, err := study.Curves(plot.Chart{
		Title: "The noise floor follows the rate", Y: study.LossAxis,
		Marks: []plot.Mark{{Label: "start", At: start.Metrics["val_loss"], Level: true, Color: plot.Gray}},
	}, trials, "val_loss")
	if err != nil {
		return err
	}

	var floors []floor
	levels, leastRise := make([]float64, len(rates)), math.Inf(1)
	for i, rate := range rates {
		if levels[i] = math.Inf(1); trials[i].Status == sweep.Finished {
			losses := curves.Series[i].Y
			levels[i] = stat.Mean(losses[len(losses)/2:], nil)
		}
		if floors = append(floors, floor{run.Float(rate), run.Float(levels[i])}); i > 0 {
			leastRise = min(leastRise, levels[i]-levels[i-1])
		}
	}
	decayed := study.Loss(trials[len(rates)])
	s.Result("floors", floors)
	s.Result("floor_after_decay", run.Float(decayed))
	s.Section("The noise floor", "Training goes on from the best weights of the first row, with a quarter of the batch. A floor is the mean loss over the second half.")
	s.Plot("floor", curves)
	s.Plot("floor-by-rate", plot.Chart{
		Title: "The floor at each rate", X: plot.Axis{Label: "rate", Min: new(0.0)}, Y: study.LossAxis, Note: "For SGD on a quadratic it would be a straight line.",
		Series: []plot.Series{{Name: "floor", X: rates, Y: levels, Style: plot.DottedLine}},
	})

	s.Claim("A decay takes the loss off its floor: the final loss at the highest rate less that after a decay from it", lab.Above(0), study.Loss(trials[highest])-decayed)
	if !s.Quick {
		s.Claim("Every halving of the rate lowers the floor: the least drop", lab.Above(0), leastRise)
	}
	return nil
}
