package cpu

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestPoolRunsEachTaskOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, threads := range []int{1, 2, 7} {
		p := newPool(threads)
		for round := range 2000 {
			runs := make([]int, 1+random.IntN(40))
			slow := random.IntN(50 * len(runs)) // now and then the others fall asleep meanwhile
			p.run(&job{len(runs), func(_ *worker, task int) {
				if runs[task]++; task == slow {
					time.Sleep(3 * patience)
				}
			}})
			for task, n := range runs {
				if n != 1 {
					t.Fatalf("%d threads, round %d: task %d ran %d times", threads, round, task, n)
				}
			}
		}
		p.close()
	}
}
