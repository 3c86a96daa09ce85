package lifted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/optimizers/lifted"
	"thalweg/schedules"
	"thalweg/train/run"
)

// shape is a network's hidden layers.
type shape struct {
	key           string
	layers, width int
	tanh          bool
}

func (s shape) String() string {
	if s.tanh {
		return fmt.Sprintf("%d layers of %d tanh units", s.layers, s.width)
	}
	return fmt.Sprintf("%d layers of %d ReLUs", s.layers, s.width)
}

// course is the examples that every method learns from, and for how long.
type course struct {
	set                     *data.Dataset
	rows                    []float32
	labels                  []int32
	features, batch, epochs int
}

func newCourse(set *data.Dataset, examples, epochs int) (*course, error) {
	if set.Val == nil {
		return nil, usage.Errorf("%s has no held-out split to judge on: give a folder with a training and a test file", set.Name)
	}
	examples = min(examples, set.Train.Len())
	c := &course{set: set, labels: make([]int32, examples), features: autograd.Shape(set.Shape).Size(), batch: min(128, examples), epochs: epochs}
	drawn, err := set.Train.Batches(examples, 0, false)
	if err != nil {
		return nil, err
	}
	c.rows = make([]float32, examples*c.features)
	data.Fill(drawn.At(0), 0, c.rows, c.labels)
	return c, nil
}

func (c *course) perEpoch() int { return len(c.labels) / c.batch }
func (c *course) steps() int    { return c.epochs * c.perEpoch() }

func (c *course) batches(seed uint64) lifted.Batches {
	var order []int
	shuffled := -1
	return lifted.Batches{Size: c.batch, Fill: func(step int, inputs []*tensor.Dense) error {
		if epoch := step / c.perEpoch(); epoch != shuffled {
			order, shuffled = rand.New(rand.NewPCG(seed, uint64(epoch))).Perm(len(c.labels)), epoch
		}
		rows, labels := inputs[0].Float32s(), inputs[1].Int32s()
		for i, example := range order[step%c.perEpoch()*c.batch:][:c.batch] {
			labels[i] = c.labels[example]
			copy(rows[i*c.features:], c.rows[example*c.features:][:c.features])
		}
		return nil
	}}
}

// result is what a method achieved, as the mean over the seeds.
type result struct {
	Accuracy run.Float   `json:"accuracy"`
	Seconds  run.Float   `json:"seconds"`
	Residual run.Float   `json:"residual"`
	Angles   []run.Float `json:"angles"`
}

func (c *course) repeat(ctx context.Context, s shape, v variant, seeds int) (mean result, err error) {
	mean.Angles = make([]run.Float, s.layers+1)
	for seed := range uint64(seeds) {
		if err := c.teach(ctx, s, v, seed, &mean, 1/float64(seeds)); err != nil {
			return mean, err
		}
	}
	return mean, nil
}

// teach trains one network, and adds a share of its result to the mean.
func (c *course) teach(ctx context.Context, s shape, v variant, seed uint64, mean *result, share float64) (err error) {
	instructions, err := cpu.Best()
	if err != nil {
		return err
	}
	device, err := cpu.Open(cpu.Options{InstructionSet: instructions, Precision: autograd.F32, Threads: 1})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Close()) }()
	build := lifted.NewNetwork
	if s.tanh {
		build = lifted.NewTanhNetwork
	}
	network, err := build(device, models.MLP{Features: c.features, Layers: s.layers, Width: s.width, Classes: len(c.set.Classes)}, seed)
	if err != nil {
		return err
	}
	settings, steps := v.settings(s.layers), c.steps()
	settings.Steps, settings.Seed = steps, seed
	trainer, err := lifted.New(network, c.batches(seed), settings)
	if err != nil {
		return err
	}
	schedule := schedules.Schedule{Shape: schedules.Cosine, Peak: v.rate(), Floor: v.rate() / 10, Warmup: steps / 20, Steps: steps}
	between := max(steps/20, 1) // steps from one look at the angles to the next
	for step := range steps {
		start := time.Now()
		_, norm, err := trainer.Measure(ctx, step)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		} else if math.IsNaN(norm * 0) {
			mean.Residual = run.Float(math.NaN())
			break // It has diverged, and is judged as it stands.
		}
		if step >= steps-c.perEpoch() {
			mean.Residual += run.Float(share * trainer.Residual() / float64(c.perEpoch()))
		}
		if (step+1)%between == 0 {
			looking := time.Now()
			angles, err := trainer.Angles()
			if err != nil {
				return err
			}
			for i, angle := range angles {
				mean.Angles[i] += run.Float(share * angle / float64(steps/between))
			}
			start = start.Add(time.Since(looking))
		}
		if err := trainer.Update(step, schedule.Rate(step)); err != nil {
			return err
		}
		mean.Seconds += run.Float(share * time.Since(start).Seconds())
	}
	accuracy, err := c.accuracy(network)
	mean.Accuracy += run.Float(share * accuracy)
	return err
}

// accuracy is that of a plain forward pass on the held-out split.
func (c *course) accuracy(n lifted.Network) (float64, error) {
	const size = 500
	rows, logits := autograd.NewVariable("rows", autograd.Float, size, c.features), autograd.NewVariable("logits", autograd.Float, size, n.Model.Classes)
	forward, err := n.Device.Compile(logits.Value().Assign(n.Logits(rows.Value())))
	if err != nil {
		return 0, err
	}
	correct, inputs, labels := 0, make([]float32, size*c.features), make([]int32, size)
	for first := 0; first < c.set.Val.Len(); first += size {
		data.Fill(c.set.Val.InOrder(), first, inputs, labels) // No class matches the padding's label.
		if err := cmp.Or(n.Device.Write(rows, 0, tensor.New(tensor.WithBacking(inputs))), forward.Run()); err != nil {
			return 0, err
		}
		scores, err := autograd.ReadFloats(n.Device, logits)
		if err != nil {
			return 0, err
		}
		for i, row := range slices.Collect(slices.Chunk(scores, n.Model.Classes)) {
			if floats.MaxIdx(row) == int(labels[i]) {
				correct++
			}
		}
	}
	return float64(correct) / float64(c.set.Val.Len()), nil
}
