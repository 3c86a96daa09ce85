package search_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"thalweg/train/sweep/search"
)

func ExampleMinimize() {
	space := search.Space{"rate": search.LogRange(1e-5, 1), "shape": search.Choice("flat", "cosine")}
	outcomes, err := search.Minimize(context.Background(), search.Bayes{Trials: 20}, space, func(job search.Job) (float64, error) {
		loss := math.Pow(math.Log10(job.Point.Float("rate"))+3, 2)
		if job.Point["shape"] == "flat" {
			loss++
		}
		return loss, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	best := search.Best(outcomes).Point
	fmt.Printf("%s at %.3f\n", best["shape"], best.Float("rate"))
	// Output: cosine at 0.001
}

func ExampleHyperband_Brackets() {
	for _, b := range (search.Hyperband{Rungs: search.Rungs{Min: 1, Max: 81, Factor: 3}}).Brackets() {
		fmt.Println(b.Trials, "get", b.Budgets)
	}
	// Output:
	// [81 27 9 3 1] get [1 3 9 27 81]
	// [34 11 3 1] get [3 9 27 81]
	// [15 5 1] get [9 27 81]
	// [8 2] get [27 81]
	// [5] get [81]
}
