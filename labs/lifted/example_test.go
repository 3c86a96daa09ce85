package lifted_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/labs/lab"
	"thalweg/labs/lifted"
)

func Example() {
	outcome, err := lab.Run(context.Background(), "lifted", "", &lifted.Lab{}, lab.Options{Quick: true, Out: "runs/lifted"}, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
