package duality

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"thalweg/data"
	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/optimizers/convex"
)

// svm is the mean hinge loss with an L2 penalty, on a table.
type svm struct {
	convex.Linear
	name string
}

func openSVM(ctx context.Context, n *lab.Notebook, name string) (svm, error) {
	set, err := data.OpenExamples(ctx, data.ExampleOptions{Data: cmp.Or(name, data.Demo), Takes: data.Table, Task: data.Classify})
	if err != nil {
		return svm{}, err
	}
	defer set.Close()
	if set.Kind != data.Table || len(set.Classes) != 2 {
		return svm{}, usage.Errorf("--data: the SVM needs a table with two classes, and %s is %s with %d", set.Name, set.Kind, len(set.Classes))
	}
	n.Console.Printf("%s", set.Describe())
	machine := svm{convex.Linear{X: set.Train.Matrix(), Loss: convex.Hinge, L2: 0.01}, set.Name}
	for _, label := range set.Train.Labels() {
		machine.Y = append(machine.Y, float64(2*label-1))
	}
	return machine, nil
}

func (m svm) study(ctx context.Context, n *lab.Notebook) error {
	fit, err := convex.Fit(ctx, m.Linear, convex.Options{Tol: 1e-9})
	if err != nil {
		return err
	}
	n.Section("A support vector machine", fmt.Sprintf("The mean hinge loss plus %g |w|²/2 on %s, solved in the dual.", m.L2, m.name))
	gaps := plot.Series{Name: "primal - dual"}
	for _, p := range fit.Trace {
		gaps.X, gaps.Y = append(gaps.X, float64(p.Iteration)), append(gaps.Y, p.Gap)
	}
	n.Plot("svm", plot.Chart{Title: "The SVM's duality gap", X: plot.Axis{Label: "iteration"}, Y: plot.Axis{Label: "gap", Scale: plot.Log}, Series: []plot.Series{gaps}})

	// Both values are computed anew, and not taken from the solver.
	rows, combination := float64(len(m.Y)), make([]float64, m.X.Cols)
	var hinge, idle, support float64
	for i, score := range fit.Predict(m.X) {
		margin, alpha := m.Y[i]*score, min(max(fit.Dual[i], 0), 1)
		hinge, idle = hinge+max(0, 1-margin), max(idle, alpha*(margin-1))
		if alpha > 0 {
			support++
		}
		columns, values := m.X.Row(i)
		for j, v := range values {
			if m.X.Sparse() {
				j = int(columns[j])
			}
			combination[j] += alpha * m.Y[i] * v / rows
		}
	}
	primal := hinge/rows + m.L2/2*floats.Dot(fit.Weights, fit.Weights)
	dual := floats.Sum(fit.Dual)/rows - floats.Dot(combination, combination)/(2*m.L2)
	n.Result("svm", map[string]float64{"primal": primal, "dual": dual, "rows": rows, "support_vectors": support})
	n.Claim("The SVM has no duality gap: its primal value minus its dual value", lab.Between(-1e-12, 1e-8), primal-dual)
	n.Claim("A row beyond the margin has no multiplier: the largest product of multiplier and room", lab.Below(1e-4), idle)
	return nil
}
