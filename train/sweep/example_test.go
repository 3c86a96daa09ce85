package sweep_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/train/sweep"
	"thalweg/train/sweep/search"
)

func Example() {
	out, err := os.MkdirTemp("", "sweep")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	spec := sweep.Spec{
		Seeds: []int{0, 1},
		Base:  sweep.Values{"model": "tanh-net", "steps": 20},
		Space: sweep.Space{"lr": search.Choice(0.003, 0.3, 30)},
	}
	results, err := sweep.Run(context.Background(), spec, sweep.Options{Out: out})
	if err != nil {
		log.Fatal(err)
	}
	for _, trial := range results.Trials {
		fmt.Println(trial.Settings.Float("lr"), trial.Status)
	}
	fmt.Println(results.Command(results.Trials[0]))
	// Output:
	// 0.3 finished
	// 0.003 finished
	// 30 diverged
	// train --model tanh-net --holdout 0.1 --lr 0.3 --steps 20 --seed 0
}
