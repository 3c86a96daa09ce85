package train_test

import (
	"errors"
	"path/filepath"
	"testing"

	"thalweg/optimizers/lifted"
	"thalweg/train"
	"thalweg/train/run"
)

func tinyLifted(t *testing.T, pairs string) train.Settings {
	s := flags(t, "model=mlp data=demo width=8 batch=16 steps=8 eval-every=0 sharpness-every=0 threads=1")
	s.Out = new(filepath.Join(t.TempDir(), "run"))
	return s.Override(flags(t, pairs))
}

func TestALiftedRunGoesOnBitForBit(t *testing.T) {
	for _, pairs := range []string{
		"method=auxiliary", "method=lagrangian saddle=optimistic", "method=blockprop opt=muon", "method=collocation inner=2",
		"method=moving-targets hidden-cost=0.01", "method=deep-supervision block=1", "method=target-prop clip=0.1", "method=frozen",
	} {
		whole, parts := tinyLifted(t, pairs), tinyLifted(t, pairs+" stop-after=3")
		summary := mustRun(t, whole)
		mustRun(t, parts)
		resume(t, *parts.Out, flags(t, "threads=2"))
		sameRun(t, *whole.Out, *parts.Out)
		method := lifted.Method(*whole.Method)
		if (summary.Metrics["residual"] > 0) != (method.Lifts() || method == lifted.TargetPropagation) {
			t.Errorf("%s: the metrics are %v", pairs, summary.Metrics)
		}
	}
}

func TestADivergedLiftedRunKeepsGoodWeights(t *testing.T) {
	summary, err := train.Run(t.Context(), tinyLifted(t, "method=lagrangian opt=sgd lr=1e6 warmup=0"), train.Options{})
	if _, ok := errors.AsType[*train.Divergence](err); !ok || summary.Status != run.Diverged || summary.Metrics["saved_step"] != summary.Metrics["diverged_at"]-1 {
		t.Errorf("got %v and %+v", err, summary)
	}
}

func TestAMethodRefusesWhatItCannotHonour(t *testing.T) {
	for pairs, words := range map[string]string{
		"method=blokprop": "blockprop", "penalty=2": "--penalty has no effect", "model=logreg method=frozen": "--method has no effect",
		"method=auxiliary saddle=optimistic": "--saddle has no effect", "method=backprop inner=3": "--inner has no effect",
		"method=blockprop block=3": "a block has 3", "method=auxiliary penalty=0": "the penalty is 0", "method=frozen micro-batch=4": "--micro-batch",
	} {
		s := flags(t, "model=mlp data=demo "+pairs)
		s.Out = new(t.TempDir())
		_, err := train.Run(t.Context(), s, train.Options{})
		refused(t, err, words)
	}
	_, err := train.Bench(t.Context(), flags(t, "model=mlp method=auxiliary"), train.BenchOptions{})
	refused(t, err, "--method auxiliary")
}
