package adversarial

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/data"
	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/schedules"
	"thalweg/train"
)

// Lab holds the flags.
type Lab struct {
	Data   string   `placeholder:"NAME|PATH" help:"Images or a table, with held-out examples; mnist by default."`
	Radius *float64 `placeholder:"X" help:"The most by which an input may change: 0.1 by default for images, whose scale is 0 to 1, and 0.3 for a table."`
	Steps  *int     `placeholder:"N" help:"Steps of training; 1,000 by default."`
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error {
	if l.Radius != nil && !(0 < *l.Radius && *l.Radius <= 1e6) {
		return usage.Errorf("--radius is %v: give a number above 0, and up to 1e6", *l.Radius)
	}
	if l.Steps != nil && *l.Steps < 1 {
		return usage.Errorf("--steps is %d: give 1 or more", *l.Steps)
	}
	return nil
}

const (
	batch, width = 128, 100
	judged       = 2000 // held-out examples, at most
	// The steps of an attack: in training, in judging, and to see whether more would matter.
	trainingSteps, judgingSteps, longSteps = 7, 20, 100
)

// reaches are the radii of judging, as multiples of that of training.
var reaches = []float64{0, 0.5, 1, 1.5}

const clean, robust = 0, 2 // places in reaches

type experiment struct {
	set    *data.Dataset
	radius float64
	steps  int
}

// outcome has accuracies, for each seed.
type outcome struct {
	// ByReach is under the judging attack, at each of the reaches.
	ByReach [][]float64 `json:"by_radius"`
	OneStep []float64   `json:"one_step"`
	Long    []float64   `json:"long_attack"`
}

func (o outcome) at(reach int) float64 {
	sum := 0.0
	for _, accuracies := range o.ByReach {
		sum += accuracies[reach]
	}
	return sum / float64(len(o.ByReach))
}

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	source, steps, seeds := "mnist", 1000, n.Seeds(3)
	if n.Quick {
		source, steps, seeds = data.Demo, 300, n.Seeds(1)
	}
	set, err := data.OpenExamples(ctx, data.ExampleOptions{Data: cmp.Or(l.Data, source), Takes: data.Table, Task: data.Classify, Log: n.Log})
	if err != nil {
		return err
	}
	defer set.Close()
	if set.Val == nil {
		return usage.Errorf("%s holds nothing out: give a folder with a test file", set.Name)
	}
	radius := 0.3
	if set.Kind == data.Images {
		radius = 0.1
	}
	e := experiment{set, *cmp.Or(l.Radius, &radius), *cmp.Or(l.Steps, &steps)}
	var plain, hardened outcome
	for seed := range seeds {
		n.Console.Printf("seed %d", seed)
		if err := e.run(ctx, uint64(seed), 0, &plain); err != nil {
			return err
		}
		if err := e.run(ctx, uint64(seed), trainingSteps, &hardened); err != nil {
			return err
		}
	}
	e.write(n, plain, hardened)

	n.Claim("The attack takes much of a plainly trained network's accuracy: clean minus robust", lab.Above(0.25), plain.at(clean)-plain.at(robust))
	gain := 0.3
	if set.Kind != data.Images { // A table's examples lie too near the boundary for more.
		gain = 0.02
	}
	n.Claim("Adversarial training wins some back: the gain in robust accuracy", lab.Above(gain), hardened.at(robust)-plain.at(robust))
	n.Claim("It does not just hide from the attack: what five times the steps take more", lab.Below(0.02), hardened.at(robust)-stat.Mean(hardened.Long, nil))
	return nil
}

// run trains against an attack of so many steps, and adds to an outcome.
func (e experiment) run(ctx context.Context, seed uint64, attackSteps int, o *outcome) error {
	set, err := cpu.Best()
	if err != nil {
		return err
	}
	device, err := cpu.Open(cpu.Options{InstructionSet: set, Precision: autograd.F32, Threads: runtime.GOMAXPROCS(0)})
	if err != nil {
		return err
	}
	defer device.Close()
	network, err := train.NewNetwork(device, models.MLP{Features: e.set.Features(), Layers: 2, Width: width, Classes: len(e.set.Classes)})
	if err != nil {
		return err
	}
	a, err := newAttack(network, e.set.Encoding, min(batch, e.set.Train.Len()))
	if err != nil {
		return err
	}
	if err := e.train(ctx, network, a, seed, strength{e.radius, attackSteps}); err != nil {
		return err
	}

	count := min(judged, e.set.Val.Len())
	examples, err := e.set.Val.Batches(count, 0, false)
	accuracy := func(reach float64, steps int) (share float64) {
		if err == nil {
			share, err = a.accuracy(ctx, examples.At(0), count, strength{reach * e.radius, steps})
		}
		return share
	}
	byReach := []float64{accuracy(0, 0)}
	for _, reach := range reaches[1:] {
		byReach = append(byReach, accuracy(reach, judgingSteps))
	}
	o.ByReach, o.OneStep, o.Long = append(o.ByReach, byReach), append(o.OneStep, accuracy(1, 1)), append(o.Long, accuracy(1, longSteps))
	return err
}

// train descends at the attacked inputs. By Danskin's theorem, that descends the worst loss.
func (e experiment) train(ctx context.Context, network *train.Network, a *attack, seed uint64, s strength) error {
	size, random := a.clean.Value().Dim(0), rand.New(rand.NewPCG(seed, 1))
	order, err := e.set.Train.Batches(size, seed, false)
	if err != nil {
		return err
	}
	fill := func(step, _ int, inputs []*tensor.Dense) error {
		if data.Fill(order.At(step), 0, inputs[0].Float32s(), inputs[1].Int32s()); s.steps == 0 {
			return nil
		}
		return cmp.Or(a.run(inputs[0], inputs[1], s, random), a.device.Read(a.attacked, 0, inputs[0]))
	}
	adam := optimizers.Settings{Rule: optimizers.Adam{Beta1: 0.9, Beta2: 0.999, Eps: 1e-8}}
	learner, err := train.NewLearner(network, train.Batches{Size: size, Micro: size, Fill: fill}, adam)
	if err = cmp.Or(err, network.Initialize(seed)); err != nil {
		return err
	}
	schedule := schedules.Schedule{Shape: schedules.Cosine, Peak: 3e-3, Warmup: e.steps / 20, Steps: e.steps}
	loop := train.Loop{Stepper: learner, Rate: schedule.Rate}
	return loop.Run(ctx, e.steps)
}

func (e experiment) write(n *lab.Notebook, plain, hardened outcome) {
	n.Section("An MLP on "+e.set.Name, fmt.Sprintf(
		"An attack may change every input by %v. An example counts as right if it is so both clean and attacked. Figures are means over the seeds, on %d held-out examples.",
		e.radius, min(judged, e.set.Val.Len())))
	var radii []float64
	for _, reach := range reaches {
		radii = append(radii, reach*e.radius)
	}
	table := page.Table{Header: []string{"Training", "Clean", "1 step", fmt.Sprint(judgingSteps, " steps"), fmt.Sprint(longSteps, " steps")}}
	chart := plot.Chart{
		Title: "Accuracy under attack: " + filepath.Base(e.set.Name), X: plot.Axis{Label: "radius of the attack"}, Y: plot.Axis{Label: "accuracy", Min: new(0.0), Max: new(1.0)},
		Note: "A band runs from the worst seed to the best.", Marks: []plot.Mark{{Label: "trained for", At: e.radius, Color: plot.Gray}},
	}
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	for i, o := range []outcome{plain, hardened} {
		name := []string{"plain", "adversarial"}[i]
		table.Rows = append(table.Rows, page.Cells(name, percent(o.at(clean)), percent(stat.Mean(o.OneStep, nil)), percent(o.at(robust)), percent(stat.Mean(o.Long, nil))))
		chart.Series = append(chart.Series, plot.Spread(name, plot.Color(i), radii, o.ByReach))
		n.Result(name, map[string]any{"clean_accuracy": o.at(clean), "robust_accuracy": o.at(robust), "radii": radii, "seeds": o})
	}
	n.Table(table)
	n.Plot("accuracy", chart)
}
