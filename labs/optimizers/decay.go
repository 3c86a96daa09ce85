package optimizers

import (
	"context"
	"fmt"
	"slices"

	"thalweg/internal/plot"
	"thalweg/labs/internal/study"
	"thalweg/labs/lab"
	"thalweg/train/run"
	"thalweg/train/sweep"
)

// usualDecay is the coefficient that both kinds of decay are tried at.
const usualDecay = 0.1

// compareDecays trains at AdamW's best rate with each kind of decay, and with none.
func compareDecays(ctx context.Context, s *study.Study, tuning study.Tuning) error {
	// Adam divides an L2 penalty by the size of the gradient, so its useful coefficients are far smaller.
	l2 := plot.Series{Name: "L2 in Adam", X: []float64{1e-5, 1e-4, 1e-3, 1e-2, usualDecay}, Style: plot.DottedLine, Color: adam}
	decoupled := plot.Series{Name: "decoupled, in AdamW", X: []float64{0.01, usualDecay, 1}, Style: plot.DottedLine, Color: adamW}
	if s.Quick {
		l2.X, decoupled.X = []float64{1e-3, usualDecay}, []float64{usualDecay, 1}
	}
	list := []sweep.Values{{"opt": "adam", "weight-decay": 0}}
	for _, decay := range l2.X {
		list = append(list, sweep.Values{"opt": "adam", "weight-decay": decay})
	}
	for _, decay := range decoupled.X {
		list = append(list, sweep.Values{"opt": "adamw", "weight-decay": decay})
	}
	trials, err := s.Follow(ctx, "decay", nil, tuning.Best.Settings, list)
	if err != nil {
		return err
	}
	none, rest := study.Loss(trials[0]), trials[1:]
	results := map[string]any{"none": run.Float(none)}
	for _, kind := range []struct {
		key string
		*plot.Series
	}{{"l2", &l2}, {"decoupled", &decoupled}} {
		losses := map[string]run.Float{}
		for _, decay := range kind.X {
			loss := study.Loss(rest[0])
			kind.Y, losses[plot.Number(decay, 3)], rest = append(kind.Y, loss), run.Float(loss), rest[1:]
		}
		results[kind.key] = losses
	}
	s.Result("decay", results)

	s.Section("L2 against decoupled decay", fmt.Sprintf(
		"An L2 penalty joins the gradient, and Adam rescales it with the rest. Decoupled decay shrinks every weight by the same share. "+
			"The best loss is %.3f with the first, %.3f with the second, and %.3f with neither.", slices.Min(l2.Y), slices.Min(decoupled.Y), none))
	s.Plot("decay", plot.Chart{
		Title: "Two kinds of weight decay", X: plot.Axis{Label: "coefficient", Scale: plot.Log}, Y: study.LossAxis, Note: "All at AdamW's tuned rate, with one seed.",
		Series: []plot.Series{l2, decoupled}, Marks: []plot.Mark{{Label: "no decay", At: none, Level: true, Color: plot.Gray}},
	})
	atUsual := func(kind plot.Series) float64 { return kind.Y[slices.Index(kind.X, usualDecay)] }
	s.Claim("In Adam, an L2 penalty is not weight decay: at a coefficient of 0.1, its loss less AdamW's", lab.Above(0.1), atUsual(l2)-atUsual(decoupled))
	return nil
}
