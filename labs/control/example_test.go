package control_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/labs/control"
	"thalweg/labs/lab"
)

func Example() {
	outcome, err := lab.Run(context.Background(), "control", "", &control.Lab{}, lab.Options{Quick: true, Out: "runs/control"}, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
