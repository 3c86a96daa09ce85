package train_test

import (
	"errors"
	"path/filepath"
	"testing"

	"thalweg/optimizers/saddle"
	"thalweg/train"
	"thalweg/train/run"
)

func tinyGAN(t *testing.T, pairs string) train.Settings {
	s := flags(t, "model=gan width=8 batch=16 steps=12 eval-every=0 threads=1")
	s.Out = new(filepath.Join(t.TempDir(), "run"))
	return s.Override(flags(t, pairs))
}

func TestAGANGoesOnBitForBit(t *testing.T) {
	for _, method := range saddle.Methods() {
		pairs := "average=0.9 clip=0.1 saddle=" + string(method)
		whole, parts := tinyGAN(t, pairs), tinyGAN(t, pairs+" stop-after=0")
		mustRun(t, whole)
		mustRun(t, parts)
		resume(t, *parts.Out, flags(t, "stop-after=5"))
		resume(t, *parts.Out, flags(t, "threads=2"))
		sameRun(t, *whole.Out, *parts.Out)
	}
}

func TestAGANStartsFromAnother(t *testing.T) {
	first, second := tinyGAN(t, "dtype=f64"), tinyGAN(t, "dtype=f64 lr=0 schedule=constant")
	mustRun(t, first)
	second.Init = first.Out
	mustRun(t, second)
	sameWeights(t, *first.Out, *second.Out)
}

func TestADivergedGANKeepsGoodWeights(t *testing.T) {
	s := tinyGAN(t, "opt=sgd lr=1e6")
	summary, err := train.Run(t.Context(), s, train.Options{})
	if _, ok := errors.AsType[*train.Divergence](err); !ok || summary.Status != run.Diverged || summary.Metrics["saved_step"] != summary.Metrics["diverged_at"]-1 {
		t.Errorf("got %v and %+v", err, summary)
	}
}

func TestAGANRefusesWhatItCannotHonour(t *testing.T) {
	for pairs, words := range map[string]string{
		"saddle=extragradiant": "extragradient", "sharpness-every=5": "no one Hessian", "micro-batch=4": "--micro-batch",
		"target=x": "--target has no effect", "model=mlp data=demo average=0.9": "--average has no effect",
	} {
		_, err := train.Run(t.Context(), tinyGAN(t, pairs), train.Options{})
		refused(t, err, words)
	}
}
