package table

import (
	"runtime"
	"sync"
)

// inShares divides rows among threads, and returns what each share gave, in order.
func inShares[T any](rows int, work func(from, to int) T) []T {
	const least = 256 // rows that are worth a thread
	results := make([]T, min(runtime.GOMAXPROCS(0), rows/least+1))
	var running sync.WaitGroup
	for i := range results {
		running.Go(func() { results[i] = work(i*rows/len(results), (i+1)*rows/len(results)) })
	}
	running.Wait()
	return results
}
