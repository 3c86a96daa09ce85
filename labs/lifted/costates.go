package lifted

import (
	"context"
	"errors"
	"math/rand/v2"

	"thalweg/internal/plot"
	"thalweg/labs/internal/convexlab"
	"thalweg/labs/lab"
	"thalweg/models"
	"thalweg/optimizers/lifted"
	"thalweg/optimizers/saddle"
)

// costates plays the game between activations and multipliers on a small network.
func costates(ctx context.Context, n *lab.Notebook) (err error) {
	// The penalty must outweigh the loss's curvature, which is not convex in the activations.
	const rounds, penalty = 4000, 10
	device, err := lab.OpenCPU()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Close()) }()
	model, labels := models.MLP{Features: 5, Layers: 3, Width: 8, Classes: 3}, []int32{0, 1, 2, 0, 1, 2}
	network, err := lifted.NewTanhNetwork(device, model, 0)
	if err != nil {
		return err
	}
	rows := convexlab.Normal(rand.New(rand.NewPCG(0, 0)), len(labels)*model.Features, 1)

	chart := plot.Chart{
		Title: "The multipliers' distance from minus the gradients", X: plot.Axis{Label: "round"},
		Y: plot.Axis{Label: "largest |multiplier + gradient|", Scale: plot.Log, Max: new(1e4)},
	}
	var ends []lifted.Costates
	for i, v := range []variant{
		{name: "extragradient, augmented", saddle: saddle.Extragradient}, {name: "optimistic, augmented", saddle: saddle.Optimistic},
		{name: "simultaneous, augmented", saddle: saddle.Simultaneous}, {name: "extragradient", saddle: saddle.Extragradient, undamped: true},
		{name: "simultaneous", saddle: saddle.Simultaneous, undamped: true},
	} {
		v.method = lifted.Lagrangian
		s := v.settings(model.Layers)
		s.Inner, s.Penalty = rounds, s.Penalty*penalty
		found, err := lifted.FindCostates(ctx, network, rows, labels, s)
		if err != nil {
			return err
		}
		ends, chart.Series = append(ends, found), append(chart.Series, plot.Series{Name: v.name, X: counting(1, rounds), Y: found.Distances, Color: plot.Color(i)})
	}
	n.Section("Costates", "With the weights held, activations and multipliers start at zero and play on the Lagrangian. The gradients only judge the result.")
	n.Plot("costates", chart)
	settled, undamped := ends[0], ends[len(ends)-1].Distances
	n.Claim("The stationary point is feasible: the residual", lab.Below(1e-10), settled.Residual)
	n.Claim("There the multipliers equal minus backpropagation's gradients: the largest difference", lab.Below(1e-10), settled.Distances[rounds-1])
	n.Claim("Undamped descent-ascent spirals away: the growth of that difference in 200 rounds", lab.Above(10), undamped[199]/undamped[0])
	return nil
}

// counting is count whole numbers, from the first on.
func counting(first, count int) []float64 {
	numbers := make([]float64, count)
	for i := range numbers {
		numbers[i] = float64(first + i)
	}
	return numbers
}
