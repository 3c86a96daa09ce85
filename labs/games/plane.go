package games

import (
	"context"
	"fmt"
	"math"

	"thalweg/autograd"
	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/lab"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
)

func bilinear(set saddle.Set) duel {
	return duel{(*autograd.Value).Mul, []float64{0.5}, []float64{0.5}, set, set}
}

// portrait draws the first steps of each method, and returns each one's last iterate after the given steps.
func (d duel) portrait(ctx context.Context, chart *plot.Chart, rate float64, steps int) (map[saddle.Method][2]float64, error) {
	const time = 20 // three turns of the spiral
	ends := map[saddle.Method][2]float64{}
	drawn := int(time / rate)
	for i, method := range saddle.Methods() {
		path := plot.Series{Name: string(method), Color: plot.Color(i)}
		if method == saddle.Optimistic {
			path.Style = plot.Dashed // It would hide extragradient.
		}
		err := d.play(ctx, method, rate, append(upTo(drawn), max(drawn, steps)), func(last, _ position) {
			if ends[method] = [2]float64{last.x[0], last.y[0]}; len(path.X) <= drawn {
				path.X, path.Y = append(path.X, last.x[0]), append(path.Y, last.y[0])
			}
		})
		if err != nil {
			return nil, err
		}
		chart.Series = append(chart.Series, path)
	}
	return ends, nil
}

func plane(title, y string, low, high float64) *plot.Chart {
	return &plot.Chart{Title: title, Square: true, X: plot.Axis{Label: "x", Min: &low, Max: &high}, Y: plot.Axis{Label: y, Min: &low, Max: &high}}
}

func distance(z [2]float64, x, y float64) float64 { return math.Hypot(z[0]-x, z[1]-y) }

// settling is enough steps for a squared norm that shrinks by 1 - rate²/2 to fall by e^-20.
func settling(rate float64) int { return int(40 / (rate * rate)) }

func free(ctx context.Context, n *lab.Notebook, rate float64) error {
	n.Section("xy", fmt.Sprintf("x minimizes and y maximizes, from (0.5, 0.5) with steps of %g. The saddle point is the origin.", rate))
	chart := plane("xy: phase portrait", "y", -2, 2)
	ends, err := bilinear(nil).portrait(ctx, chart, rate, settling(rate))
	if err != nil {
		return err
	}
	n.Plot("free", *chart)
	if err := growth(ctx, n); err != nil {
		return err
	}
	z := ends[saddle.Alternating]
	n.Claim("On xy, alternating steps stay on an ellipse: x² + y² - eta xy keeps its first value", lab.Near(0.5-rate/4, 1e-6), z[0]*z[0]+z[1]*z[1]-rate*z[0]*z[1])
	n.Claim("On xy, extrapolation from the past converges, on one gradient a step: its distance from the origin", lab.Below(1e-3), distance(ends[saddle.Optimistic], 0, 0))
	return nil
}

// growth measures the factor by which a step multiplies the squared norm.
func growth(ctx context.Context, n *lab.Notebook) error {
	const steps = 20
	table := page.Table{Header: []string{"eta", "simultaneous", "1 + eta²", "extragradient", "1 - eta² + eta⁴"}}
	var results []map[string]float64
	worst := map[saddle.Method]float64{}
	for _, eta := range []float64{0.1, 0.5, 1, 1.2} {
		result, row := map[string]float64{"eta": eta}, page.Cells(fmt.Sprint(eta))
		theory := map[saddle.Method]float64{saddle.Simultaneous: 1 + eta*eta, saddle.Extragradient: 1 - eta*eta + math.Pow(eta, 4)}
		for _, method := range []saddle.Method{saddle.Simultaneous, saddle.Extragradient} {
			var factor float64
			err := bilinear(nil).play(ctx, method, eta, []int{steps}, func(z, _ position) {
				factor = math.Pow((z.x[0]*z.x[0]+z.y[0]*z.y[0])/0.5, 1.0/steps)
			})
			if err != nil {
				return err
			}
			result[string(method)], worst[method] = factor, max(worst[method], math.Abs(factor-theory[method]))
			row = append(row, page.Cells(plot.Number(factor, 6), plot.Number(theory[method], 6))...)
		}
		results, table.Rows = append(results, result), append(table.Rows, row)
	}
	n.Result("growth", results)
	n.Table(table)
	n.Claim("On xy, simultaneous steps multiply the squared norm by 1 + eta²: the largest error at four rates", lab.Below(5e-4), worst[saddle.Simultaneous])
	n.Claim("On xy, extragradient multiplies it by 1 - eta² + eta⁴: the largest error at four rates", lab.Below(5e-4), worst[saddle.Extragradient])
	return nil
}

func boxed(ctx context.Context, n *lab.Notebook, rate float64) error {
	n.Section("xy in a box", "Both players stay between -1 and 1. The duality gap of a point is |x| + |y|.")
	game, chart := bilinear(optimizers.Box{Low: -1, High: 1}), plane("xy in a box: phase portrait", "y", -1.1, 1.1)
	ends, err := game.portrait(ctx, chart, rate, settling(rate))
	if err != nil {
		return err
	}
	n.Plot("box", *chart)
	n.Claim("In the box, simultaneous steps circle along the walls: the last iterate's distance from the origin", lab.Above(0.99), distance(ends[saddle.Simultaneous], 0, 0))
	n.Claim("In the box, extragradient's last iterate converges: its distance", lab.Below(1e-3), distance(ends[saddle.Extragradient], 0, 0))

	gaps, envelope := plot.Series{Name: "averaged iterate", Style: plot.DottedLine}, plot.Series{Name: "3/sqrt(K)", Style: plot.Dashed, Color: plot.Gray}
	var results []map[string]float64
	worst := 0.0
	for _, steps := range []int{100, 300, 1000, 3000, 10_000, 30_000} {
		root := math.Sqrt(float64(steps))
		err := game.play(ctx, saddle.Simultaneous, 1/root, []int{steps}, func(_, mean position) {
			gap := math.Abs(mean.x[0]) + math.Abs(mean.y[0])
			gaps.X, gaps.Y, envelope.Y = append(gaps.X, float64(steps)), append(gaps.Y, gap), append(envelope.Y, 3/root)
			results, worst = append(results, map[string]float64{"steps": float64(steps), "gap": gap}), max(worst, gap*root)
		})
		if err != nil {
			return err
		}
	}
	envelope.X = gaps.X
	n.Result("box", results)
	n.Plot("box-gap", plot.Chart{
		Title: "xy in a box: K simultaneous steps of 1/sqrt(K)", Note: "The gap depends on where in its orbit a run ends, so it does not fall steadily.",
		X: plot.Axis{Label: "K", Scale: plot.Log}, Y: plot.Axis{Label: "duality gap", Scale: plot.Log}, Series: []plot.Series{gaps, envelope},
	})
	n.Claim("In the box, the average of K simultaneous steps converges as 1/sqrt(K): the largest gap times sqrt(K)", lab.Below(3), worst)
	return nil
}

func lagrangian(ctx context.Context, n *lab.Notebook, rate float64) error {
	n.Section("A Lagrangian", "Minimize x²/2 subject to x ≥ 1. The Lagrangian x²/2 + λ(1 - x), with λ ≥ 0, has its saddle point at (1, 1).")
	game := duel{
		value: func(x, lambda *autograd.Value) *autograd.Value {
			return x.Square().Scale(0.5).Add(lambda.Mul(x.Neg().Shift(1)))
		},
		x: []float64{2.5}, y: []float64{0}, ySet: saddle.NonNegative(),
	}
	chart := plane("The Lagrangian: phase portrait", "λ", -0.1, 2.6)
	ends, err := game.portrait(ctx, chart, rate, settling(rate))
	if err != nil {
		return err
	}
	n.Plot("lagrangian", *chart)
	n.Result("lagrangian", ends)
	farthest := 0.0
	for _, z := range ends {
		farthest = max(farthest, distance(z, 1, 1))
	}
	n.Claim("Curvature in x damps the rotation, so all four methods reach x = 1, λ = 1: the largest distance", lab.Below(1e-3), farthest)
	return nil
}
