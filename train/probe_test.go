package train_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"thalweg/internal/reference"
	"thalweg/train"
)

// Each model is trained three times: without the probe, with it, and with it but stopped on the way.
func TestTheProbeChangesNothingAndResumesExactly(t *testing.T) {
	images, rowsFile := pictures(t), table(t)
	for name, settings := range map[string]func(more string) train.Settings{
		"transformer": func(more string) train.Settings { return tiny(t, "dropout=0.2 "+more) },
		"cifar-cnn": func(more string) train.Settings {
			return short(t, images, "model=cifar-cnn opt=momentum augment=true batch=4 "+more)
		},
		"tanh-net": func(more string) train.Settings { return short(t, "demo", "model=tanh-net "+more) },
		"mlp": func(more string) train.Settings {
			return short(t, images, "model=mlp width=8 opt=amsgrad batch=7 micro-batch=3 "+more)
		},
		"logreg": func(more string) train.Settings {
			return short(t, rowsFile, "model=logreg opt=rmsprop target=big standardize=true "+more)
		},
	} {
		t.Run(name, func(t *testing.T) {
			on := "steps=4 sharpness-every=2 sharpness-batch=2"
			off, whole, parts := settings("steps=4"), settings(on), settings(on+" stop-after=1")
			for _, s := range []train.Settings{off, whole, parts} {
				mustRun(t, s)
			}
			sameWeights(t, *off.Out, *whole.Out)
			resume(t, *parts.Out, train.Settings{})
			sameRun(t, *whole.Out, *parts.Out)
			for _, row := range rows(t, *whole.Out) {
				if probed := row.Metrics["sharpness"] > 0; probed != (row.Step%2 == 0) {
					t.Errorf("step %d: %v", row.Step, row.Metrics)
				}
			}
		})
	}
}

func TestARunStoppedJustAfterAProbeRepeatsIt(t *testing.T) {
	const pairs = "model=mlp width=8 sharpness-every=2"
	whole, parts := short(t, "demo", pairs), short(t, "demo", pairs)
	mustRun(t, whole)
	session, err := train.Start(t.Context(), parts, train.Options{})
	check(t, err)
	stop := errors.New("stop")
	session.Hooks = []train.Hook{{Name: "stop", Run: func(_ context.Context, step *train.Step) error {
		if step.Index == 4 {
			return stop
		}
		return nil
	}}}
	if _, err := session.Run(t.Context()); !errors.Is(err, stop) {
		t.Fatal(err)
	}
	check(t, session.Close())
	contains(t, resume(t, *parts.Out, train.Settings{}), "Continuing from step 4")
	sameRun(t, *whole.Out, *parts.Out)
}

func TestEachOptimizerLogsItsOwnLimit(t *testing.T) {
	for opt, want := range map[string]float64{"sgd": 20, "momentum": 38, "adagrad": 20, "adam": 380, "muon": 0, "lars": 0} {
		s := short(t, "demo", "model=tanh-net lr=0.1 steps=1 sharpness-every=1 opt="+opt)
		last := mustRun(t, s).Metrics
		reference.Close(t, opt, last["stability_limit"], want, 1e-12)
		_, atFirst := rows(t, *s.Out)[0].Metrics["preconditioned_sharpness"]
		if _, atLast := last["preconditioned_sharpness"]; atFirst || atLast != strings.HasPrefix(opt, "ada") || last["batch_curvature"] > last["sharpness"] {
			t.Errorf("%s: %v", opt, last)
		}
	}
}

func TestTheProbeIsOnByDefaultAndShown(t *testing.T) {
	s := tiny(t, "")
	s.SharpnessEvery = nil
	var log strings.Builder
	summary, err := train.Run(t.Context(), s, train.Options{Log: &log})
	check(t, err)
	contains(t, log.String(), "sharpness-method=lanczos", "  sharpness ", "stability_limit")

	found, err := train.Probe(t.Context(), *s.Out, flags(t, "threads=1"), train.ProbeOptions{Top: 1})
	check(t, err)
	reference.Close(t, "sharpness", summary.Metrics["sharpness"], found.Top[0], 0.02)
	reference.Close(t, "preconditioned sharpness", summary.Metrics["preconditioned_sharpness"], *found.Preconditioned, 0.02)
	reference.Close(t, "stability limit", summary.Metrics["stability_limit"], *found.StabilityLimit, 0)
}

func TestProbeMatchesTheDenseHessianOfTheTanhNetwork(t *testing.T) {
	want := reference.JSON[struct {
		Init struct {
			Hessian struct {
				Top           []float64 `json:"top3"`
				Bottom, Trace float64
			}
		}
	}](t, "tanh_lab").Init.Hessian
	s := short(t, "demo", "model=tanh-net steps=0")
	mustRun(t, s)
	found, err := train.Probe(t.Context(), *s.Out, flags(t, "threads=1"), train.ProbeOptions{})
	check(t, err)
	reference.AllClose(t, "top, bottom and trace", append(slices.Clone(found.Top), found.Bottom, found.Trace), append(want.Top, want.Bottom, want.Trace), 1e-8)
	hurried, err := train.Probe(t.Context(), *s.Out, flags(t, "threads=1 sharpness-method=power"), train.ProbeOptions{Top: 1, Products: 4})
	check(t, err)
	if !found.Converged || hurried.Converged || hurried.Residual <= found.Residual {
		t.Errorf("got %+v, and from four products %+v", found, hurried)
	}
}
