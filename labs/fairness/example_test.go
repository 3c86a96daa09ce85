package fairness_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/labs/fairness"
	"thalweg/labs/lab"
)

func Example() {
	outcome, err := lab.Run(context.Background(), "fairness", "", &fairness.Lab{}, lab.Options{Quick: true, Out: "runs/fairness"}, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
