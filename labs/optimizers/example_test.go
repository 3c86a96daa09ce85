package optimizers_test

import (
	"context"
	"fmt"
	"log"

	"thalweg/labs/lab"
	"thalweg/labs/optimizers"
)

func Example() {
	var l optimizers.Lab
	l.Model, l.Set = "tinystories-1m", []string{"tokens=5M"}
	outcome, err := lab.Run(context.Background(), "optimizers", "", &l, lab.Options{Seeds: new(3)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
