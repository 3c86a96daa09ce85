package train_test

import (
	"path/filepath"
	"testing"

	"thalweg/internal/testenv"
	"thalweg/train"
)

func gcnRun(t *testing.T, pairs string) train.Settings {
	s := flags(t, "model=gcn threads=1")
	s.Out = new(filepath.Join(t.TempDir(), "run"))
	return s.Override(flags(t, pairs))
}

func TestAGCNGainsFromTheEdges(t *testing.T) {
	s := gcnRun(t, "steps=60")
	with, without := mustRun(t, s).Metrics["test_accuracy"], mustRun(t, gcnRun(t, "steps=60 edges=1")).Metrics["test_accuracy"]
	if with < without+0.1 {
		t.Errorf("the accuracy is %v with edges, and %v without", with, without)
	}
	model, err := train.Load(*s.Out, train.Settings{}, nil)
	check(t, err)
	defer model.Close()
	again, err := model.Evaluate(t.Context(), "demo")
	if check(t, err); float64(*again.Accuracy) != with {
		t.Errorf("the saved model has the accuracy %v, not %v", *again.Accuracy, with)
	}
	_, err = model.Evaluate(t.Context(), testenv.Data(t, "fairgnn-nba"))
	refused(t, err, "differ from those that the model was trained on")
}

func TestAGCNGoesOnBitForBit(t *testing.T) {
	const pairs = "nodes=300 layers=2 steps=12 eval-every=0 sharpness-every=5"
	whole, parts := gcnRun(t, pairs), gcnRun(t, pairs+" stop-after=5")
	mustRun(t, whole)
	mustRun(t, parts)
	resume(t, *parts.Out, flags(t, "threads=2"))
	sameRun(t, *whole.Out, *parts.Out)

	next := gcnRun(t, "nodes=300 steps=12 lr=0 schedule=constant")
	next.Init = whole.Out
	mustRun(t, next)
	sameWeights(t, *whole.Out, *next.Out)
}

func TestAGCNLearnsTheNBA(t *testing.T) {
	s := gcnRun(t, "standardize=true")
	s.Data = new(testenv.Data(t, "fairgnn-nba"))
	if m := mustRun(t, s).Metrics; m["val_accuracy"]+m["test_accuracy"] < 2*0.6 {
		t.Error(m)
	}
}

func TestAGCNRefusesWhatItCannotHonour(t *testing.T) {
	for pairs, words := range map[string]string{"batch=8": "leave --batch out", "val=x": "leave --val out", "data=adult": "table", "model=mlp nodes=9": "--nodes has no effect"} {
		_, err := train.Run(t.Context(), gcnRun(t, pairs), train.Options{})
		refused(t, err, words)
	}
}
