package sharpness_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/train/sharpness"
)

func span(n int, from, to float64) []float64 { return floats.Span(make([]float64, n), from, to) }

func TestBothEndsByBothMethods(t *testing.T) {
	for name, diagonal := range map[string][]float64{
		"the negative one is larger": {-10, 3, 1},
		"the ends tie":               {-5, 5, 1},
		"all negative":               {-10, -9, -20},
		"all positive":               {7, 2, 4},
		"all equal":                  {2, 2, 2, 2},
		"flat":                       {0, 0, 0},
		"one weight":                 {-4},
		"more than a basis holds":    append(span(200, -8, 2), -10, 3),
	} {
		for _, method := range methods {
			t.Run(name+"/"+string(method), func(t *testing.T) {
				for _, device := range []autograd.Device{autograd.NewInterpreter(), open(t, autograd.F32)} {
					options := sharpness.Options{Method: method, Top: 1, Bottom: true, Products: 2000, Tolerance: 1e-5}
					got := must(probeOf(t, device, diagonal...).Measure(t.Context(), options, nil))
					reference.Close(t, "top", got.Raw.Sharpness(), slices.Max(diagonal), 1e-5)
					reference.Close(t, "bottom", got.Raw.Bottom.Value, slices.Min(diagonal), 1e-5)
					if !got.Raw.Converged || got.Preconditioned != nil {
						t.Errorf("%s: %+v", device.Name(), got)
					}
				}
			})
		}
	}
}

func TestMoreEigenvaluesThanDistinctOnesOrWeights(t *testing.T) {
	for _, method := range methods {
		options := sharpness.Options{Method: method, Top: 5, Bottom: true, Products: 3000, Tolerance: 1e-7}
		got := must(probeOf(t, open(t, autograd.F64), 3, 1, 3, 1).Measure(t.Context(), options, nil)).Raw
		reference.AllClose(t, string(method), append(values(got.Top), got.Bottom.Value), []float64{3, 3, 1, 1, 1}, 1e-9)
	}
}

func TestCloseEigenvaluesOnASmallBudgetDoNotConverge(t *testing.T) {
	diagonal := append(span(100, 0, 9), 9.9, 10)
	for _, method := range methods {
		probe, heard := probeOf(t, open(t, autograd.F32), diagonal...), 0
		options := sharpness.Options{Method: method, Top: 1, Products: 6, Tolerance: 1e-3, Progress: func(done, most int) {
			if heard++; done != heard || most != 7 {
				t.Errorf("product %d is reported as %d of %d", heard, done, most)
			}
		}}
		got := must(probe.Measure(t.Context(), options, nil))
		top := got.Raw.Top[0]
		if got.Raw.Converged || got.Raw.Products != 6 || got.Products != 7 || heard != 7 || top.Residual < 0.01 || top.Value >= 10 {
			t.Errorf("%s: %+v after %d reports", method, got, heard)
		}
	}
}

func TestResidualIsThatOfTheVector(t *testing.T) {
	diagonal := span(300, -4, 6)
	for _, method := range methods {
		device := open(t, autograd.F64)
		probe := probeOf(t, device, diagonal...)
		// Lanczos restarts twice on the way.
		got := must(probe.Measure(t.Context(), sharpness.Options{Method: method, Top: 1, Products: 40}, nil)).Raw.Top[0]
		x := read(t, device, probe.State()[0])
		product := floats.MulTo(make([]float64, len(x)), diagonal, x)
		reference.Close(t, "value", got.Value, floats.Dot(x, product), 1e-12)
		floats.AddScaled(product, -got.Value, x)
		reference.Close(t, "residual", got.Residual, floats.Norm(product, 2), 1e-12)
	}
}

func TestWarmStartSavesProductsAndNoticesACrossing(t *testing.T) {
	for _, method := range methods {
		device, diagonal := open(t, autograd.F32), append(span(500, -1, 6), 7, 10)
		problem, curvatures := quadratic(t, device, diagonal...)
		probe := must(sharpness.New(problem))
		options := sharpness.Options{Method: method, Top: 1, Products: 500, Tolerance: 1e-3}
		cold, warm := must(probe.Measure(t.Context(), options, nil)), must(probe.Measure(t.Context(), options, nil))
		if !warm.Raw.Converged || warm.Products >= cold.Products*3/4 {
			t.Errorf("%s: %+v after %+v", method, warm, cold)
		}
		diagonal[500] = 20
		write(t, device, curvatures, diagonal)
		reference.Close(t, "after the crossing", must(probe.Measure(t.Context(), options, nil)).Raw.Sharpness(), 20, 1e-4)
	}
}

func TestPreconditionedSharpnessAndBatchCurvature(t *testing.T) {
	for _, method := range methods {
		device := open(t, autograd.F32)
		problem, _ := quadratic(t, device, 8, 2, -3, 5)
		preconditioner := problem.Layout.NewVariable("P")
		write(t, device, preconditioner, []float64{4, 0.1, 0.05, 0}) // the last weight never moves
		options := sharpness.Options{Method: method, Top: 1, Products: 500, PreconditionedProducts: 500, Tolerance: 1e-4}
		got := must(must(sharpness.New(problem)).Measure(t.Context(), options, preconditioner))
		reference.Close(t, "raw", got.Raw.Sharpness(), 8, 1e-5)
		reference.Close(t, "preconditioned", got.Preconditioned.Sharpness(), 20, 1e-5)
		reference.Close(t, "along the gradient", got.BatchCurvature, (512+8-27+125)/(64+4+9+25.), 1e-6)
		if got.Products != 1+got.Raw.Products+got.Preconditioned.Products {
			t.Errorf("the products do not add up: %+v", got)
		}
	}
}

// A probe on a device of its own, restored from the state of another, repeats it bit for bit.
func TestSecondDeviceAndResume(t *testing.T) {
	const size = 70_001 // more than one chunk
	source := open(t, autograd.F32)
	if set := must(cpu.Best()); set.Supports(autograd.BF16) {
		source = open(t, autograd.BF16)
	}
	problem := newProblem(source, autograd.Parameter{Name: "w", Shape: autograd.Shape{size}})
	problem.Loss = problem.Slots[0].Square().Square().SumAll().Scale(1. / 12) // H = diag(w²)
	preconditioner := problem.Layout.NewVariable("P")
	write(t, source, problem.Weights, append(span(size-1, -1, 1), 3))
	write(t, source, preconditioner, span(size, 1, 0.5))
	before := read(t, source, problem.Weights)
	newProbe := func() (*sharpness.Probe, autograd.Device) {
		problem.Device = open(t, autograd.F32)
		return must(sharpness.New(problem)), problem.Device
	}
	for _, method := range methods {
		options := sharpness.Options{Method: method, Top: 1, Products: 6, PreconditionedProducts: 6}
		first, firstDevice := newProbe()
		must(first.Measure(t.Context(), options, preconditioner))
		second, secondDevice := newProbe()
		for i, v := range first.State() {
			write(t, secondDevice, second.State()[i], read(t, firstDevice, v))
		}
		want, got := must(first.Measure(t.Context(), options, preconditioner)), must(second.Measure(t.Context(), options, preconditioner))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: resumed %+v, want %+v", method, got, want)
		}
		reference.Close(t, "raw", got.Raw.Sharpness(), 9, 1e-4)
		reference.Close(t, "preconditioned", got.Preconditioned.Sharpness(), 18, 1e-4)
	}
	if !slices.Equal(read(t, source, problem.Weights), before) {
		t.Error("the weights have changed")
	}
}

func TestSumsOverTenMillionWeightsAreAccurate(t *testing.T) {
	diagonal := slices.Repeat([]float64{1.1, 0.3}, 5_000_000)
	got := must(probeOf(t, open(t, autograd.F32), diagonal...).Measure(t.Context(),
		sharpness.Options{Method: sharpness.Lanczos, Top: 1, Bottom: true, Products: 4, Tolerance: 1e-5}, nil))
	reference.Close(t, "top", got.Raw.Sharpness(), 1.1, 1e-5)
	reference.Close(t, "bottom", got.Raw.Bottom.Value, 0.3, 1e-5)
	reference.Close(t, "along the gradient", got.BatchCurvature, (1.331+0.027)/(1.21+0.09), 1e-5)
}

func TestWhatIsNotFiniteIsAnErrorAndSpoilsNothing(t *testing.T) {
	for _, method := range methods {
		device := open(t, autograd.F32)
		problem, _ := quadratic(t, device, 1, 2, 3)
		probe, options := must(sharpness.New(problem)), sharpness.Options{Method: method, Top: 2, Bottom: true, Products: 1 << 30, Tolerance: 1e-4}
		for _, bad := range []float64{math.NaN(), math.Inf(1)} {
			write(t, device, problem.Weights, []float64{1, bad, 1})
			if _, err := probe.Measure(t.Context(), options, nil); !errors.Is(err, sharpness.ErrNotFinite) {
				t.Errorf("%s at a weight of %v: %v", method, bad, err)
			}
			for _, exact := range []int{0, 3} {
				_, err := probe.Spectrum(t.Context(), sharpness.SpectrumOptions{Samples: 2, Quadratures: 1, Nodes: 3, ExactUpTo: exact})
				if !errors.Is(err, sharpness.ErrNotFinite) {
					t.Errorf("the spectrum at a weight of %v: %v", bad, err)
				}
			}
		}
		write(t, device, problem.Weights, []float64{0, 0, 0})
		got := must(probe.Measure(t.Context(), options, nil))
		reference.Close(t, "afterwards", got.Raw.Sharpness(), 3, 1e-5)
		if !math.IsNaN(got.BatchCurvature) {
			t.Errorf("the curvature along no gradient is %v", got.BatchCurvature)
		}
	}
}

func TestCancellingStopsAtTheNextProduct(t *testing.T) {
	for _, method := range methods {
		ctx, cancel := context.WithCancel(t.Context())
		last := 0
		options := sharpness.Options{Method: method, Top: 2, Products: 1 << 30, Progress: func(done, _ int) {
			if last = done; done == 3 {
				cancel()
			}
		}}
		if _, err := probeOf(t, open(t, autograd.F32), span(50, 0, 1)...).Measure(ctx, options, nil); !errors.Is(err, context.Canceled) || last != 3 {
			t.Errorf("%s: %v after %d products", method, err, last)
		}
		cancel()
	}
}

func TestRefusals(t *testing.T) {
	problem, _ := quadratic(t, open(t, autograd.F32), 1, 2)
	probe := must(sharpness.New(problem))
	for name, spoil := range map[string]func(*sharpness.Options){
		"method":    func(o *sharpness.Options) { o.Method = "" },
		"no top":    func(o *sharpness.Options) { o.Top = 0 },
		"large top": func(o *sharpness.Options) { o.Top = sharpness.MaxTop + 1 },
		"budget":    func(o *sharpness.Options) { o.Bottom, o.Products = true, 1 },
		"negative":  func(o *sharpness.Options) { o.PreconditionedProducts = -1 },
		"tolerance": func(o *sharpness.Options) { o.Tolerance = math.NaN() },
	} {
		options := sharpness.Options{Method: sharpness.Lanczos, Top: 1, Products: 20}
		spoil(&options)
		if _, err := probe.Measure(t.Context(), options, nil); err == nil {
			t.Errorf("%s: accepted %+v", name, options)
		}
	}
	if _, err := probe.Spectrum(t.Context(), sharpness.SpectrumOptions{Samples: 1, Quadratures: 1, Nodes: 1}); err == nil {
		t.Error("one sample has no standard error")
	}
	if set := must(cpu.Best()); set.Supports(autograd.BF16) {
		coarse := problem
		coarse.Device = open(t, autograd.BF16)
		if _, err := sharpness.New(coarse); err == nil {
			t.Error("accepted bf16")
		}
	}
	problem.Loss = problem.Slots[0]
	if _, err := sharpness.New(problem); err == nil {
		t.Error("accepted a loss of two elements")
	}
}
