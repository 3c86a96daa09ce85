package sharpness_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/named"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/models"
	"thalweg/train/sharpness"
)

type referenceHessian struct {
	Top3          []float64
	Bottom, Trace float64
}

// referenceModel is a problem, and the tensors that PyTorch computed for it.
type referenceModel struct {
	sharpness.Problem
	t       *testing.T
	tensors map[string]*tensor.Dense
}

func load(t *testing.T, device autograd.Device, file, prefix string, names ...string) referenceModel {
	m := referenceModel{t: t, tensors: reference.Tensors(t, file)}
	var parameters []autograd.Parameter
	for _, name := range names {
		parameters = append(parameters, autograd.Parameter{Name: name, Shape: []int(m.tensors[prefix+name].Shape())})
	}
	m.Problem = newProblem(device, parameters...)
	write(t, device, m.Weights, m.flat(prefix))
	return m
}

func (m referenceModel) flat(prefix string) (numbers []float64) {
	for _, slot := range m.Layout.Slots() {
		numbers = append(numbers, reference.Values[float64](m.t, m.tensors[prefix+slot.Name])...)
	}
	return numbers
}

func (m referenceModel) input(name string, kind autograd.Kind) *autograd.Value {
	v := autograd.NewVariable(name, kind, m.tensors[name].Shape()...)
	write(m.t, m.Device, v, reference.Values[float64](m.t, m.tensors[name]))
	return v.Value()
}

func multiply(t *testing.T, device autograd.Device, probe *sharpness.Probe, v []float64) []float64 {
	_, program, in, out := probe.Product()
	write(t, device, in, v)
	check(t, program.Run())
	return read(t, device, out)
}

// checkProducts compares the gradient and a product with PyTorch's, and u'Hv with v'Hu.
func (m referenceModel) checkProducts(probe *sharpness.Probe) {
	t, tolerance := m.t, byPrecision(m.Device, 1e-10, 1e-5)
	prepare, _, _, out := probe.Product()
	check(t, prepare.Run())
	reference.AllClose(t, "gradient", read(t, m.Device, out), m.flat("grad."), tolerance)
	u, v := m.flat("top_eigenvector."), m.flat("v.")
	hu, hv := multiply(t, m.Device, probe, u), multiply(t, m.Device, probe, v)
	reference.AllClose(t, "product", hv, m.flat("hv."), tolerance)
	reference.Close(t, "symmetry", floats.Dot(u, hv), floats.Dot(v, hu), tolerance)
}

// slow says that the device is spared the longest searches, which no device can get wrong alone.
func (m referenceModel) slow() bool {
	return strings.Contains(m.t.Name(), "portable") && len(cpu.InstructionSets()) > 1
}

func (m referenceModel) checkEigenvalues(probe *sharpness.Probe, method sharpness.Method, top int, want referenceHessian) {
	if method == sharpness.Power && m.slow() {
		return
	}
	options := sharpness.Options{Method: method, Top: top, Bottom: true, Products: 4000, Tolerance: byPrecision(m.Device, 1e-5, 5e-4)}
	got := must(probe.Measure(m.t.Context(), options, nil)).Raw
	tolerance := byPrecision(m.Device, 1e-8, 1e-4)
	reference.AllClose(m.t, string(method)+": top", values(got.Top), want.Top3[:top], tolerance)
	reference.Close(m.t, string(method)+": bottom", got.Bottom.Value, want.Bottom, tolerance)
	if !got.Converged {
		m.t.Errorf("%s has not converged: %+v", method, got)
	}
}

func TestTransformerMatchesPyTorch(t *testing.T) {
	want := reference.JSON[struct {
		Hessian  referenceHessian
		Negative struct{ Hessian referenceHessian }
	}](t, "gpt_tiny")
	onEveryDevice(t, func(t *testing.T, device autograd.Device) {
		model := models.GPT{Layers: 2, Width: 32, Heads: 2, Context: 13, Vocab: 61}
		m := referenceModel{Problem: newProblem(device, model.Parameters()...), t: t, tensors: reference.Tensors(t, "gpt_tiny")}
		write(t, device, m.Weights, m.flat(""))
		inputs := lower(&m.Problem, model, m.tensors["tokens"].Shape()[0], false)
		batch := func(prefix string) {
			write(t, device, inputs[0], reference.Values[float64](t, m.tensors[prefix+"tokens"]))
			write(t, device, inputs[1], reference.Values[float64](t, m.tensors[prefix+"targets"]))
		}
		probe := must(sharpness.New(m.Problem))
		batch("")
		m.checkProducts(probe)
		m.checkEigenvalues(probe, sharpness.Lanczos, 3, want.Hessian)
		batch("negative.")
		m.checkEigenvalues(probe, sharpness.Power, 1, want.Negative.Hessian)
		m.checkEigenvalues(probe, sharpness.Lanczos, 3, want.Negative.Hessian)
	})
}

// lower gives a problem a model's loss, and returns its inputs.
func lower(p *sharpness.Problem, model models.Model, batch int, training bool) []*autograd.Variable {
	lowered := must(must(model.Graph(batch, training)).Lower(p.Layout, p.Weights.Value()))
	p.Slots, p.Loss = lowered.Weights, lowered.Loss
	return lowered.Inputs
}

// The reference's context is too short for attention to be cut into blocks.
func TestLongContextMatchesTheWholeDefinition(t *testing.T) {
	for _, context := range []int{192, 150} {
		device, model := open(t, autograd.F64), models.GPT{Layers: 1, Width: 8, Heads: 2, Context: context, Vocab: 11}
		p, random := newProblem(device, model.Parameters()...), rand.New(rand.NewPCG(1, 2))
		draw := func(v *autograd.Variable, number func() float64) []float64 {
			numbers := make([]float64, v.Value().Size())
			for i := range numbers {
				numbers[i] = number()
			}
			write(t, device, v, numbers)
			return numbers
		}
		for _, input := range lower(&p, model, 2, false) {
			draw(input, func() float64 { return float64(random.IntN(model.Vocab)) })
		}
		draw(p.Weights, func() float64 { return random.NormFloat64() / 2 })
		direction := p.Layout.NewVariable("direction")
		v := draw(direction, random.NormFloat64)
		var directions []*autograd.Value
		for _, slot := range p.Layout.Slots() {
			directions = append(directions, slot.In(direction.Value()))
		}
		var want []float64
		for _, part := range evaluate(t, device, autograd.Tangents(autograd.Grad(p.Loss, p.Slots...), p.Slots, directions)...) {
			want = append(want, part...)
		}
		probe := must(sharpness.New(p))
		prepare, _, _, _ := probe.Product()
		check(t, prepare.Run())
		reference.AllClose(t, fmt.Sprint("context ", context), multiply(t, device, probe, v), want, 1e-11)
	}
}

func evaluate(t *testing.T, device autograd.Device, values ...*autograd.Value) (results [][]float64) {
	var assignments []autograd.Assignment
	for _, value := range values {
		assignments = append(assignments, autograd.NewVariable("result", autograd.Float, value.Shape()...).Value().Assign(value))
	}
	check(t, must(device.Compile(assignments...)).Run())
	for _, assignment := range assignments {
		results = append(results, read(t, device, must(assignment.Variable())))
	}
	return results
}

func TestConvolutionalNetworkMatchesPyTorch(t *testing.T) {
	want := reference.JSON[struct {
		Parameters []string
		Loss       float64
		Hessian    referenceHessian
	}](t, "cnn_tiny")
	onEveryDevice(t, func(t *testing.T, device autograd.Device) {
		m := load(t, device, "cnn_tiny", "", want.Parameters...)
		w := m.Slots
		convolve := func(x, filters, bias *autograd.Value, stride int) *autograd.Value {
			return x.Convolve(filters.Transpose(2, 3, 1, 0), autograd.Window{Stride: stride, Top: 1, Bottom: 1, Left: 1, Right: 1}).Add(bias)
		}
		images := m.input("images", autograd.Float)
		conv1 := convolve(images.Transpose(0, 2, 3, 1), w[0], w[1], 1)
		normal, _, _ := named.BatchNorm(conv1, w[2], w[3], 1e-5)
		pool := named.MaxPool(normal.ReLU(), 2)
		conv2 := convolve(pool, w[4], w[5], 2)
		logits := conv2.ReLU().Mean(1, 2).Reshape(3, 7).MatMul(w[6].T()).Add(w[7])
		m.Loss = named.CrossEntropy(logits, m.input("labels", autograd.Int)).MeanAll()

		channelsFirst := func(x *autograd.Value) *autograd.Value { return x.Transpose(0, 3, 1, 2) }
		got := evaluate(t, device, channelsFirst(conv1), channelsFirst(normal), channelsFirst(pool), channelsFirst(conv2),
			logits, autograd.Grad(m.Loss, images)[0], m.Loss)
		tolerance := byPrecision(device, 1e-10, 1e-5)
		for i, name := range []string{"act.conv1", "act.bn", "act.pool", "act.conv2", "logits", "grad.images"} {
			reference.AllClose(t, name, got[i], reference.Values[float64](t, m.tensors[name]), tolerance)
		}
		reference.Close(t, "loss", got[6][0], want.Loss, tolerance)

		probe := must(sharpness.New(m.Problem))
		m.checkProducts(probe)
		for _, method := range methods {
			m.checkEigenvalues(probe, method, 3, want.Hessian)
		}
	})
}

type tanhLab struct {
	Init struct{ Hessian referenceHessian }
	Runs []struct {
		Name string
		End  *struct{ Hessian referenceHessian }
	}
}

func loadTanh(t *testing.T, device autograd.Device) (referenceModel, *sharpness.Probe) {
	m := load(t, device, "tanh_lab", "init.", "w1", "w2")
	m.Loss = m.input("x", autograd.Float).MatMul(m.Slots[0]).Tanh().MatMul(m.Slots[1]).Sub(m.input("y", autograd.Float)).Square().MeanAll().Scale(0.5)
	return m, must(sharpness.New(m.Problem))
}

func TestTanhNetworkMatchesPyTorch(t *testing.T) {
	want := reference.JSON[tanhLab](t, "tanh_lab")
	onEveryDevice(t, func(t *testing.T, device autograd.Device) {
		m, probe := loadTanh(t, device)
		for _, method := range methods {
			m.checkEigenvalues(probe, method, 3, want.Init.Hessian)
		}
		for _, run := range want.Runs {
			if run.End != nil && !m.slow() {
				write(t, device, m.Weights, m.flat("end."+run.Name+"."))
				options := sharpness.Options{Method: sharpness.Lanczos, Top: 3, Products: 200, Tolerance: 1e-5}
				got := must(probe.Measure(t.Context(), options, nil)).Raw
				reference.AllClose(t, run.Name, values(got.Top), run.End.Hessian.Top3, byPrecision(device, 1e-8, 1e-4))
			}
		}
	})
}

func TestSpectrumOfTheTanhNetwork(t *testing.T) {
	want := reference.JSON[tanhLab](t, "tanh_lab").Init.Hessian
	for _, precision := range []autograd.Precision{autograd.F32, autograd.F64} {
		m, probe := loadTanh(t, open(t, precision))
		options := sharpness.SpectrumOptions{Samples: 400, Quadratures: 40, Nodes: 48, ExactUpTo: 352}
		exact := must(probe.Spectrum(t.Context(), options))
		reference.AllClose(t, "trace, bottom and top", []float64{exact.Trace, exact.Nodes[0], exact.Nodes[351]},
			[]float64{want.Trace, want.Bottom, want.Top3[0]}, byPrecision(m.Device, 1e-8, 1e-4))

		options.ExactUpTo--
		sampled := must(probe.Spectrum(t.Context(), options))
		if !exact.Exact || exact.TraceError != 0 || exact.Products != 352 || sampled.Exact || sampled.Products != 400+40*47 {
			t.Errorf("%d products for the exact spectrum and %d for the sampled one", exact.Products, sampled.Products)
		}
		// The variance of one sample is at most twice the sum of the squared eigenvalues.
		bound := math.Sqrt(2 * floats.Dot(exact.Nodes, exact.Nodes) / 400)
		if math.Abs(sampled.Trace-want.Trace) > 3*sampled.TraceError || sampled.TraceError > 1.1*bound || sampled.TraceError < bound/2 {
			t.Errorf("the trace is %v ± %v, want %v ± %v", sampled.Trace, sampled.TraceError, want.Trace, bound)
		}
		const width, step = 0.1, 0.01
		var mass, distance float64
		for x := -2.0; x < 4; x += step {
			mass += step * sampled.Density(x, width)
			distance += step * math.Abs(sampled.Density(x, width)-exact.Density(x, width))
		}
		reference.Close(t, "mass", mass, 1, 1e-5)
		if distance > 0.05 {
			t.Errorf("the densities differ by %v", distance)
		}
	}
}
