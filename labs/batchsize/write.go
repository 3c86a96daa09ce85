package batchsize

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/gonum/floats"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/internal/study"
	"thalweg/labs/lab"
	"thalweg/train/run"
	"thalweg/train/sweep"
)

// noiseScale is the prediction of the critical batch. The largest batch measures it most precisely.
func (f findings) noiseScale() float64 { return float64(f.Batches[len(f.Batches)-1].NoiseScale) }

func (f findings) write(s *study.Study, tuning study.Tuning, batches []batch) {
	s.Result("lr", run.Float(tuning.Rate))
	s.Result("target_loss", run.Float(f.Target))
	s.Result("batches", f.Batches)
	s.Result("critical_batch", run.Float(f.critical))
	s.Result("fewest_steps", run.Float(f.fewest))
	s.Result("noise_scale", run.Float(f.noiseScale()))

	answer := fmt.Sprintf("For a validation loss of %.3f, the critical batch is %s sequences, and the noise scale predicts %s.",
		f.Target, plot.Number(f.critical, 3), plot.Number(f.noiseScale(), 3))
	s.Console.Printf("%s", answer)
	s.Section("The way to the target", answer+" Each row is under the rule that does best at its batch.")
	s.Table(f.table())
	s.Plot("steps", f.stepsChart())
	s.Plot("tokens", f.chart("Tokens to the target", "tokens", "", func(o outcome) float64 { return float64(o.Tokens) }))
	s.Plot("seconds", f.chart("Seconds to the target", "seconds", "The tokens over the throughput, without validation.", func(o outcome) float64 { return float64(o.Seconds) }))

	s.Section("The machine", "A batch larger than the micro-batch is computed in parts, and takes no more memory.")
	s.Plot("throughput", f.chart("Throughput", "tokens a second", "", func(o outcome) float64 { return float64(o.TokensPerSecond) }))
	s.Plot("memory", f.chart("Memory", "MiB", "Weights, gradient, the optimizer's state and activations.", func(o outcome) float64 { return float64(o.MemoryBytes) / (1 << 20) }))

	s.Section("The runs", fmt.Sprintf("The rate that is scaled is %s, tuned at batch %s.", tuning.RateText(), s.Setting(tuning.Best, "batch")))
	step := plot.Axis{Label: "step", Scale: plot.Log}
	losses := plot.Chart{Title: "Loss under each batch's best rule", X: step, Y: study.LossAxis, Marks: []plot.Mark{{Label: "target", At: f.Target, Level: true, Color: plot.Gray}}}
	noise := plot.Chart{Title: "Gradient noise scale", X: plot.Axis{Label: "step"}, Y: plot.Axis{Label: "sequences", Scale: plot.Log}, Note: "A batch far below the scale measures it poorly."}
	for i, o := range f.Batches {
		loss := batches[i].losses[o.rule]
		loss.Name = fmt.Sprint("batch ", o.Batch)
		o.noise.Name, o.noise.Color = loss.Name, loss.Color
		losses.Series, noise.Series = append(losses.Series, loss), append(noise.Series, o.noise)
	}
	s.Plot("loss", losses)
	s.Plot("noise-scale", noise)
	s.Plot("tuning", study.TuningChart("Tuning the rate at the base batch", tuning))
	f.claim(s, batches)
}

func (f findings) claim(s *study.Study, batches []batch) {
	last := len(f.Batches) - 1
	small, large := f.Batches[0], f.Batches[last]
	s.Claim("A large batch saves steps: the smallest batch's over the largest's", lab.Above(1), float64(small.Steps/large.Steps))
	s.Claim("It pays in data: the largest batch's tokens over the smallest's", lab.Above(1), float64(large.Tokens/small.Tokens))
	s.Claim("The noise scale gives the critical batch to an order of magnitude: their ratio", lab.Between(0.1, 10), f.noiseScale()/f.critical)
	if s.Quick { // Its few batches do not show the shape of the curve.
		return
	}
	// The slope on logarithmic axes is 1 where twice the batch halves the steps, and 0 where it saves none.
	slope := func(a, b outcome) float64 {
		return math.Log(float64(a.Steps/b.Steps)) / math.Log(float64(b.Batch)/float64(a.Batch))
	}
	s.Claim("A larger batch saves steps at first, and then ever fewer: the log-log slope between the smallest two batches, less that between the largest two",
		lab.Above(0), slope(f.Batches[0], f.Batches[1])-slope(f.Batches[last-1], f.Batches[last]))
	s.Claim("The steps follow fewest × (1 + critical / batch): the largest relative error", lab.Below(0.25), f.misfit)
	var gap float64
	for _, b := range batches {
		gap += (lowest(b.losses[linear]) - lowest(b.losses[squareRoot])) / float64(len(batches))
	}
	if opt := s.Setting(sweep.Trial{}, "opt"); opt == "sgd" || opt == "momentum" || opt == "nesterov" {
		s.Claim("Linear scaling suits SGD: the mean loss under the square root less that under it", lab.Above(0), -gap)
	} else {
		s.Claim("Square-root scaling suits an adaptive optimizer: the mean loss under linear scaling less that under it", lab.Above(0), gap)
	}
}

func (f findings) table() page.Table {
	table := page.Table{Header: []string{"Batch", "Best rule", "Steps", "Tokens", "Seconds", "Noise scale", "Tokens a second", "Micro-batch", "Memory"}}
	whole := func(x run.Float) string { return humanize.Comma(int64(math.Round(float64(x)))) }
	for _, o := range f.Batches {
		table.Rows = append(table.Rows, page.Cells(fmt.Sprint(o.Batch), ruleNames[o.rule], whole(o.Steps), whole(o.Tokens), plot.Number(float64(o.Seconds), 3),
			plot.Number(float64(o.NoiseScale), 3), whole(o.TokensPerSecond), fmt.Sprint(o.MicroBatch), humanize.IBytes(uint64(o.MemoryBytes))))
	}
	return table
}

// chart draws a quantity against the batch.
func (f findings) chart(title, unit, note string, of func(outcome) float64) plot.Chart {
	return plot.Chart{
		Title: title, Note: note, X: plot.Axis{Label: "batch, in sequences", Scale: plot.Log}, Y: plot.Axis{Label: unit, Min: new(0.0)},
		Series: []plot.Series{f.series(unit, of)},
	}
}

func (f findings) series(name string, of func(outcome) float64) plot.Series {
	series := plot.Series{Name: name, Style: plot.DottedLine}
	for _, o := range f.Batches {
		series.X, series.Y = append(series.X, float64(o.Batch)), append(series.Y, of(o))
	}
	return series
}

func (f findings) stepsChart() plot.Chart {
	chart := plot.Chart{
		Title: fmt.Sprintf("Steps to a validation loss of %.3f", f.Target), Note: "A run that does not reach the target leaves a gap.",
		X: plot.Axis{Label: "batch, in sequences", Scale: plot.Log}, Y: plot.Axis{Label: "steps", Scale: plot.Log},
		Marks: []plot.Mark{
			{Label: "critical batch " + plot.Number(f.critical, 2), At: f.critical, Color: plot.Gray},
			{Label: "noise scale " + plot.Number(f.noiseScale(), 2), At: f.noiseScale(), Color: plot.Color(len(rules))},
		},
	}
	for rule, key := range rules {
		series := f.series(ruleNames[rule], func(o outcome) float64 { return float64(o.StepsByRule[key]) })
		series.Color = plot.Color(rule)
		chart.Series = append(chart.Series, series)
	}
	sizes := chart.Series[0].X
	fitted := plot.Series{Name: "fit to the best", X: floats.LogSpan(make([]float64, 40), sizes[0], sizes[len(sizes)-1]), Style: plot.Dashed, Color: plot.Gray}
	for _, size := range fitted.X {
		fitted.Y = append(fitted.Y, f.steps(size))
	}
	chart.Series = append(chart.Series, fitted)
	return chart
}
