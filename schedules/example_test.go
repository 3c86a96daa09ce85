package schedules_test

import (
	"fmt"

	"thalweg/schedules"
)

func ExampleSchedule() {
	s := schedules.Schedule{Shape: schedules.Cosine, Peak: 1e-3, Floor: 1e-4, Warmup: 10, Steps: 110}
	for _, step := range []int{0, 9, 60, 110} {
		fmt.Printf("step %d: %.5f\n", step, s.Rate(step))
	}
	// Output:
	// step 0: 0.00010
	// step 9: 0.00100
	// step 60: 0.00055
	// step 110: 0.00010
}

func ExampleScaling_Factor() {
	fmt.Println(schedules.SqrtScaling.Factor(64, 16))
	// Output: 2 <nil>
}
