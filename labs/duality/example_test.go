package duality_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/labs/duality"
	"thalweg/labs/lab"
)

func Example() {
	outcome, err := lab.Run(context.Background(), "duality", "", &duality.Lab{}, lab.Options{Quick: true, Out: "runs/duality"}, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
