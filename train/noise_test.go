package train_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"thalweg/train"
	"thalweg/train/run"
)

// At zero weights, a row's gradient under logistic loss is (1/2 - y) x, and 1/2 - y for the intercept.
func TestNoiseScaleMatchesTheDefinition(t *testing.T) {
	const examples, features = 400, 12
	random, gradients := rand.New(rand.NewPCG(1, 2)), make([][]float64, features+1)
	var table strings.Builder
	for i := range examples {
		y := float64(2 * i / examples) // sorted by class, as files often are
		for j := range features {
			x := random.NormFloat64() + 0.5*y
			fmt.Fprintf(&table, "%v,", x)
			gradients[j] = append(gradients[j], (0.5-y)*x)
		}
		gradients[features] = append(gradients[features], 0.5-y)
		fmt.Fprintln(&table, y)
	}
	var variance, signal float64
	for _, g := range gradients {
		mean, v := stat.MeanVariance(g, nil)
		variance, signal = variance+v, signal+mean*mean
	}
	path := filepath.Join(t.TempDir(), "rows.csv")
	check(t, os.WriteFile(path, []byte(table.String()), 0o666))

	for _, batch := range []string{"batch=1", "batch=40", "batch=100 micro-batch=30", "batch=400"} {
		s := flags(t, "model=logreg opt=sgd lr=0 steps=400 noise-every=1 sharpness-every=0 eval-every=0 threads=1 "+batch)
		s.Data, s.Out = &path, new(t.TempDir())
		session, err := train.Start(t.Context(), s, train.Options{Brief: true})
		check(t, err)
		zeros := tensor.New(tensor.Of(tensor.Float64), tensor.WithShape(session.Network.Layout.Size()))
		check(t, session.Network.Device.Write(session.Network.Weights, 0, zeros))
		_, err = session.Run(t.Context())
		check(t, errors.Join(err, session.Close()))
		var variances, inverses []float64
		for _, row := range rows(t, *s.Out)[20:] {
			variances, inverses = append(variances, row.Metrics["grad_variance"]), append(inverses, 1/row.Metrics["noise_scale"])
		}
		if got := stat.Mean(variances, nil); !(math.Abs(got/variance-1) < 0.06) {
			t.Errorf("%s: the variance is %.4g, want %.4g", batch, got, variance)
		}
		// One row at a time rarely shows a mean gradient at all.
		if got := 1 / stat.Mean(inverses, nil); batch != "batch=1" && !(math.Abs(got*signal/variance-1) < 0.12) {
			t.Errorf("%s: the noise scale is %.4g, want %.4g", batch, got, variance/signal)
		}
	}
}

func TestNoiseScaleChangesNoWeightAndSurvivesAResume(t *testing.T) {
	cnn := func(t testing.TB, pairs string) train.Settings {
		s := flags(t, "model=cifar-cnn data=demo batch=4 steps=6 sharpness-every=0 eval-every=0 threads=1 "+pairs)
		s.Out = new(t.TempDir())
		return s
	}
	dropout := func(t testing.TB, pairs string) train.Settings { return tiny(t, "dropout=0.2 micro-batch=2 "+pairs) }
	for name, settings := range map[string]func(testing.TB, string) train.Settings{"batch norm": cnn, "dropout": dropout} {
		t.Run(name, func(t *testing.T) {
			without, whole, paused := settings(t, "noise-every=0"), settings(t, "noise-every=2"), settings(t, "noise-every=2 stop-after=3")
			mustRun(t, without)
			if summary := mustRun(t, whole); !(summary.Metrics["grad_variance"] > 0) {
				t.Errorf("the summary has %v", summary.Metrics)
			}
			sameWeights(t, *without.Out, *whole.Out)
			mustRun(t, paused)
			resume(t, *paused.Out, flags(t, "stop-after=4"))
			resume(t, *paused.Out, train.Settings{})
			sameRun(t, *whole.Out, *paused.Out)
		})
	}
}

func TestNoiseScaleIsOnByDefaultAndAddsNoRows(t *testing.T) {
	s := tiny(t, "steps=30 log-every=4 eval-every=0")
	mustRun(t, s)
	contains(t, string(read(t, *s.Out, run.ConfigFile)), "noise-every = 12")
}
