package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/train/sharpness"
)

// Spectrum is what a probe found of the Hessian at a run's weights.
type Spectrum struct {
	// Run is the run's name, and Step the number of updates that its weights have had.
	Run  string
	Step int
	// Top holds the largest eigenvalues, in falling order.
	Top    []Eigenvalue
	Bottom Eigenvalue
	// TraceError is the standard error of Trace, or 0 if that is exact.
	Trace, TraceError float64
	Converged         bool
	// Products is the number of Hessian-vector products spent.
	Products int
	// Nodes and Weights are the spectral density as a Lanczos quadrature: the
	// Ritz values of all start vectors together, and the weight of each. The
	// page scales the weights to sum to 1.
	Nodes, Weights []float64
	// Limit, if not nil, is the optimizer's stability limit on these eigenvalues.
	Limit *float64
}

// Eigenvalue is an estimate, with the norm of its residual.
type Eigenvalue struct{ Value, Residual float64 }

// HTML returns the page of the probe.
func (s Spectrum) HTML() ([]byte, error) {
	if len(s.Nodes) != len(s.Weights) {
		return nil, fmt.Errorf("the spectral density has %d nodes and %d weights", len(s.Nodes), len(s.Weights))
	}
	p := page.Page{
		Kind: "Probe", Title: s.Run, Status: page.Cell{Text: "converged", Tone: page.Good},
		Lead: fmt.Sprintf("The Hessian of the loss at step %s.", count(s.Step)),
	}
	if !s.Converged {
		p.Status = page.Cell{Text: "not converged", Tone: page.Bad}
		p.Alert = "The estimates have not converged. Each lies within its residual of some eigenvalue, but a larger one may have been missed."
	}
	var facts []page.Fact
	if len(s.Top) > 0 {
		facts = append(facts, page.Fact{Name: "Sharpness", Value: number(s.Top[0].Value)})
	}
	if s.Limit != nil {
		facts = append(facts, page.Fact{Name: "Stability limit", Value: number(*s.Limit)})
	}
	trace := number(s.Trace)
	if s.TraceError > 0 {
		trace += " ± " + plot.Number(s.TraceError, 2)
	}
	facts = append(facts, page.Fact{Name: "Bottom eigenvalue", Value: number(s.Bottom.Value)},
		page.Fact{Name: "Trace", Value: trace}, page.Fact{Name: "Products", Value: count(s.Products)})

	table := page.Table{Header: []string{"Rank", "Eigenvalue", "Residual"}}
	for i, e := range s.Top {
		table.Rows = append(table.Rows, e.row(count(i+1)))
	}
	table.Rows = append(table.Rows, s.Bottom.row("bottom"))
	p.Sections = []page.Section{{Facts: facts, Charts: []plot.Chart{s.chart()}}, {Title: "Eigenvalues", Table: table}}
	return p.HTML()
}

func (e Eigenvalue) row(rank string) []page.Cell {
	return page.Cells(rank, plot.Number(e.Value, 7), plot.Number(e.Residual, 2))
}

const (
	densityPoints = 600
	// kernelShare is the deviation of the smoothing Gaussian, as a share of the spectrum's width.
	kernelShare = 1.0 / 150
	// leastDensity, as a share of the peak, is below one eigenvalue in a billion.
	leastDensity = 1e-10
)

func (s Spectrum) chart() plot.Chart {
	chart := plot.Chart{Title: "Spectral density", X: plot.Axis{Label: "eigenvalue"}, Y: plot.Axis{Label: "density", Scale: plot.Log}}
	if s.Limit != nil {
		chart.Marks = append(chart.Marks, plot.Mark{Label: "stability limit", At: *s.Limit, Color: plot.Alarm})
	}
	if len(s.Nodes) == 0 {
		return chart
	}
	low, high := slices.Min(s.Nodes), slices.Max(s.Nodes)
	deviation := kernelShare * max(high-low, 1e-6*math.Abs(high), 1e-100)
	x := floats.Span(make([]float64, densityPoints), low-8*deviation, high+8*deviation)
	y := s.density(x, deviation)
	floor := leastDensity * slices.Max(y)
	estimates := plot.Series{Name: "top and bottom eigenvalues", Style: plot.Dots, Color: 1}
	for _, e := range append(slices.Clone(s.Top), s.Bottom) {
		estimates.X = append(estimates.X, e.Value)
	}
	slices.Sort(estimates.X)
	for _, density := range s.density(estimates.X, deviation) {
		estimates.Y = append(estimates.Y, max(density, floor))
	}
	chart.Y.Min, chart.Y.Max = &floor, new(4*slices.Max(y))
	chart.Series = []plot.Series{{Name: "density", X: x, Y: y}, estimates}
	chart.Note = fmt.Sprintf("The share of eigenvalues in a unit interval, smoothed by a Gaussian of deviation %s.", plot.Number(deviation, 2))
	return chart
}

// density is never 0, which a log axis would take for a missing value.
func (s Spectrum) density(at []float64, deviation float64) []float64 {
	y, quadrature, total := make([]float64, len(at)), sharpness.Spectrum{Nodes: s.Nodes, Weights: s.Weights}, floats.Sum(s.Weights)
	for i, x := range at {
		y[i] = max(quadrature.Density(x, deviation)/total, 1e-300)
	}
	return y
}
