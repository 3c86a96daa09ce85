package reddi_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/labs/lab"
	"thalweg/labs/reddi"
)

func Example() {
	out, err := os.MkdirTemp("", "reddi")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	outcome, err := lab.Run(context.Background(), "reddi", "", &reddi.Lab{C: new(4.0)}, lab.Options{Out: out}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome.Claims[0].Claim, outcome.Claims[0].Holds)
	// Output: Theorem 1: Adam ends at +1, the worst point true
}
