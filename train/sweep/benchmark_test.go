package sweep_test

import (
	"fmt"
	"testing"
)

// BenchmarkTrial is all that a trial of one step costs, with one worker process.
// Run it with -benchtime 1000x for a sweep of 1,000.
func BenchmarkTrial(b *testing.B) {
	for name, worker := range map[string]string{"process": program(b), "goroutine": ""} {
		b.Run(name, func(b *testing.B) {
			o := workers(1)
			o.Program = worker
			perform(b, parse(b, cheap, "method=random", fmt.Sprint("trials=", b.N), "steps=1", "lr={min=1e-3,max=1,log=true}"), o)
		})
	}
}
