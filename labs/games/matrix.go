package games

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"thalweg/autograd"
	"thalweg/internal/plot"
	"thalweg/labs/lab"
	"thalweg/optimizers/saddle"
)

// The row player pays a matrix's entry, which lies between -1 and 1, to the column player.
const rows, columns = 20, 30

type payoffs struct{ *mat.Dense }

func randomPayoffs(seed int) payoffs {
	random, a := rand.New(rand.NewPCG(uint64(seed), 0)), mat.NewDense(rows, columns, nil)
	a.Apply(func(_, _ int, _ float64) float64 { return 2*random.Float64() - 1 }, a)
	return payoffs{a}
}

func (a payoffs) duel(set saddle.Set) duel {
	table := autograd.NewTable(autograd.Float, a.RawMatrix().Data, rows, columns)
	return duel{
		value: func(x, y *autograd.Value) *autograd.Value { return x.Reshape(1, rows).MatMul(table).Mul(y).SumAll() },
		x:     slices.Repeat([]float64{1.0 / rows}, rows), y: slices.Repeat([]float64{1.0 / columns}, columns), xSet: set, ySet: set,
	}
}

// bounds is what each player's best reply would make of the other's strategy. The game's value lies between.
func (a payoffs) bounds(z position) (low, high float64) {
	var byRow, byColumn mat.VecDense
	byRow.MulVec(a, mat.NewVecDense(columns, z.y))
	byColumn.MulVec(a.T(), mat.NewVecDense(rows, z.x))
	return mat.Min(&byRow), mat.Max(&byColumn)
}

// value solves the game as a linear program. With entries shifted to be
// positive, the value is 1 over the largest sum of u >= 0 for which A'u <= 1.
func (a payoffs) value() (float64, error) {
	const shift = 2
	constraints := mat.NewDense(columns, rows+columns, nil)
	for j := range columns {
		for i := range rows {
			constraints.Set(j, i, a.At(i, j)+shift)
		}
		constraints.Set(j, rows+j, 1)
	}
	cost := append(slices.Repeat([]float64{-1}, rows), make([]float64, columns)...)
	least, _, err := lp.Simplex(cost, constraints, slices.Repeat([]float64{1}, columns), 1e-12, nil)
	return -1/least - shift, err
}

func matrixGames(ctx context.Context, n *lab.Notebook) error {
	steps, seeds := 100_000, n.Seeds(5)
	if n.Quick {
		steps, seeds = 3000, n.Seeds(1)
	}
	n.Section("A matrix game", fmt.Sprintf("Mixed strategies for a random %d x %d matrix with entries between -1 and 1.", rows, columns))
	radius, stops := math.Log(rows*columns), logSpaced(steps)
	methods := []struct {
		name   string
		method saddle.Method
		set    saddle.Set
		rate   func(payoffs) float64 // the one in the method's guarantee
		gaps   [][]float64           // of each seed
	}{
		{name: "mirror descent", method: saddle.MirrorDescent, set: saddle.EntropicSimplex{}, rate: func(payoffs) float64 { return math.Sqrt(radius / float64(steps)) }},
		{name: "mirror-prox", method: saddle.MirrorProx, set: saddle.EntropicSimplex{}, rate: func(payoffs) float64 { return 1 }},
		{name: "extragradient", method: saddle.Extragradient, set: saddle.Simplex{}, rate: func(a payoffs) float64 { return 1 / a.spectralNorm() }},
	}
	var valueError, worst, ratio float64
	for seed := range seeds {
		a := randomPayoffs(seed)
		value, err := a.value()
		if err != nil {
			return fmt.Errorf("the matrix game's linear program: %w", err)
		}
		for i := range methods {
			m, gaps, estimate := &methods[i], []float64{}, 0.0
			err := a.duel(m.set).play(ctx, m.method, m.rate(a), stops, func(_, mean position) {
				low, high := a.bounds(mean)
				gaps, estimate = append(gaps, high-low), (low+high)/2
			})
			if err != nil {
				return err
			}
			if m.gaps = append(m.gaps, gaps); m.name == "mirror-prox" {
				valueError, ratio = max(valueError, math.Abs(estimate-value)), max(ratio, gaps[len(gaps)-1]/methods[0].gaps[seed][len(gaps)-1])
				for k, gap := range gaps {
					worst = max(worst, gap*float64(stops[k]))
				}
			}
		}
	}

	bound := plot.Series{Name: "log(mn)/K", Style: plot.Dashed, Color: plot.Gray}
	for _, stop := range stops {
		bound.X, bound.Y = append(bound.X, float64(stop)), append(bound.Y, radius/float64(stop))
	}
	chart := plot.Chart{Title: "A matrix game: the averaged iterate", X: plot.Axis{Label: "steps K", Scale: plot.Log}, Y: plot.Axis{Label: "duality gap", Scale: plot.Log}}
	final := map[string]float64{}
	for i, m := range methods {
		series := plot.Spread(m.name, plot.Color(i), bound.X, m.gaps)
		chart.Series, final[m.name] = append(chart.Series, series), series.Y[len(stops)-1]
	}
	chart.Series = append(chart.Series, bound)
	n.Plot("matrix", chart)
	n.Result("matrix_gap", final)
	n.Claim("Mirror-prox keeps its guarantee, a gap of log(mn)/K: the largest gap times K", lab.Below(radius), worst)
	n.Claim("Mirror-prox finds the value that the linear program does: the largest difference", lab.Below(radius/float64(steps)), valueError)
	n.Claim("Mirror-prox ends with a fraction of mirror descent's gap: the largest", lab.Below(0.2), ratio)
	return nil
}

func (a payoffs) spectralNorm() float64 {
	var svd mat.SVD
	svd.Factorize(a, mat.SVDNone)
	return svd.Values(nil)[0]
}
