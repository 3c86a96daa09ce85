package train_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"thalweg/cuda"
	"thalweg/internal/reference"
	"thalweg/train"
	"thalweg/train/run"
)

// gpu is the flag for the first GPU. It skips the test if there is none.
func gpu(t *testing.T) string {
	t.Helper()
	if _, err := cuda.Cards(); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	return " device=cuda "
}

// hostGPU is the flag for one of the host driver's devices, or else the test is skipped.
func hostGPU(t *testing.T, name string) string {
	t.Helper()
	gpu(t)
	cards, _ := cuda.Cards()
	i := slices.IndexFunc(cards, func(c cuda.Card) bool { return c.Name == "Host driver "+name })
	if i < 0 {
		t.Skip("this needs the host driver")
	}
	return fmt.Sprintf(" device=cuda:%d ", i)
}

// again is the same run into a new folder, with more flags on top.
func again(t *testing.T, s train.Settings, pairs string) train.Settings {
	s.Out = new(t.TempDir())
	return s.Override(flags(t, pairs))
}

func runBriefly(t *testing.T, s train.Settings) run.Summary {
	t.Helper()
	summary, err := train.Run(t.Context(), s, train.Options{Brief: true})
	check(t, err)
	return summary
}

func series(t *testing.T, s train.Settings, metric string) (values []float64) {
	for _, row := range rows(t, *s.Out) {
		if value, ok := row.Metrics[metric]; ok {
			values = append(values, value)
		}
	}
	return values
}

// closeTo allows a few roundings of a run's precision, which grow over its few steps.
var closeTo = map[string]float64{"f64": 1e-9, "f32": 1e-4, "f16": 5e-3, "bf16": 3e-2}

func TestCUDATrainsProbesAndResumesEachModel(t *testing.T) {
	const measuring = " steps=6 log-every=1 eval-every=4 noise-every=4 sharpness-every=4 sharpness-batch=2 "
	for name, settings := range map[string]func(*testing.T) train.Settings{
		"transformer": func(t *testing.T) train.Settings { return tiny(t, "dropout=0.1"+measuring) },
		"cifar-cnn": func(t *testing.T) train.Settings {
			return short(t, pictures(t), "model=cifar-cnn batch=2 opt=sgd lr=0.001"+measuring+"sharpness-every=6 sharpness-batch=1")
		},
		"tanh-net": func(t *testing.T) train.Settings { return short(t, "demo", "model=tanh-net lr=0.1"+measuring) },
		"mlp": func(t *testing.T) train.Settings {
			return short(t, table(t), "model=mlp width=8 batch=16 target=big standardize=true"+measuring)
		},
		"logreg": func(t *testing.T) train.Settings {
			return short(t, table(t), "model=logreg batch=16 target=big standardize=true"+measuring)
		},
		"fair": func(t *testing.T) train.Settings {
			return short(t, "demo", "model=logreg fair=group fair-gap=0 batch=64 log-every=1 eval-every=4 sharpness-every=6 sharpness-batch=2")
		},
		"gcn": func(t *testing.T) train.Settings {
			return short(t, "demo", "model=gcn nodes=100 log-every=1 eval-every=4 sharpness-every=6")
		},
		"gan": func(t *testing.T) train.Settings {
			return short(t, "demo", "model=gan width=8 batch=16 opt=sgd log-every=1 eval-every=0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			device := gpu(t)
			whole := again(t, settings(t), device)
			summary := mustRun(t, whole)
			if summary.Device != "cuda" || summary.Status != run.Finished {
				t.Fatalf("the run is %s on %s", summary.Status, summary.Device)
			}

			onCPU := again(t, whole, "device=cpu dtype=f64")
			runBriefly(t, onCPU)
			for _, metric := range []string{"loss", "grad_norm"} {
				reference.AllClose(t, metric, series(t, whole, metric), series(t, onCPU, metric), closeTo[summary.Dtype])
			}
			// The first probe sees the same weights, and is in float32 or better on both. A game has none.
			if name != "gan" {
				reference.Close(t, "sharpness", series(t, whole, "sharpness")[0], series(t, onCPU, "sharpness")[0], 5e-3)
			}

			paused, same := again(t, whole, "stop-after=3"), sameRun
			if name == "cifar-cnn" { // Its probe takes the host driver too long to repeat.
				paused.SharpnessEvery, paused.SharpnessBatch, same = new(0), nil, sameWeights
			}
			runBriefly(t, paused)
			resume(t, *paused.Out, train.Settings{})
			same(t, *whole.Out, *paused.Out)
		})
	}
}

func TestCUDAProbesAndEvaluatesARunFromTheCPU(t *testing.T) {
	device, data := gpu(t), table(t)
	s := short(t, data, "model=logreg batch=16 target=big standardize=true device=cpu")
	runBriefly(t, s)
	var found [][]float64
	for _, on := range []string{device, "device=cpu"} {
		curvature, err := train.Probe(t.Context(), *s.Out, flags(t, on), train.ProbeOptions{Top: 1})
		check(t, err)
		model, err := train.Load(*s.Out, flags(t, on), nil)
		check(t, err)
		evaluation, err := model.Evaluate(t.Context(), filepath.Join(data, "test.csv"))
		check(t, errors.Join(err, model.Close()))
		found = append(found, []float64{curvature.Top[0], curvature.Trace, float64(evaluation.Loss)})
	}
	reference.AllClose(t, "sharpness, trace and loss", found[0], found[1], closeTo["f32"])
}

func TestCUDARunsEveryOptimizerAsTheCPUDoes(t *testing.T) {
	device, data := gpu(t), table(t)
	for _, opt := range optimizerNames {
		s := short(t, data, "model=mlp width=8 batch=16 target=big standardize=true clip=0.2 log-every=1 eval-every=0 dtype=f32 opt="+opt+device)
		onCPU := again(t, s, "device=cpu")
		runBriefly(t, s)
		runBriefly(t, onCPU)
		reference.AllClose(t, opt, series(t, s, "loss"), series(t, onCPU, "loss"), 1e-5)
	}
}

func TestCUDAGivesTheSameRunWhetherOrNotItWorksAhead(t *testing.T) {
	device := gpu(t)
	for _, pairs := range []string{"", "micro-batch=2"} {
		ahead := tiny(t, "log-every=1 eval-every=0 "+pairs+device)
		watched := again(t, ahead, "")
		for s, want := range map[*train.Settings]int{&ahead: 5, &watched: 0} {
			session, err := train.Start(t.Context(), *s, train.Options{Brief: true})
			check(t, err)
			steps := 0
			session.Watches = func(int) bool { return s == &watched }
			session.Hooks = []train.Hook{{Name: "count", Run: func(_ context.Context, step *train.Step) error {
				if step.Ahead {
					steps++
				}
				return nil
			}}}
			_, err = session.Run(t.Context())
			if check(t, errors.Join(err, session.Close())); steps != want {
				t.Errorf("%q: the device was ahead at %d steps, want %d", pairs, steps, want)
			}
		}
		sameRun(t, *ahead.Out, *watched.Out)
	}
}

func TestCUDAInterruptedWhileAheadResumesExactly(t *testing.T) {
	whole := tiny(t, "eval-every=0"+gpu(t))
	runBriefly(t, whole)
	for _, byHook := range []bool{false, true} {
		stopped := again(t, whole, "")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		session, err := train.Start(ctx, stopped, train.Options{Brief: true})
		check(t, err)
		session.Watches = func(int) bool { return false }
		session.Hooks = []train.Hook{{Name: "stop", Run: func(_ context.Context, step *train.Step) error {
			if step.Index == 2 && byHook {
				return context.Canceled
			} else if step.Index == 2 {
				cancel()
			}
			return nil
		}}}
		if _, err = session.Run(ctx); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		check(t, session.Close())
		runBriefly(t, stopped)
		sameWeights(t, *whole.Out, *stopped.Out)
	}
}

func TestCUDADivergesWhereTheCPUDoes(t *testing.T) {
	s := short(t, "demo", "model=tanh-net lr=3 steps=50 eval-every=0"+gpu(t))
	onCPU := again(t, s, "device=cpu")
	var found []*train.Divergence
	for _, s := range []train.Settings{s, onCPU} {
		_, err := train.Run(t.Context(), s, train.Options{Brief: true})
		divergence, ok := errors.AsType[*train.Divergence](err)
		if !ok || divergence.Step < 2 {
			t.Fatalf("on %s: %v", *s.Device, err)
		}
		found = append(found, divergence)
	}
	if found[0].Step != found[1].Step || found[0].Tensor != found[1].Tensor {
		t.Errorf("the GPU %v, and the CPU %v", found[0], found[1])
	}
	want := storedTensors(t, *onCPU.Out)
	for name, got := range storedTensors(t, *s.Out) {
		reference.TensorClose(t, name, got, want[name], 1e-9)
	}
}

func TestCUDASkipsAStepThatOverflowsInF16(t *testing.T) {
	// The errors are some hundreds, which the first scales take out of range.
	whole := short(t, table(t), "model=tanh-net width=8 batch=4 standardize=false dtype=f16 steps=14 log-every=1 eval-every=0 lr=1e-7"+gpu(t))
	summary := runBriefly(t, whole)
	scales := series(t, whole, "overflowed_scale")
	if summary.Status != run.Finished || len(scales) == 0 || scales[0] != 1<<16 || len(series(t, whole, "grad_norm")) == 0 {
		t.Fatalf("the run is %s, and overflowed at the scales %v", summary.Status, scales)
	}
	for i, scale := range scales {
		if scale != math.Ldexp(1, 16-i) {
			t.Errorf("the scales %v do not halve", scales)
		}
	}
	paused := again(t, whole, "stop-after=1")
	runBriefly(t, paused)
	resume(t, *paused.Out, train.Settings{})
	sameRun(t, *whole.Out, *paused.Out)
}

func TestCUDATakesAndGivesCheckpoints(t *testing.T) {
	device := gpu(t)
	onCPU := tiny(t, "log-every=1 eval-every=0 device=cpu dtype=f32")
	runBriefly(t, onCPU)
	moved := again(t, onCPU, "stop-after=1")
	runBriefly(t, moved)
	contains(t, resume(t, *moved.Out, flags(t, "stop-after=2")), "on cpu")
	runBriefly(t, moved.Override(flags(t, "stop-after=3"+device))) // the same command, on another device
	contains(t, resume(t, *moved.Out, flags(t, "stop-after=4 dtype=f16"+device)), "on cuda:0")
	contains(t, resume(t, *moved.Out, flags(t, "device=cpu")), "on cpu", "was in f16")
	reference.AllClose(t, "loss", series(t, moved, "loss"), series(t, onCPU, "loss"), closeTo["f16"])
}

func TestCUDAOnAT4TrainsInF16(t *testing.T) {
	s := tiny(t, hostGPU(t, "sm_75"))
	if summary := runBriefly(t, s); summary.Dtype != "f16" || summary.Status != run.Finished {
		t.Errorf("the run is %s in %s", summary.Status, summary.Dtype)
	}
}

func TestCUDASplitsABatchThatIsTooLargeForTheCard(t *testing.T) {
	device := hostGPU(t, "sm_80,small")
	s := tiny(t, "batch=6000 eval-every=0"+device)
	session, err := train.Start(t.Context(), s, train.Options{})
	check(t, err)
	check(t, session.Close())
	if micro := *session.Settings.MicroBatch; micro < 500 || micro > 3000 {
		t.Errorf("the micro-batch is %d", micro)
	}
	_, err = train.Start(t.Context(), again(t, s, "micro-batch=6000"), train.Options{})
	refused(t, err, "6000 at once", "give --micro-batch")

	s = short(t, "demo", "model=cifar-cnn batch=512"+device)
	_, err = train.Start(t.Context(), s, train.Options{})
	refused(t, err, "512 at once", "give --batch")
	session, err = train.Start(t.Context(), again(t, s, "batch="+regexp.MustCompile(`--batch (\d+)`).FindStringSubmatch(err.Error())[1]), train.Options{})
	check(t, err)
	check(t, session.Close())
}

func TestCUDABenchTimesAndProfilesTheStepThatWasPlanned(t *testing.T) {
	s := flags(t, "layers=1 width=16 heads=2 context=8 vocab=300 batch=3 steps=2 dtype=f16"+gpu(t))
	timed, err := train.Bench(t.Context(), s, train.BenchOptions{Profile: true})
	check(t, err)
	planned, err := train.Bench(t.Context(), s, train.BenchOptions{Plan: true})
	check(t, err)
	launches := 0
	for _, entry := range timed.Profile {
		launches += entry.Calls
	}
	if !(timed.ItemsPerSecond > 0) || launches != planned.Plan.Launches {
		t.Errorf("%v tokens/s and %d launches, against a plan of %d", timed.ItemsPerSecond, launches, planned.Plan.Launches)
	}
}

func TestCUDAStepsAllocateNothing(t *testing.T) {
	if _, err := cuda.Cards(); err != nil {
		t.Skip(err)
	}
	session, err := train.Start(t.Context(), tiny(t, "device=cuda"), train.Options{})
	check(t, err)
	defer session.Close()
	loop := train.Loop{Stepper: session.Learner, Rate: func(int) float64 { return 1e-3 }, Unwatched: func(step int) bool { return step%3 > 0 }}
	if count := testing.AllocsPerRun(2, func() { check(t, loop.Run(t.Context(), loop.Step+4)) }); count > 0 {
		t.Errorf("four steps allocate %v times", count)
	}
}

func TestCUDANeverFallsBack(t *testing.T) {
	_, err := train.Run(t.Context(), tiny(t, "device=cuda:999"), train.Options{})
	refused(t, err, "--device cuda:999")
}

func TestBenchRefusesWhatItCannotShow(t *testing.T) {
	_, err := train.Bench(t.Context(), flags(t, "model=gan"), train.BenchOptions{})
	refused(t, err, "--model gan")
	_, err = train.Bench(t.Context(), flags(t, "device=cpu"), train.BenchOptions{Plan: true})
	refused(t, err, "--plan", "--device cpu")
}

func TestThePlanOfTheTransformerIsOneGraphOfAtMost150Launches(t *testing.T) {
	for _, dtype := range []string{"bf16", "f16"} {
		b, err := train.Bench(t.Context(), flags(t, "model=tinystories-10m dtype="+dtype), train.BenchOptions{Plan: true})
		check(t, err)
		// A forward and a backward pass take about six operations for each weight and token.
		flops := 6 * float64(b.Parameters*b.Batch*256)
		if p := b.Plan; p.Launches > 150 || p.Graphs != 1 || p.FLOPs < flops || p.FLOPs > 1.15*flops || p.Bytes < p.MemoryBytes || b.MicroBatch != b.Batch {
			t.Errorf("%s: %+v in micro-batches of %d", dtype, p, b.MicroBatch)
		}
	}
}
