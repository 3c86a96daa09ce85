package train_test

import (
	"testing"

	"thalweg/train"
)

// BenchmarkRun times whole runs of the smallest model, where the loop and the folder show most.
func BenchmarkRun(b *testing.B) {
	for _, c := range []struct {
		name, pairs string
		brief       bool
	}{
		{"one-step-trial", "steps=1", true},
		{"500-steps-trial", "steps=500", true},
		{"500-steps-probed", "steps=500 sharpness-every=50", true},
		{"500-steps-reported", "steps=500", false},
	} {
		b.Run(c.name, func(b *testing.B) {
			var summed float64
			for b.Loop() {
				s := short(b, "demo", "model=tanh-net "+c.pairs)
				summary, err := train.Run(b.Context(), s, train.Options{Brief: c.brief})
				check(b, err)
				summed += 1e3 * float64(summary.Steps*512) / float64(summary.ItemsPerSecond)
			}
			b.ReportMetric(summed/float64(b.N), "ms-in-steps/op")
		})
	}
}
