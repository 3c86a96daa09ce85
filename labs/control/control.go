package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"thalweg/autograd"
	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/internal/convexlab"
	"thalweg/labs/lab"
	"thalweg/models"
	"thalweg/optimizers/constrained"
	"thalweg/optimizers/lifted"
)

// Lab has no flags.
type Lab struct{ convexlab.NoFlags }

// Perform implements [lab.Lab].
func (*Lab) Perform(ctx context.Context, n *lab.Notebook) (err error) {
	device, err := lab.OpenCPU()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Close()) }()
	if err := steer(ctx, n, device); err != nil {
		return err
	}
	return shootNetwork(ctx, n, device)
}

// solution is a transcription's optimum.
type solution struct {
	cost                         float64
	times, controls, multipliers []float64
}

func solve(ctx context.Context, device autograd.Device, t transcription) (s solution, err error) {
	method := constrained.AugmentedLagrangian
	if t.Constraints == nil {
		method = constrained.ProjectedGradient
	}
	solver, err := constrained.New(device, t.Problem, constrained.Defaults(method))
	if err != nil {
		return s, err
	}
	result, err := solver.Solve(ctx, 20, 1e-9)
	point, unread := autograd.ReadFloats(device, t.Point)
	if err := cmp.Or(err, unread); err != nil {
		return s, err
	}
	if s = (solution{cost: result.Objective, times: t.times, controls: point[:len(t.times)]}); t.Constraints != nil {
		s.multipliers = result.Constraints[0].Multipliers
	}
	return s, nil
}

func steer(ctx context.Context, n *lab.Notebook, device autograd.Device) error {
	intervals, least := []int{4, 8, 16, 32}, costate(0)/2
	if n.Quick {
		intervals = []int{8, 16}
	}
	errs := plot.Chart{Title: "Error of the least cost", X: convexlab.Log("control values"), Y: convexlab.Log("error")}
	controls := plot.Chart{Title: "The control, from 8 values", X: plot.Axis{Label: "time"}, Y: plot.Axis{Label: "u"}}
	table := page.Table{Header: []string{"Method", "Control values", "Cost", "Error"}}
	var finest []solution
	for i, m := range []struct {
		name       string
		transcribe func(int) transcription
		sizes      []int
		style      plot.Style
	}{
		{"single shooting", singleShooting, intervals, plot.Line},
		{"multiple shooting", multipleShooting, intervals, plot.Dots},
		{"orthogonal collocation", collocation, []int{2, 3, 4, 6, 8}, plot.DottedLine},
	} {
		var s solution
		series := plot.Series{Name: m.name, Style: m.style, Color: plot.Color(i)}
		for _, size := range m.sizes {
			var err error
			if s, err = solve(ctx, device, m.transcribe(size)); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			series.X, series.Y = append(series.X, float64(size)), append(series.Y, math.Abs(s.cost-least))
			table.Rows = append(table.Rows, page.Cells(m.name, fmt.Sprint(size), fmt.Sprintf("%.9f", s.cost), plot.Number(math.Abs(s.cost-least), 2)))
			if size == 8 && i > 0 {
				controls.Series = append(controls.Series, plot.Series{Name: m.name, X: s.times, Y: s.controls, Style: plot.Dots, Color: series.Color})
			}
		}
		errs.Series, finest = append(errs.Series, series), append(finest, s)
		n.Result(m.name, map[string][]float64{"sizes": series.X, "errors": series.Y})
	}
	exact := plot.Series{Name: "exact", Color: plot.Gray}
	for i := range 101 {
		t := horizon * float64(i) / 100
		exact.X, exact.Y = append(exact.X, t), append(exact.Y, -costate(t))
	}
	controls.Series = append([]plot.Series{exact}, controls.Series...)
	n.Section("Steering x' = x + u", fmt.Sprintf("The least integral of (x² + u²)/2 from x(0) = 1 to time 2 is %.9f. Shooting holds the control constant on each interval.", least))
	n.Plot("errors", errs)
	n.Plot("controls", controls)
	n.Table(table)

	single, multiple, collocated := finest[0], finest[1], finest[2]
	apart := 0.0
	for i, multiplier := range multiple.multipliers {
		apart = max(apart, math.Abs(multiplier+costate(horizon*float64(i+1)/float64(len(multiple.multipliers)))))
	}
	n.Claim("Single and multiple shooting find the same cost: the difference", lab.Below(1e-6), math.Abs(single.cost-multiple.cost))
	n.Claim("Their error falls as the square of the interval: the slope", lab.Near(-2, 0.1), convexlab.Slope(errs.Series[1]))
	n.Claim("Multiple shooting's multipliers are minus the exact costate: the largest difference, over p(0)", lab.Below(0.01), apart/costate(0))
	n.Claim("Orthogonal collocation has the cost to seven places from 8 points: the error", lab.Below(1e-7), math.Abs(collocated.cost-least))
	return nil
}

func shootNetwork(ctx context.Context, n *lab.Notebook, device autograd.Device) error {
	const examples, iterations, exact = 8, 12, 1e-12
	model := models.MLP{Features: 16, Layers: 32, Width: 16, Classes: 2}
	network, err := lifted.NewTanhNetwork(device, model, 0)
	if err != nil {
		return err
	}
	shot, err := lifted.Shoot(ctx, network, convexlab.Normal(rand.New(rand.NewPCG(0, 0)), examples*model.Features, 1), iterations)
	if err != nil {
		return err
	}
	var steps []float64
	for i := range shot.Errors {
		steps = append(steps, float64(i))
	}
	n.Section("A network's forward pass", "Newton's method on the gaps between 32 tanh layers, from activations of zero. An iteration evaluates all layers at once.")
	n.Plot("network", plot.Chart{
		Title: "Multiple shooting through 32 layers", X: plot.Axis{Label: "Newton iteration"}, Y: convexlab.Log("largest element"),
		Series: []plot.Series{
			{Name: "distance from the forward pass", X: steps, Y: shot.Errors, Style: plot.DottedLine},
			{Name: "gap between layers", X: steps, Y: shot.Residuals, Style: plot.DottedLine, Color: 1},
		},
	})
	n.Result("network_iterations", slices.IndexFunc(shot.Errors, func(e float64) bool { return e < exact }))
	n.Claim("Multiple shooting recovers the forward pass of 32 layers in 12 iterations: the largest error", lab.Below(exact), shot.Errors[iterations])
	return nil
}
