package lifted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"thalweg/data"
	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/optimizers/lifted"
	"thalweg/optimizers/saddle"
)

// Lab holds the flags.
type Lab struct {
	Data     string   `placeholder:"NAME|PATH" help:"Labelled images or rows with a held-out split; mnist by default, and demo if quick."`
	Examples *int     `placeholder:"N" help:"Train on so many examples, drawn at random; 10000 by default."`
	Epochs   *int     `placeholder:"N" help:"Passes over them; 8 by default."`
	Floor    *float64 `placeholder:"SHARE" help:"The accuracy that each method is claimed to pass; 0.9 by default, which suits MNIST."`
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error {
	if l.Examples != nil && *l.Examples < 1 || l.Epochs != nil && (*l.Epochs < 1 || *l.Epochs > 10_000) {
		return usage.Errorf("give --examples of at least 1, and --epochs from 1 to 10000")
	}
	if l.Floor != nil && !(0 <= *l.Floor && *l.Floor < 1) {
		return usage.Errorf("--floor is %v: give a share from 0 to below 1", *l.Floor)
	}
	return nil
}

// variant is a method with its choices.
type variant struct {
	name     string
	method   lifted.Method
	saddle   saddle.Method
	undamped bool
}

func (v variant) settings(layers int) lifted.Settings {
	s := lifted.Defaults(v.method, layers)
	if s.Saddle = v.saddle; v.undamped {
		s.Penalty = 0
	}
	return s
}

func (v variant) rate() float64 {
	switch {
	case v.method.Solves():
		return 1
	case v.method == lifted.Frozen: // Its features stay small, and the usual rate would sell it short.
		return 0.1
	}
	return 0.003
}

// promised is false for the baselines, and for the methods that are known to fall short.
func (v variant) promised() bool {
	return !v.undamped && !slices.Contains([]lifted.Method{lifted.Collocation, lifted.Frozen, lifted.Backprop}, v.method)
}

// variants has the two baselines first.
func variants(quick bool) []variant {
	all := []variant{{name: "backprop", method: lifted.Backprop}, {name: "frozen", method: lifted.Frozen}}
	for _, m := range lifted.Methods() {
		if m != lifted.Lagrangian && m != lifted.Backprop && m != lifted.Frozen {
			all = append(all, variant{name: string(m), method: m})
		}
	}
	for _, play := range saddle.Methods() {
		if !quick || play == saddle.Optimistic {
			all = append(all, variant{name: "lagrangian, " + string(play), method: lifted.Lagrangian, saddle: play})
		}
	}
	if quick {
		return all
	}
	return append(all, variant{"lagrangian, undamped", lifted.Lagrangian, saddle.Simultaneous, true})
}

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) (err error) {
	if err := costates(ctx, n); err != nil {
		return err
	}
	name, examples, epochs, floor := "mnist", 10_000, 8, 0.9
	wide, deep := shape{key: "wide", layers: 2, width: 100}, shape{key: "deep", layers: 6, width: 16, tanh: true}
	if n.Quick {
		name, examples, epochs, floor = data.Demo, 2000, 8, 0.7
		wide.width, deep.layers, deep.width = 16, 3, 8
	}
	set, err := data.OpenExamples(ctx, data.ExampleOptions{Data: cmp.Or(l.Data, name), Takes: data.Table, Task: data.Classify, Log: n.Log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, set.Close()) }()
	c, err := newCourse(set, *cmp.Or(l.Examples, &examples), *cmp.Or(l.Epochs, &epochs))
	if err != nil {
		return err
	}
	results, err := c.compare(ctx, n, wide)
	if err != nil {
		return err
	}
	lowest, widest := 1.0, 0.0
	for i, v := range variants(n.Quick) {
		if v.promised() {
			lowest, widest = min(lowest, float64(results[i].Accuracy)), max(widest, float64(slices.Max(results[i].Angles[:wide.layers])))
		}
	}
	const which = "With two hidden layers, every method but collocation and undamped descent-ascent "
	n.Claim(which+"learns well: the lowest held-out accuracy", lab.Above(*cmp.Or(l.Floor, &floor)), lowest)
	n.Claim(which+"beats frozen hidden layers: the least margin", lab.Above(0.05), lowest-float64(results[1].Accuracy))
	n.Claim(which+"leads each hidden layer downhill: the widest mean angle to the gradient, in degrees", lab.Below(90), widest)
	_, err = c.compare(ctx, n, deep)
	return err
}

// compare trains a network by each variant, and writes a section on them.
func (c *course) compare(ctx context.Context, n *lab.Notebook, s shape) (results []result, err error) {
	table := page.Table{Header: []string{"Method", "Accuracy", "Seconds", "Residual", "Angles, from the first layer to the last"}}
	accuracies := plot.Chart{Title: "Held-out accuracy: " + s.String(), X: plot.Axis{Label: "accuracy"}}
	angles := plot.Chart{
		Title: "Angle to the gradient: " + s.String(), X: plot.Axis{Label: "layer"}, Y: plot.Axis{Label: "degrees"},
		Marks: []plot.Mark{{Label: "no descent", At: 90, Level: true, Color: plot.Alarm}},
	}
	byName := map[string]result{}
	for i, v := range variants(n.Quick) {
		r, err := c.repeat(ctx, s, v, n.Seeds(1))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
		n.Console.Printf("%s, %s: %.1f%% in %.1f s", s, v.name, 100*r.Accuracy, r.Seconds)
		results, byName[v.name] = append(results, r), r

		line := plot.Series{Name: v.name, X: counting(1, len(r.Angles)), Style: plot.DottedLine, Color: plot.Color(len(angles.Series))}
		var degrees []string
		for _, angle := range r.Angles {
			line.Y, degrees = append(line.Y, float64(angle)), append(degrees, strings.Replace(fmt.Sprintf("%.0f", angle), "NaN", "none", 1))
		}
		if v.promised() && (v.saddle == "" || v.saddle == saddle.Optimistic) || v.method == lifted.Collocation {
			angles.Series = append(angles.Series, line)
		}
		accuracies.Y.Names = append(accuracies.Y.Names, v.name)
		accuracies.Series = append(accuracies.Series, plot.Series{X: []float64{float64(r.Accuracy)}, Y: []float64{float64(i)}, Style: plot.Dots})
		table.Rows = append(table.Rows, page.Cells(
			v.name, fmt.Sprintf("%.1f%%", 100*r.Accuracy), fmt.Sprintf("%.2f", r.Seconds), plot.Number(float64(r.Residual), 2), strings.Join(degrees, " ")))
	}
	n.Result(s.key, byName)
	n.Section(s.String(), fmt.Sprintf("%d steps of %d examples on one thread. The residual is the mean over the last epoch, and the angles over the run.", c.steps(), c.batch))
	n.Table(table)
	n.Plot(s.key+"-accuracy", accuracies)
	n.Plot(s.key+"-angles", angles)
	return results, nil
}
