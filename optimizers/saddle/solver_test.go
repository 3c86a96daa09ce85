package saddle_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
)

func open(t testing.TB, precision autograd.Precision) autograd.Device {
	device := must(cpu.Open(cpu.Options{InstructionSet: must(cpu.Best()), Precision: precision, Threads: 1}))
	t.Cleanup(func() { device.Close() })
	return device
}

// bilinear is xy from (0.5, 0.5).
type bilinear struct {
	*saddle.Solver
	device autograd.Device
	x, y   *autograd.Variable
}

func newBilinear(t testing.TB, like saddle.Player, settings saddle.Settings) bilinear {
	b := bilinear{device: open(t, autograd.F64), x: vector("x", 1), y: vector("y", 1)}
	first, second := like, like
	first.Point, second.Point = b.x, b.y
	check(autograd.WriteFloats(b.device, b.x, []float64{0.5}))
	check(autograd.WriteFloats(b.device, b.y, []float64{0.5}))
	game := saddle.Game{Value: b.x.Value().Mul(b.y.Value()), Min: []saddle.Player{first}, Max: []saddle.Player{second}}
	b.Solver = must(saddle.New(b.device, game, settings))
	return b
}

func (b bilinear) read(x, y *autograd.Variable) []float64 {
	return append(must(autograd.ReadFloats(b.device, x)), must(autograd.ReadFloats(b.device, y))...)
}

func TestCourseValues(t *testing.T) {
	type box struct {
		K        int
		Eta, Gap float64
		Last     []float64
	}
	games := reference.JSON[struct {
		Games struct {
			Growth []struct{ Eta, GDA, Extragradient float64 }
			Tuned  []box `json:"box_tuned_step"`
			Fixed  []box `json:"box_fixed_step"`
		}
	}](t, "course").Games
	if len(games.Growth) != 4 || len(games.Tuned)+len(games.Fixed) != 12 {
		t.Fatalf("the reference has %+v", games)
	}
	for _, c := range games.Growth {
		for method, want := range map[saddle.Method]float64{saddle.Simultaneous: c.GDA, saddle.Extragradient: c.Extragradient} {
			b := newBilinear(t, saddle.Player{Rate: c.Eta}, saddle.Settings{Method: method})
			check(b.Run(t.Context(), 0, 10))
			z := b.read(b.x, b.y)
			reference.Close(t, fmt.Sprint(method, c.Eta), math.Pow((z[0]*z[0]+z[1]*z[1])/0.5, 0.1), want, 1e-10)
		}
	}
	for _, c := range slices.Concat(games.Tuned, games.Fixed) {
		b := newBilinear(t, saddle.Player{Rate: c.Eta, Within: optimizers.Box{Low: -1, High: 1}}, saddle.Settings{Method: saddle.Simultaneous, Average: 1})
		check(b.Run(t.Context(), 0, c.K))
		mean := b.read(b.Average(b.x), b.Average(b.y))
		reference.AllClose(t, fmt.Sprint("last of ", c.K), b.read(b.x, b.y), c.Last, 1e-10)
		reference.Close(t, fmt.Sprint("gap of ", c.K), math.Abs(mean[0])+math.Abs(mean[1]), c.Gap, 1e-10)
	}
}

// On xy, z = x + iy turns by F(z) = -iz, so each method is a recurrence in one complex number.
func TestMethodsFollowTheirRecurrences(t *testing.T) {
	const rate, decay = 0.3, 0.75
	for _, method := range saddle.Methods() {
		b := newBilinear(t, saddle.Player{Rate: 2 * rate}, saddle.Settings{Method: method, Average: decay})
		z := 0.5 + 0.5i
		h, mean := z, 0i
		for step := range 20 {
			switch method {
			case saddle.Extragradient:
				h = z + rate*1i*z
			case saddle.Optimistic:
				h = z + rate*1i*h
			default:
				h = z
			}
			mean += (h - mean) * complex(max(1/float64(step+1), 1-decay), 0)
			if z += rate * 1i * h; method == saddle.Alternating {
				z = complex(real(z), imag(h)+rate*real(z))
			}
			check(b.Step(step, 0.5))
		}
		reference.AllClose(t, string(method), b.read(b.x, b.y), []float64{real(z), imag(z)}, 1e-13)
		reference.AllClose(t, string(method)+"'s average", b.read(b.Average(b.x), b.Average(b.y)), []float64{real(mean), imag(mean)}, 1e-13)
	}
}

func TestExtragradientOverAdamUpdatesTheMomentsTwice(t *testing.T) {
	b := newBilinear(t, saddle.Player{Rate: 0.1, Rule: optimizers.Adam{Beta1: 0.5, Beta2: 0.9}}, saddle.Settings{Method: saddle.Extragradient})
	var m, v [2]float64
	count := 0.0
	adam := func(from, at [2]float64) [2]float64 {
		count++
		for i, g := range []float64{at[1], -at[0]} {
			m[i], v[i] = 0.5*m[i]+0.5*g, 0.9*v[i]+0.1*g*g
			from[i] -= 0.1 * m[i] / (1 - math.Pow(0.5, count)) / math.Sqrt(v[i]/(1-math.Pow(0.9, count)))
		}
		return from
	}
	z := [2]float64{0.5, 0.5}
	for range 20 {
		z = adam(z, adam(z, z))
	}
	check(b.Run(t.Context(), 0, 20))
	reference.AllClose(t, "point", b.read(b.x, b.y), z[:], 1e-12)
}

func TestResumeIsExactAndStepsAllocateNothing(t *testing.T) {
	like := saddle.Player{Rate: 0.1, Rule: optimizers.Adam{Beta1: 0.5, Beta2: 0.9}, Clip: 0.4}
	for _, method := range saddle.Methods() {
		settings := saddle.Settings{Method: method, Average: 1}
		whole, resumed := newBilinear(t, like, settings), newBilinear(t, like, settings)
		check(whole.Run(t.Context(), 0, 7))
		from, to := append(whole.State(), whole.x, whole.y), append(resumed.State(), resumed.x, resumed.y)
		for i, v := range from {
			check(autograd.WriteFloats(resumed.device, to[i], must(autograd.ReadFloats(whole.device, v))))
		}
		if a, b := must(whole.Measure(7)), must(resumed.Measure(7)); a.Value != b.Value || a.Norm != b.Norm {
			t.Errorf("%s: measured %v, and after a resume %v", method, a, b)
		}
		check(whole.Run(t.Context(), 7, 14))
		check(resumed.Run(t.Context(), 7, 14))
		for i, v := range from {
			reference.AllClose(t, fmt.Sprint(method, " ", v.Name()), must(autograd.ReadFloats(resumed.device, to[i])), must(autograd.ReadFloats(whole.device, v)), 0)
		}
		if n := testing.AllocsPerRun(5, func() { check(whole.Run(context.Background(), 14, 16)) }); n > 0 {
			t.Errorf("%s: %v allocations", method, n)
		}
	}
}

func TestOwnLossesAndDraws(t *testing.T) {
	for method, want := range map[saddle.Method]string{
		saddle.Simultaneous: "1.0 ", saddle.Alternating: "1.0 1.1 ", saddle.Extragradient: "1.0 1.1 ", saddle.Optimistic: "1.0 ",
	} {
		device, x, y, draws := autograd.NewInterpreter(), vector("x", 1), vector("y", 1), ""
		solver := must(saddle.New(device, saddle.Game{
			Value: x.Value().Shift(-2).Square(),
			Min:   []saddle.Player{{Point: x, Rate: 0.1}},
			Max:   []saddle.Player{{Point: y, Rate: 0.1, Loss: y.Value().Add(x.Value()).Square()}},
			Sample: func(step, draw int) error {
				if step == 1 {
					draws += fmt.Sprintf("%d.%d ", step, draw)
				}
				return nil
			},
		}, saddle.Settings{Method: method}))
		check(solver.Run(t.Context(), 0, 150))
		reference.AllClose(t, string(method), must(autograd.ReadFloats(device, y)), []float64{-2}, 1e-8)
		if draws != want {
			t.Errorf("%s drew %q, want %q", method, draws, want)
		}
	}
}

func TestGradientsOfSlicedVectors(t *testing.T) {
	x, gradient := vector("x", 6), vector("gradient", 6)
	part := func(start, end int) *autograd.Value { return x.Value().Slice(0, start, end).Square().SumAll() }
	for name, loss := range map[string]*autograd.Value{
		"gaps": part(1, 2).Mul(part(3, 5)), "repeats": part(0, 3).Mul(part(0, 3)).Add(part(3, 6)),
		"overlaps": part(0, 4).Mul(part(2, 6)), "and whole": part(0, 2).Mul(x.Value().SumAll()), "unread": autograd.Const(1),
	} {
		device := autograd.NewInterpreter()
		check(autograd.WriteFloats(device, x, []float64{1, 2, 3, 4, 5, 6}))
		check(autograd.WriteFloats(device, gradient, []float64{9, 9, 9, 9, 9, 9}))
		check(must(device.Compile(saddle.Gradients(loss, []*autograd.Variable{x}, []*autograd.Variable{gradient})...)).Run())
		reference.AllClose(t, name, must(autograd.ReadFloats(device, gradient)), must(device.Eval(autograd.Grad(loss, x.Value())[0])), 1e-14)
	}
}

func TestDivergenceAndCancellationStopARun(t *testing.T) {
	b := newBilinear(t, saddle.Player{Rate: 10}, saddle.Settings{Method: saddle.Simultaneous})
	if err := b.Run(t.Context(), 0, 1000); !errors.Is(err, saddle.ErrDiverged) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := b.Run(ctx, 0, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	x := vector("x", 2)
	for want, spoil := range map[string]func(*saddle.Game, *saddle.Settings){
		"one of [simultaneous": func(_ *saddle.Game, s *saddle.Settings) { s.Method = "gda" },
		"decay is NaN":         func(_ *saddle.Game, s *saddle.Settings) { s.Average = math.NaN() },
		"at least one player":  func(g *saddle.Game, _ *saddle.Settings) { g.Min = nil },
		"single numbers":       func(g *saddle.Game, _ *saddle.Settings) { g.Value = x.Value() },
		"two players":          func(g *saddle.Game, _ *saddle.Settings) { g.Max = g.Min },
		"the rate is 0":        func(g *saddle.Game, _ *saddle.Settings) { g.Min[0].Rate = 0 },
		"radius is -1":         func(g *saddle.Game, _ *saddle.Settings) { g.Min[0].Within = saddle.Ball{Radius: -1} },
		"beta1 is 1":           func(g *saddle.Game, _ *saddle.Settings) { g.Min[0].Rule = optimizers.Adam{Beta1: 1} },
		"not a vector": func(g *saddle.Game, _ *saddle.Settings) {
			g.Min[0].Point = autograd.NewVariable("m", autograd.Float, 2, 2)
		},
		"single number": func(g *saddle.Game, _ *saddle.Settings) { g.Min[0].Loss = x.Value() },
	} {
		game := saddle.Game{Value: x.Value().SumAll(), Min: []saddle.Player{{Point: x, Rate: 1}}}
		settings := saddle.Settings{Method: saddle.Extragradient}
		spoil(&game, &settings)
		if _, err := saddle.New(autograd.NewInterpreter(), game, settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkStep(b *testing.B) {
	for _, n := range []int{1, 1 << 20} {
		for _, method := range saddle.Methods() {
			b.Run(fmt.Sprint(method, "/", n), func(b *testing.B) {
				x, y := vector("x", n), vector("y", n)
				solver := must(saddle.New(open(b, autograd.F32), saddle.Game{
					Value: x.Value().Mul(y.Value()).SumAll(), Min: []saddle.Player{{Point: x, Rate: 0.1}}, Max: []saddle.Player{{Point: y, Rate: 0.1}},
				}, saddle.Settings{Method: method}))
				for step := 0; b.Loop(); step++ {
					check(solver.Step(step, 1))
				}
			})
		}
	}
}
