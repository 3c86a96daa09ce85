package optimizers_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/internal/usage"
	"thalweg/optimizers"
)

func TestNormAtEveryScale(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		const n = 1031
		r := newRig(t, device, optimizers.Settings{Rule: optimizers.SGD{}}, []float64{0}, parameter("w", autograd.Hidden, n))
		most, stride := 34.0, 0.5
		if device.Precision() == autograd.F64 {
			most, stride = 304, 2
		}
		for exponent := -most; exponent <= most+2; exponent += stride {
			gradient := normals(0, n)
			floats.Scale(math.Pow(10, exponent), gradient)
			got, want := []float64{r.norm(gradient)}, []float64{floats.Norm(gradient, 2)}
			reference.AllCloseRelative(t, fmt.Sprint("at 1e", exponent), got, want, tolerance(device, 1e-12, 1e-6))
		}
		for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			if norm := r.norm(append(normals(0, n-1), bad)); fmt.Sprint(norm) != fmt.Sprint(math.Abs(bad)) {
				t.Errorf("a gradient with %v has norm %v", bad, norm)
			}
		}
	})
}

func TestHugeGradientsClipToOne(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		r := newRig(t, device, optimizers.Settings{Rule: optimizers.SGD{}, Clip: 1}, []float64{0}, network...)
		huge := slices.Repeat([]float64{1e20}, networkSize)
		reference.Close(t, "the step's norm", floats.Norm(r.step(1, huge...), 2), 1, 1e-6)
		reference.AllCloseRelative(t, "the gradient afterwards", r.read(r.gradient), huge, 1e-7)
	})
}

func TestStateAndStepNumberResumeExactly(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		for name, rule := range everyRule(0.1) {
			settings := optimizers.Settings{Rule: rule, Clip: 1}
			first := newRig(t, device, settings, normals(0, networkSize), network...)
			for step := range uint64(3) {
				first.step(0.1, normals(1+step, networkSize)...)
			}
			second := newRig(t, device, settings, first.read(first.weights), network...)
			saved := map[string][]float64{}
			for _, v := range first.State() {
				saved[v.Name()] = first.read(v)
			}
			for _, v := range second.State() {
				second.write(v, saved[v.Name()])
			}
			second.steps = first.steps
			gradient := normals(9, networkSize)
			reference.AllClose(t, name, second.step(0.1, gradient...), first.step(0.1, gradient...), 0)
		}
	})
}

// Checkpoints store these names, so a change here needs a new format version.
func TestStateNames(t *testing.T) {
	rules := everyRule(0)
	for name, want := range map[string]string{
		"sgd": "", "momentum": "hidden.m bias.m", "nesterov": "hidden.m bias.m", "lars": "hidden.m bias.m",
		"adagrad": "hidden.v bias.v",
		"rmsprop": "hidden.v hidden.mean hidden.m bias.v bias.mean bias.m",
		"adam":    "hidden.m hidden.v bias.m bias.v",
		"adamw":   "hidden.m hidden.v bias.m bias.v",
		"amsgrad": "hidden.m hidden.v hidden.vmax bias.m bias.v bias.vmax",
		"muon":    "hidden.m bias.m bias.v",
	} {
		var names []string
		r := newRig(t, autograd.NewInterpreter(), optimizers.Settings{Rule: rules[name]}, []float64{0}, network[0], network[1], network[4])
		for _, v := range r.State() {
			names = append(names, v.Name())
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s keeps %q, want %q", name, got, want)
		}
	}
}

func TestEveryHyperparameterIsValidated(t *testing.T) {
	var spoil func(name string, rule, part reflect.Value)
	spoil = func(name string, rule, part reflect.Value) {
		for description, field := range part.Fields() {
			name := name + "." + description.Name
			if field.Kind() == reflect.Struct {
				spoil(name, rule, field)
			}
			if field.Kind() != reflect.Float64 {
				continue
			}
			refused := []float64{-1e-9, math.NaN(), math.Inf(1)}
			if strings.HasPrefix(description.Name, "Beta") || description.Name == "Momentum" {
				refused = append(refused, 1)
			}
			for _, number := range append(refused, 0) {
				field.SetFloat(number)
				err := optimizers.Settings{Rule: rule.Interface().(optimizers.Rule)}.Validate()
				if number == 0 && err != nil || number != 0 && !usage.Is(err) {
					t.Errorf("%s = %v gives the error %v", name, number, err)
				}
			}
		}
	}
	for name, rule := range everyRule(0.1) {
		editable := reflect.New(reflect.TypeOf(rule)).Elem()
		editable.Set(reflect.ValueOf(rule))
		spoil(name, editable, editable)
	}
	r := newRig(t, autograd.NewInterpreter(), optimizers.Settings{Rule: optimizers.SGD{}}, []float64{0}, network...)
	for _, bad := range []float64{-1, math.NaN(), math.Inf(1)} {
		if err := (optimizers.Settings{Rule: optimizers.SGD{}, Clip: bad}).Validate(); !usage.Is(err) {
			t.Errorf("clip %v gives the error %v", bad, err)
		}
		if err := r.Update(0, bad, 1); !usage.Is(err) {
			t.Errorf("rate %v gives the error %v", bad, err)
		}
	}
}

// ruleFunc is a rule without hyperparameters.
type ruleFunc func(group *optimizers.Group, w, g *autograd.Value) *autograd.Value

func (ruleFunc) Validate() error { return nil }
func (f ruleFunc) Update(group *optimizers.Group, w, g *autograd.Value) *autograd.Value {
	return f(group, w, g)
}

func TestMistakesAreErrors(t *testing.T) {
	layout, err := autograd.NewLayout(network)
	must(t, err)
	bind := func(rule optimizers.Rule, size int) error {
		gradient := autograd.NewVariable("gradient", autograd.Float, size)
		_, err := optimizers.New(autograd.NewInterpreter(), layout, layout.NewVariable("weights"), gradient, optimizers.Settings{Rule: rule})
		return err
	}
	r := newRig(t, autograd.NewInterpreter(), optimizers.Settings{Rule: optimizers.SGD{}}, []float64{0}, network...)
	for want, err := range map[string]error{
		"no rule":          bind(nil, networkSize),
		"scaling":          bind(optimizers.Muon{}, networkSize),
		"67 weights":       bind(optimizers.SGD{}, 5),
		"before the first": r.Update(-1, 1, 1),
		"do not broadcast": bind(ruleFunc(func(_ *optimizers.Group, w, g *autograd.Value) *autograd.Value {
			return w.Sub(g.Slice(0, 0, 2))
		}), networkSize),
		`"m" is advanced twice`: bind(ruleFunc(func(group *optimizers.Group, w, g *autograd.Value) *autograd.Value {
			return w.Sub(group.Average("m", 0.9, g)).Sub(group.Average("m", 0.5, g))
		}), networkSize),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one about %q", err, want)
		}
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		if _, allocates := device.(*autograd.Interpreter); allocates {
			device = idle{device}
		}
		for name, rule := range everyRule(0.1) {
			r := newRig(t, device, optimizers.Settings{Rule: rule, Clip: 1}, normals(0, networkSize), network...)
			r.step(0.1, normals(1, networkSize)...)
			if count := testing.AllocsPerRun(5, func() {
				norm, err := r.GradientNorm()
				must(t, errors.Join(err, r.Update(1, 0.1, norm)))
			}); count > 0 {
				t.Errorf("%s allocates %v times a step", name, count)
			}
		}
	})
}

// idle is a device whose programs do nothing, which leaves the host's share of a step.
type idle struct{ autograd.Device }

func (d idle) Compile(...autograd.Assignment) (autograd.Program, error) { return d, nil }
func (idle) Run() error                                                 { return nil }
