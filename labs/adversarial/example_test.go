package adversarial_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/labs/adversarial"
	"thalweg/labs/lab"
)

func Example() {
	outcome, err := lab.Run(context.Background(), "adversarial", "", &adversarial.Lab{}, lab.Options{Quick: true, Out: "runs/adversarial"}, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
