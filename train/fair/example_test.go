package fair_test

import (
	"fmt"

	"thalweg/train/fair"
)

func ExampleGap() {
	predictions := []int32{1, 1, 1, 0, 1, 0, 1}
	groups := []int32{0, 0, 0, 0, 2, 2, -1}
	rates := fair.Rates(predictions, groups)
	fmt.Println(rates, fair.Gap(rates))
	// Output: [0.75 NaN 0.5] 0.25
}
