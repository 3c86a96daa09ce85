package lab_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/internal/plot"
	"thalweg/labs/lab"
	"thalweg/optimizers"
)

// descent is a whole lab, with one flag.
type descent struct {
	Rate float64 `default:"0.25" help:"The step size."`
}

func (d *descent) Validate() error { return optimizers.NonNegative("--rate", d.Rate) }

func (d *descent) Perform(_ context.Context, n *lab.Notebook) error {
	path := plot.Series{Name: "x"}
	for step, x := 0.0, 1.0; step < 20; step, x = step+1, x-d.Rate*x {
		path.X, path.Y = append(path.X, step), append(path.Y, x)
	}
	n.Claim("On x²/2, a step shrinks x by 1 - rate", lab.Near(1-d.Rate, 0.01), path.Y[19]/path.Y[18])
	n.Result("x", path.Y[19])
	n.Plot("path", plot.Chart{Title: "Descent", Y: plot.Axis{Scale: plot.Log}, Series: []plot.Series{path}})
	return nil
}

func Example() {
	out, err := os.MkdirTemp("", "lab")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	outcome, err := lab.Run(context.Background(), "descent", "Descent converges linearly.", &descent{Rate: 0.25}, lab.Options{Out: out}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n%v\n", outcome.Claims[0], outcome.Files)
	// Output:
	// {Claim:On x²/2, a step shrinks x by 1 - rate Expected:0.75, within 1% Measured:0.75 Holds:true}
	// [path.csv path.pdf path.png report.html]
}
