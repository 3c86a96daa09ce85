package gan_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/labs/gan"
	"thalweg/labs/lab"
)

func Example() {
	outcome, err := lab.Run(context.Background(), "gan", "", &gan.Lab{}, lab.Options{Quick: true, Out: "runs/gan"}, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
