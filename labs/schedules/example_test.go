package schedules_test

import (
	"context"
	"fmt"
	"log"

	"thalweg/labs/lab"
	"thalweg/labs/schedules"
)

func Example() {
	var l schedules.Lab
	l.Model, l.Set = "tinystories-1m", []string{"tokens=5M"}
	outcome, err := lab.Run(context.Background(), "schedules", "", &l, lab.Options{Seeds: new(3)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
