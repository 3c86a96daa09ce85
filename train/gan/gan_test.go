package gan_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
	"thalweg/train/gan"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func network(device autograd.Device, model models.GAN) gan.Network {
	layout := must(autograd.NewLayout(model.Parameters()))
	n := gan.Network{Device: device, Model: model, Layout: layout, Weights: layout.NewVariable("weights")}
	for _, slot := range layout.Slots() {
		weights := tensor.New(tensor.WithBacking(make([]float32, slot.Shape.Size())))
		model.Initialize(slot.Parameter, 0, weights)
		check(device.Write(n.Weights, slot.Offset, weights))
	}
	return n
}

func open() autograd.Device {
	return must(cpu.Open(cpu.Options{InstructionSet: must(cpu.Best()), Precision: autograd.F32, Threads: 1}))
}

// aroundThree fills rows with numbers from 2 to 4.
func aroundThree(step int, rows *tensor.Dense) error {
	var source rand.PCG
	source.Seed(uint64(step), 1)
	for i := range rows.Size() {
		rows.SetF32(i, 2+float32(source.Uint64()>>40)/(1<<23))
	}
	return nil
}

func Example() {
	ctx, device := context.Background(), open()
	defer device.Close()
	n := network(device, models.GAN{Features: 1, Layers: 1, Width: 16})
	trainer := must(gan.NewTrainer(n, gan.Settings{
		Saddle: saddle.Settings{Method: saddle.Extragradient, Average: 0.99},
		Rule:   optimizers.Adam{Beta1: 0.5, Beta2: 0.99, Eps: 1e-8}, Batch: 64, Fill: aroundThree,
	}))
	for step := range 600 {
		_, _, err := trainer.Measure(ctx, step)
		check(err)
		check(trainer.Update(step, 5e-3))
	}
	rows := slices.Concat(must(must(gan.NewSampler(n)).Rows(ctx, 1001, 0))...)
	slices.Sort(rows)
	fmt.Printf("median %.0f\n", rows[500])
	// Output: median 3
}

func TestStepsAllocateNothing(t *testing.T) {
	device, ctx := open(), t.Context()
	defer device.Close()
	trainer := must(gan.NewTrainer(network(device, models.GAN{Features: 2, Layers: 2, Width: 8}), gan.Settings{
		Saddle: saddle.Settings{Method: saddle.Alternating}, Batch: 4, Fill: aroundThree,
	}))
	if n := testing.AllocsPerRun(3, func() {
		_, _, err := trainer.Measure(ctx, 0)
		check(err)
		check(trainer.Update(0, 0.1))
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestEnergyDistance(t *testing.T) {
	// Between the two: 0, 10, 5 and 5. Within each: 5, and 10.
	reference.Close(t, "by hand", gan.EnergyDistance([][]float64{{0, 0}, {3, 4}}, [][]float64{{0, 0}, {6, 8}}), 2*5-5-10, 1e-15)
	random := rand.New(rand.NewPCG(1, 2))
	normal := func(mean float64) (rows [][]float64) {
		for range 1000 {
			rows = append(rows, []float64{mean + random.NormFloat64()})
		}
		return rows
	}
	reference.Close(t, "one distribution", gan.EnergyDistance(normal(0), normal(0)), 0, 0.005)
	reference.Close(t, "far apart", gan.EnergyDistance(normal(0), normal(10)), 20-4/math.Sqrt(math.Pi), 0.01)
}

func TestCoverageNeedsAShareOfTheRows(t *testing.T) {
	rows := slices.Concat(slices.Repeat([][]float64{{0, 0.29}}, 15), slices.Repeat([][]float64{{1, 0.31}}, 4), [][]float64{{1, 0}})
	if modes, precision := gan.Coverage(rows, [][2]float64{{0, 0}, {1, 0}}, 0.1); modes != 1 || math.Abs(precision-0.8) > 1e-12 {
		t.Errorf("got %d modes and a precision of %v", modes, precision)
	}
}
