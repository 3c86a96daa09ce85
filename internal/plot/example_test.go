package plot_test

import (
	"log"
	"os"

	"thalweg/internal/plot"
)

func Example() {
	seeds := [][]float64{{4, 2}, {6, 1}}
	chart := plot.Chart{
		Title: "Loss", X: plot.Axis{Label: "step"}, Y: plot.Axis{Label: "loss", Scale: plot.Auto},
		Series: []plot.Series{plot.Spread("Adam", 0, []float64{0, 100}, seeds)},
	}
	if err := chart.CSV(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// series,step,loss,low,high
	// Adam,0,5,4,6
	// Adam,100,1.5,1,2
}
