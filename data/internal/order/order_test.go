package order

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func epoch(e Epochs, n int64) []int64 {
	items := make([]int64, e.Items)
	for i := range items {
		items[i], _ = e.At(n*e.Items + int64(i))
	}
	return items
}

func TestEachEpochHoldsEachItemOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := Epochs{rapid.Int64Range(1, 3000).Draw(t, "items"), rapid.Uint64().Draw(t, "seed")}
		items := epoch(e, rapid.Int64Range(0, 1<<40).Draw(t, "epoch"))
		slices.Sort(items)
		for i, item := range items {
			if item != int64(i) {
				t.Fatalf("item %d is missing", i)
			}
		}
	})
}

func TestEveryItemIsEquallyLikelyEverywhere(t *testing.T) {
	const n, epochs = 10, 20000
	var counts [n][n]float64
	for i := range int64(epochs) {
		for position, item := range epoch(Epochs{n, uint64(i % 100)}, i/100) {
			counts[position][item]++
		}
	}
	chiSquare := 0.0
	for _, row := range counts {
		for _, count := range row {
			chiSquare += (count - epochs/n) * (count - epochs/n) / (epochs / n)
		}
	}
	if chiSquare > 150 { // a fair shuffle gives 90, give or take 14
		t.Errorf("chi-square %.0f", chiSquare)
	}
}

func TestMixIsSplitMix64(t *testing.T) {
	if got := Mix(0, 0); got != 0xE220A8397B1DCDAF { // the generator's published first output
		t.Errorf("got %#x", got)
	}
}
