package run_test

import (
	"fmt"
	"log"
	"log/slog"
	"os"

	"gorgonia.org/tensor"

	"thalweg/train/run"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Gradient descent on x²/2, stopped after two steps and continued.
func Example() {
	dir, err := os.MkdirTemp("", "run")
	check(err)
	defer os.RemoveAll(dir)

	type settings struct {
		Rate      float64 `toml:"lr"`
		StopAfter int     `toml:"stop-after"`
	}
	train := func(s settings) {
		w, err := run.Start(dir, s, slog.Default(), "stop-after")
		check(err)
		defer func() { check(w.Close()) }()

		x, step := []float64{8}, 0
		weights := tensor.New(tensor.WithBacking(x))
		if from := w.From(); from != nil {
			step = from.Step
			check(from.Weights.ReadInto("x", weights))
		}
		check(w.Begin())

		for ; ; step++ {
			check(w.Log(step, run.Metric{Name: "loss", Value: x[0] * x[0] / 2}))
			if step == s.StopAfter {
				break
			}
			x[0] -= s.Rate * x[0]
		}
		check(w.Save(run.Snapshot{Step: step, Weights: []run.Tensor{run.InMemory("x", weights)}}))
	}
	train(settings{Rate: 0.5, StopAfter: 2})
	train(settings{Rate: 0.5, StopAfter: 4})

	folder, err := run.Open(dir, slog.Default())
	check(err)
	rows, err := folder.Rows()
	check(err)
	for _, row := range rows {
		fmt.Println(row.Step, row.Metrics["loss"])
	}
	// Output:
	// 0 32
	// 1 8
	// 2 2
	// 3 0.5
	// 4 0.125
}
