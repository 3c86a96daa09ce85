package games_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/labs/games"
	"thalweg/labs/lab"
)

func Example() {
	out, err := os.MkdirTemp("", "games")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	outcome, err := lab.Run(context.Background(), "games", "", &games.Lab{Rate: new(0.5)}, lab.Options{Quick: true, Out: out}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", outcome.Results["growth"].([]map[string]float64)[1]["extragradient"])
	// Output: 0.8125
}
